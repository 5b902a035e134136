import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, validation_curve
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from tests.trees.tables import noisy

VALUES, LABELS = noisy(0, rows=400)
FOLDS = np.arange(400) % 5
DATA = {
    "labels": LABELS.tolist(),
    "features": dict(zip("abcd", VALUES.T.tolist(), strict=True)),
    "method": {"type": "predefined", "fold": FOLDS.tolist()},
}
DEPTHS = DATA | {"model": {"learner": "cart"}, "parameter": "max_depth", "values": [1, 2, None]}


def errors(result, side):
    return [point[f"{side}_error"]["value"] for point in result["points"]]


@pytest.mark.parametrize(
    ("learner", "peer", "parameter", "values", "order"),
    [
        ("cart", DecisionTreeClassifier(), "max_depth", [2, 1], [1, 0]),
        ("gaussian_nb", GaussianNB(), "var_smoothing", [1e-9, 10.0, 1.0], [1, 2, 0]),
    ],
)
def test_a_complexity_curve_is_scikit_learns_validation_curve(api, learner, peer, parameter, values, order):
    request = DATA | {"model": {"learner": learner}, "parameter": parameter, "values": values}
    result = api.run("complexity-curves", request)["result"]
    train, test = validation_curve(
        peer, VALUES, LABELS, param_name=parameter, param_range=values, cv=PredefinedSplit(FOLDS)
    )
    assert errors(result, "train") == pytest.approx(1 - train.mean(axis=1))
    assert errors(result, "test") == pytest.approx(1 - test.mean(axis=1))
    assert (result["order"], result["best"]) == (order, values[test.mean(axis=1).argmax()])
    for point, scores in zip(result["points"], test, strict=True):
        nadeau_bengio, binomial = (1 / 5 + 1 / 4) * scores.var(ddof=1), scores.mean() * (1 - scores.mean()) / 400
        assert point["standard_error"] == pytest.approx(max(nadeau_bengio, binomial) ** 0.5)


def test_a_tree_too_small_for_the_pattern_underfits_and_one_that_learns_the_noise_overfits(api):
    """Depth 2 is just enough for a square, and 15% of the labels are flipped."""
    rng = np.random.default_rng(0)
    x, y = rng.random((2, 1000))
    labels = ((x > 0.3) & (y > 0.3)) ^ (rng.random(1000) < 0.15)
    request = DEPTHS | {"labels": labels.tolist(), "features": {"x": x.tolist(), "y": y.tolist()}}
    request["method"] = {"type": "kfold"}
    result = api.run("complexity-curves", request)["result"]
    assert [point["fit"] for point in result["points"]] == ["underfitting", "good_fit", "overfitting"]
    assert [point["leaf_count"] for point in result["points"][:2]] == [2, 4]
    assert (result["simplest"], result["diagnosis"]["verdict"]) == (2, "overfitting")
    stump = api.run("complexity-curves", request | {"model": {"learner": "cart", "params": {"max_depth": 1}}})
    assert stump["result"]["diagnosis"]["verdict"] == "underfitting"


@pytest.mark.parametrize(
    "method", ["holdout", "kfold", "leave_one_out", "bootstrap", "five_by_two", "time_series", "resubstitution"]
)
def test_a_curves_last_point_is_the_resampling_of_that_model(api, method):
    rows = np.arange(60)
    request = {
        "labels": LABELS[rows].tolist(),
        "features": {"a": VALUES[rows, 0].tolist()},
        "weights": (1 + rows % 3).tolist(),
        "groups": (rows // 2).tolist(),
        "costs": {"0": {"1": 1}, "1": {"0": 3}},
        "model": {"learner": "cart", "params": {"max_depth": 2}},
        "method": {"type": method} | ({"replicates": 10} if method == "bootstrap" else {}),
    }
    alone = api.run("resamplings", request)["result"]["metrics"]["mean_cost"]
    del alone["aggregate"]
    for collection, fields in (
        ("complexity-curves", {"parameter": "max_depth", "values": [1, 2]}),
        ("learning-curves", {"sizes": [1, 0.5]}),
    ):
        result = api.run(collection, request | fields)["result"]
        assert (result["metric"], result["points"][-1]["test_error"]) == ("mean_cost", pytest.approx(alone))


def test_a_learning_curve_tells_too_little_data_from_too_simple_a_model(api):
    full = api.run("learning-curves", DATA | {"model": {"learner": "cart"}, "sizes": [1, 0.5, 40]})["result"]
    assert [point["train_rows"] for point in full["points"]] == [40, 160, 320]
    assert (errors(full, "train"), full["diagnosis"]["verdict"]) == ([0, 0, 0], "too_little_data")
    constant = api.run("learning-curves", DATA | {"model": {"learner": "majority"}})["result"]
    assert constant["diagnosis"]["verdict"] == "too_simple"


def test_sizes_too_small_to_fit_are_left_out_with_a_warning(api):
    run = api.run("learning-curves", DATA | {"model": {"learner": "qda"}, "sizes": [3, 1]})
    assert [point["size"] for point in run["result"]["points"]] == [1]
    assert "sizes_left_out" in [warning["code"] for warning in run["warnings"]]


def test_bounds_from_data_hold_the_bayes_error_and_are_marked_as_asymptotic(api):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, 2000)
    run = api.run("bayes-errors", {"labels": labels.tolist(), "features": {"x": rng.normal(2 * labels).tolist()}})
    bounds = run["result"]["bounds"]
    assert 0.1 < bounds["lower"]["value"] < 0.158655 < bounds["upper"]["value"] < 0.26
    assert (bounds["asymptotic"], run["warnings"][0]["code"]) == (True, "asymptotic_bounds")


EVEN = {"priors": [0.5, 0.5]}
PLANE, UNIT = EVEN | {"means": [[0, 0], [1, 1]]}, [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("collection", "body", "loc", "words"),
    [
        ("complexity-curves", DEPTHS | {"parameter": "depth"}, ["parameter"], "max_depth"),
        ("complexity-curves", DEPTHS | {"values": [1, -1]}, ["values", 1], "-1"),
        ("complexity-curves", DEPTHS | {"values": []}, ["values"], "at least 1"),
        ("complexity-curves", DEPTHS | {"method": {"type": "bates_cv"}}, ["method", "type"], "kfold"),
        ("complexity-curves", DEPTHS | {"labels": [1] * 400}, ["labels"], "one class"),
        (
            "complexity-curves",
            DEPTHS | {"method": {"type": "leave_p_out", "p": 2}, "values": list(range(1, 20))},
            ["values"],
            "1,516,200 fits",
        ),
        ("learning-curves", DATA | {"model": {"learner": "lda"}, "sizes": [0.5, 321]}, ["sizes", 1], "320"),
        ("learning-curves", DATA | {"model": {"learner": "lda"}, "sizes": [2.5]}, ["sizes", 0], "whole number"),
        ("bayes-errors", {}, ["priors"], "`labels`"),
        ("bayes-errors", EVEN, ["means"], "need densities"),
        ("bayes-errors", {"priors": [0.5, 0.6], "means": [0, 1], "sds": [1, 1]}, ["priors"], "sum to 1.1"),
        ("bayes-errors", EVEN | {"means": [0, 1, 2], "sds": [1, 1]}, ["means"], "3 entries"),
        ("bayes-errors", EVEN | {"means": [0, 1], "sds": [1, 0]}, ["sds", 1], "greater"),
        ("bayes-errors", EVEN | {"means": [0, [1, 2]], "sds": [1, 1]}, ["means", 1], "same number"),
        ("bayes-errors", PLANE | {"covariances": [UNIT, [[1, 2], [2, 1]]]}, ["covariances", 1], "positive definite"),
        ("bayes-errors", PLANE | {"covariances": [[[1, 1], [1, 1]], UNIT]}, ["covariances", 0], "positive definite"),
        ("bayes-errors", PLANE | {"covariances": [UNIT, [[1, 0.5], [0, 1]]]}, ["covariances", 1], "symmetric"),
        ("bayes-errors", PLANE | {"covariances": [UNIT, [[1]]]}, ["covariances", 1], "2 by 2"),
        ("bayes-errors", EVEN | {"likelihoods": [[0.5, 0.5], [0.5, 0.4]]}, ["likelihoods", 1], "sum to 0.9"),
        ("bayes-errors", EVEN | {"labels": [0, 1], "features": {"x": [0, 1]}}, ["priors"], "one or the other"),
        ("bayes-errors", {"labels": [1, 1], "features": {"x": [0, 1]}}, ["labels"], "one class"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_by_name(api, collection, body, loc, words):
    problem = api.refused(collection, body)
    assert problem["errors"][0]["loc"] == ["body", *loc]
    assert words in problem["detail"]
