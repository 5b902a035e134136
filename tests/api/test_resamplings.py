import io
import re

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import confusion_matrix, f1_score, log_loss, roc_auc_score
from sklearn.model_selection import LeavePOut
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from errorbar.models.learners.refitting import Refitter
from errorbar.models.protocol import Examples
from errorbar.runs.inputs.learning.learners import build_learner
from errorbar.schemas.learners import InlineLearner
from errorbar.stats.splitting.folds import KFold
from errorbar.stats.splitting.units import Units
from errorbar.tables.features import Features
from tests.servers import EXAMPLES

RNG = np.random.default_rng(0)
Y = RNG.permutation(np.arange(60) % 2)
X = RNG.normal(size=(60, 2)) + Y[:, None]
SMALL = {"labels": Y.tolist(), "features": {"a": X[:, 0].tolist(), "b": X[:, 1].tolist()}, "model": {"learner": "lda"}}
NAMES = {"gnb": "gaussian_nb", "lda": "lda"}


def resample(api, method=None, **fields):
    method = {"type": method} if isinstance(method, str) else method or {}
    return api.run("resamplings", SMALL | {"method": method} | fields)


def on_file(api, path, method, **fields):
    return resample(api, method, dataset=api.upload(path), labels="label", features=None, **fields)


def codes(run):
    return {warning["code"] for warning in run["warnings"]}


def splits_of(api, run, limit=500):
    return api.get(f"/v1/runs/{run['id']}/splits", params={"limit": limit}).raise_for_status().json()["items"]


def predictions_of(api, run):
    return pl.read_csv(io.BytesIO(api.get(f"/v1/runs/{run['id']}/predictions").raise_for_status().content))


@pytest.mark.parametrize("learner", NAMES)
@pytest.mark.parametrize("data", ["iris", "wine", "pima"])
def test_errors_match_scikit_learn_and_r(api, reference, data, learner):
    expected = reference.expected("resampling", on=data)["datasets"][data][learner]
    path, model = reference.data(f"{data}.csv"), {"learner": NAMES[learner]}
    runs = {
        name: on_file(api, path, name, model=model, exclude=["fold"]) for name in ("resubstitution", "leave_one_out")
    }
    runs["predefined_folds"] = folds = on_file(api, path, {"type": "predefined", "fold": "fold"}, model=model)
    for name, run in runs.items():
        assert run["result"]["pooled_metrics"]["error_rate"]["value"] == pytest.approx(expected[name]["error"])
        wrong = predictions_of(api, run).filter(pl.col("label") != pl.col("prediction"))
        assert sorted(wrong["row"]) == expected[name]["misclassified_rows"]
    by_fold = expected["predefined_folds"]
    assert [split["metrics"]["error_rate"] for split in splits_of(api, folds)] == pytest.approx(by_fold["fold_errors"])
    assert folds["result"]["metrics"]["error_rate"]["value"] == pytest.approx(by_fold["mean_fold_error"])
    training = runs["leave_one_out"]["result"]["train_metrics"]["error_rate"]
    assert (training["value"], training["aggregate"]) == (
        pytest.approx(expected["resubstitution"]["error"]),
        "all_rows",
    )


@pytest.mark.parametrize("learner", NAMES)
def test_leave_two_out_matches_scikit_learn(api, reference, learner):
    expected = reference.expected("resampling", on="pima")["leave_p_out"]
    method = {"type": "leave_p_out", "p": 2}
    result = on_file(api, reference.data(expected["data"]), method, model={"learner": NAMES[learner]})["result"]
    assert (result["n"], result["splits"]) == (30, expected["splits"])
    assert result["metrics"]["error_rate"]["value"] == pytest.approx(expected[learner]["error"])
    assert np.fliplr(result["confusion"]["counts"]).trace() == expected[learner]["errors"]


def tumours(step, *columns):
    """Some rows of wdbc: their features and labels, and the same as the fields of a request."""
    rows = pl.read_csv(EXAMPLES / "wdbc.csv").gather_every(step)
    x, y = rows.select(columns), (rows["label"] == "malignant").cast(int)
    return x.to_numpy(), y.to_numpy(), {"features": x.to_dict(as_series=False), "labels": y.to_list()}


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize(("learner", "peer"), [("gaussian_nb", GaussianNB), ("lda", LinearDiscriminantAnalysis)])
def test_leave_p_out_makes_scikit_learns_predictions_in_every_split(api, learner, peer, p):
    x, y, fields = tumours(30, "texture", "concavity")
    tested = np.array([test for _, test in LeavePOut(p).split(x)])
    called = np.array([peer().fit(x[train], y[train]).predict(x[test]) for train, test in LeavePOut(p).split(x)])
    run = resample(api, {"type": "leave_p_out", "p": p}, model={"learner": learner}, **fields)
    found = predictions_of(api, run).sort("split", "row")
    assert (found["row"].to_list(), found["prediction"].to_list()) == (tested.ravel().tolist(), called.ravel().tolist())
    assert (run["result"]["n"], run["result"]["splits"]) == (len(y), len(tested))
    assert run["result"]["metrics"]["error_rate"]["value"] == pytest.approx(np.mean(called != y[tested]))
    assert run["result"]["confusion"]["counts"] == confusion_matrix(y[tested].ravel(), called.ravel()).tolist()


def test_point632_and_point632_plus_follow_efron_and_tibshirani_on_the_same_draws(api):
    x, y, fields = tumours(5, "radius", "texture")
    method = {"type": "bootstrap", "replicates": 30}
    plan = api.post("/v1/split-plans", json={"labels": fields["labels"], "method": method, "seed": 3}).json()["id"]
    *draws, _ = api.get(f"/v1/split-plans/{plan}/splits", params={"limit": 31}).json()["items"]

    def predicted(train):
        return KNeighborsClassifier(3).fit(x[train], y[train]).predict(x)

    rows = np.arange(len(y))
    fitted = predicted(rows)
    wrong = np.array([predicted(draw["train"]) != y for draw in draws])
    left_out = np.array([~np.isin(rows, draw["train"]) for draw in draws])
    resubstitution, out_of_bag = np.mean(fitted != y), wrong.mean(axis=0, where=left_out).mean()
    no_information = np.mean(y[:, None] != fitted)  # every label against every prediction
    # No term vanishes, and the predictions' class shares are not the labels'.
    assert 0 < resubstitution < out_of_bag < no_information
    assert fitted.sum() != y.sum()
    weight = 0.632 / (1 - 0.368 * (out_of_bag - resubstitution) / (no_information - resubstitution))
    expected = {
        "resubstitution": resubstitution,
        "out_of_bag": out_of_bag,
        "no_information": no_information,
        "point632": 0.368 * resubstitution + 0.632 * out_of_bag,
        "point632_plus": (1 - weight) * resubstitution + weight * out_of_bag,
    }
    model = {"learner": "knn", "params": {"n_neighbors": 3}, "scale": False}
    found = resample(api, method, model=model, seed=3, **fields)["result"]["bootstrap"]
    assert {name: found[name]["value"] for name in expected} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("data", ["iris.csv", "wine.csv", "pima.csv"])
@pytest.mark.slow
def test_the_bootstrap_matches_ipred(api, reference, data):
    (expected,) = (case for case in reference.expected("bootstrap632", on=data)["random"] if case["data"] == data)
    one_nn = {"learner": "knn", "params": {"n_neighbors": 1}, "scale": False}
    model = one_nn if expected["learner"] == "one_nn" else {"learner": "lda"}
    found = on_file(api, reference.data(expected["data"]), "bootstrap", model=model, exclude=["fold"])["result"]
    errors, noise = found["bootstrap"], expected["tolerance_by_replicates"]["200"]
    assert found["splits"] == 200
    assert errors["resubstitution"]["value"] == pytest.approx(expected["resubstitution"])
    assert errors["no_information"]["value"] == pytest.approx(expected["no_information_rate"])
    assert errors["out_of_bag"]["value"] == pytest.approx(expected["leave_one_out_bootstrap"], abs=noise)
    assert errors["point632"]["value"] == pytest.approx(expected["point632"], abs=noise)
    assert errors["point632_plus"]["value"] == pytest.approx(expected["point632_plus"], abs=noise)
    parts = errors["bias_variance"]
    assert parts["bias"] + parts["net_variance"] == pytest.approx(errors["out_of_bag"]["value"])


@pytest.mark.parametrize(
    ("options", "why", "optimistic"),
    [
        ({"sample_size": 20}, "holds 0.285", False),
        ({"sample_fraction": 2}, "120", False),
        ({"test": "resample"}, "second", True),
    ],
)
def test_point632_is_refused_where_its_weights_do_not_apply(api, options, why, optimistic):
    run = resample(api, {"type": "bootstrap", "replicates": 20} | options)
    for name in "point632", "point632_plus":
        assert run["result"]["bootstrap"][name]["value"] is None
        assert why in run["result"]["bootstrap"][name]["reason"]
    assert ("optimistic" in codes(run)) == optimistic


def test_weighted_figures_and_costs_match_scikit_learn_fold_by_fold(api):
    fold, weights = np.arange(60) % 3, RNG.uniform(0.5, 2, 60)
    fields = {"model": {"learner": "gaussian_nb"}, "weights": weights.tolist(), "costs": {"0": {"1": 1}, "1": {"0": 5}}}
    run = resample(api, {"type": "predefined", "fold": fold.tolist()}, **fields)
    expected = {"metrics": [], "train_metrics": []}
    for index, split in enumerate(splits_of(api, run)):
        model = GaussianNB().fit(X[fold != index], Y[fold != index], weights[fold != index])
        for side, rows in ("metrics", fold == index), ("train_metrics", fold != index):
            y, w, p, called = Y[rows], weights[rows], model.predict_proba(X[rows])[:, 1], model.predict(X[rows])
            figures = {
                "f1": f1_score(y, called, sample_weight=w),
                "roc_auc": roc_auc_score(y, p, sample_weight=w),
                "log_loss": log_loss(y, p, sample_weight=w),
                "mean_cost": np.average((called != y) * (1 + 4 * y), weights=w),
            }
            assert {name: split[side][name] for name in figures} == pytest.approx(figures)
            expected[side].append(figures)
    for side, figures in expected.items():
        means = pl.DataFrame(figures).mean().row(0, named=True)
        assert {name: run["result"][side][name]["value"] for name in means} == pytest.approx(means)
    assert "weights_not_in_fit" not in codes(run)
    assert "weights_not_in_fit" in codes(resample(api, "holdout", weights=weights.tolist()))


def test_leave_one_out_pools_what_one_row_cannot_show(api):
    perfect = resample(api, "leave_one_out", features={"x": (X[:, 0] + 20 * Y).tolist()})["result"]["metrics"]
    assert (perfect["f1"]["value"], perfect["f1"]["aggregate"]) == (1, "pooled")
    assert perfect["accuracy"]["aggregate"] == "mean"
    blind = resample(api, "leave_one_out", model={"learner": "majority"})
    assert blind["result"]["metrics"]["roc_auc"]["value"] == 0
    assert "pooled_auc_biased" in codes(blind)


def test_groups_stop_the_leak_that_duplicates_cause(api):
    pairs = {"labels": [0, 0, 1, 1, 0, 0, 1, 1], "features": {"x": [0, 0, 10, 10, 20, 20, 30, 30]}}
    pairs["model"] = {"learner": "knn", "params": {"n_neighbors": 1}}
    grouped = resample(api, "leave_one_out", groups=list("aabbccdd"), **pairs)
    assert (grouped["result"]["splits"], grouped["result"]["metrics"]["accuracy"]["value"]) == (4, 0)
    assert "duplicate_rows" not in codes(grouped)
    leaky = resample(api, "leave_one_out", **pairs)
    assert leaky["result"]["metrics"]["accuracy"]["value"] == 1
    assert "duplicate_rows" in codes(leaky)


def test_suspect_features_are_named(api):
    extra = {"case": RNG.permutation(60).tolist(), "refund": np.where(Y, "y", "n").tolist()}
    extra["dose"] = [*X[1:, 0].round(1).tolist(), "<0.1"]
    warnings = {each["code"]: each["message"] for each in resample(api, "holdout", features=extra)["warnings"]}
    assert '"case"' in warnings["id_like_feature"]
    assert '"refund"' in warnings["feature_reveals_label"]
    assert '"<0.1"' in warnings["feature_read_as_text"]
    assert not codes(resample(api, "kfold"))


def test_a_class_missing_from_training_gets_probability_zero_and_a_warning(api):
    run = resample(api, {"type": "kfold", "folds": 3}, labels=[2, *Y[1:].tolist()])
    assert {"class_missing_from_training", "rare_class"} <= codes(run)
    assert predictions_of(api, run).filter(pl.col("row") == 0)["score_2"].to_list() == [0]


@pytest.mark.parametrize("learner", ["gaussian_nb", "lda", "qda", "knn", "logistic_regression", "svm"])
def test_text_features_with_gaps_just_work(api, learner):
    result = on_file(api, EXAMPLES / "vote.csv", {"type": "kfold", "folds": 3}, model={"learner": learner})["result"]
    assert len(result["categorical"]) == 16
    assert result["metrics"]["accuracy"]["value"] > 0.88  # published results on these votes lie from 0.90 to 0.96


def test_auto_says_what_it_chose_and_suits_the_interval_asked_for(api):
    result = resample(api)["result"]
    assert (result["method"]["type"], result["splits"], result["intervals"]["method"]) == ("kfold", 100, "corrected_t")
    assert "60 rows, 30 of them in the rarest class" in result["method_reason"]
    for interval, method in ("bates", "bates_cv"), ("conservative_z", "conservative_z"), ("wilson", "holdout"):
        result = resample(api, intervals={"method": interval})["result"]
        assert (result["method"]["type"], result["metrics"]["accuracy"]["method"]) == (method, interval)


def test_a_holdout_has_wilsons_interval_on_its_test_rows(api):
    result = resample(api, {"type": "holdout", "test_size": 25}, intervals={"method": "wilson", "level": 0.9})["result"]
    expected = binomtest(int(np.trace(result["confusion"]["counts"])), 25).proportion_ci(0.9, "wilson")
    assert (result["metrics"]["accuracy"]["low"], result["metrics"]["accuracy"]["high"]) == pytest.approx(expected)


@pytest.mark.parametrize("method", ["resubstitution", "time_series"])
def test_where_no_interval_is_valid_there_is_a_reason(api, method):
    run = resample(api, method)
    for estimate in run["result"]["metrics"]["accuracy"], run["result"]["pooled_metrics"]["accuracy"]:
        assert (estimate["low"], estimate["high"]) == (None, None)
        assert "No interval is valid" in estimate["reason"]
    assert ("optimistic" in codes(run)) == (method == "resubstitution")


def test_a_time_column_orders_the_rows(api):
    days = (np.datetime64("2025-01-01") + np.arange(60)[::-1]).astype(str).tolist()
    run = resample(api, {"type": "time_series", "folds": 2, "test_size": 10, "gap": 5, "time": days})
    assert [(split["n_train"], split["n_test"]) for split in splits_of(api, run)] == [(35, 10), (45, 10)]
    assert predictions_of(api, run)["row"].to_list() == [*range(10, 20), *range(10)]


def test_monte_carlo_reports_the_rows_never_tested_by_their_place_in_the_input(api):
    method = {"type": "monte_carlo", "repeats": 4, "test_size": 10, "train_size": 0.5}
    run = resample(api, method, labels=[None, *Y[1:].tolist()], missing="drop")
    untested = sorted(set(range(1, 60)) - set(predictions_of(api, run)["row"]))
    assert run["result"]["never_tested"] == {"count": len(untested), "rows": untested}
    assert {(split["n_train"], split["n_test"]) for split in splits_of(api, run)} == {(29, 10)}
    assert {"rows_never_tested", "rows_dropped"} <= codes(run)


def test_tuning_reports_each_splits_choice(api):
    model = {"learner": "knn", "grid": {"n_neighbors": [1, 15]}, "tuning": {"folds": 3}}
    run = resample(api, {"type": "kfold", "folds": 4}, model=model)
    chosen = {split: choice["params"] for choice in run["result"]["tuning"] for split in choice["splits"]}
    assert chosen == {split["split"]: split["params"] for split in splits_of(api, run)}
    assert sorted(chosen) == [0, 1, 2, 3]


def test_slices_curves_and_pages_come_from_the_stored_predictions(api):
    side = np.where(X[:, 0] > 0, "right", "left")
    run = resample(api, {"type": "kfold", "folds": 3, "repeats": 2}, slices={"side": side.tolist()})
    table = predictions_of(api, run)
    right = table.filter(pl.Series(side[table["row"]] == "right"))
    found = run["result"]["slices"]["side"]["right"]
    assert (run["result"]["n"], len(table), found["n"]) == (60, 120, (side == "right").sum())
    assert found["metrics"]["accuracy"]["value"] == pytest.approx((right["label"] == right["prediction"]).mean())
    curve = api.get(f"/v1/runs/{run['id']}/curves/roc").json()
    assert np.trapezoid(curve["tpr"], curve["fpr"]) == pytest.approx(roc_auc_score(table["label"], table["score"]))
    path = f"/v1/runs/{run['id']}/splits"
    first = api.get(path, params={"limit": 4}).json()
    second = api.get(path, params={"limit": 4, "cursor": first["next_cursor"]}).json()
    assert ([split["split"] for split in first["items"] + second["items"]], second["next_cursor"]) == (
        [*range(6)],
        None,
    )
    assert api.get(path, params={"cursor": "6"}).status_code == 422


def test_a_seed_fixes_the_numbers_however_the_work_is_shared_and_the_splits_for_any_learner(api):
    forest, method = {"learner": "random_forest", "params": {"n_estimators": 30}}, {"type": "kfold", "folds": 4}
    here = resample(api, method, model=forest, seed=7)
    assert here["progress"]["total"] > 1
    examples = Examples(Features(X, ("a", "b"), (None, None)), Y, ("0", "1"))
    in_one_batch = Refitter(build_learner(InlineLearner(**forest)), examples, KFold(Units(Y), 7, 4)).refit(range(4))
    assert predictions_of(api, here)["score"].to_list() == in_one_batch.tested.sample.scores[:, 1].tolist()
    other, reseeded = resample(api, method, seed=7), resample(api, method, seed=8)
    assert predictions_of(api, other)["row"].equals(predictions_of(api, here)["row"])
    hashes = [run["provenance"]["hashes"]["splits"] for run in (here, other, reseeded)]
    assert hashes[0] == hashes[1] != hashes[2]


def test_a_learner_that_raises_fails_the_run_with_the_split_and_the_cause(api):
    model = {"learner": "knn", "params": {"n_neighbors": 45}}
    method = {"type": "predefined", "fold": [0] * 10 + [1] * 50}
    run = api.ended(api.start("resamplings", SMALL | {"model": model, "method": method}))
    assert (run["status"], run["error"]["code"]) == ("failed", "learner_failed")
    assert "split 1 (10 training rows" in run["error"]["message"]
    assert "n_neighbors" in run["error"]["message"]
    assert api.get(f"/v1/runs/{run['id']}/splits").status_code == 409


@pytest.mark.parametrize(
    ("fields", "loc", "words"),
    [
        ({"method": {"type": "leave_p_out", "p": 20}}, ["method"], "4,191,844,505,805,495 splits.*Monte Carlo"),
        ({"method": {"type": "kfold", "repeats": 10**9}}, ["method"], "10,000,000,000 splits"),
        ({"method": {"type": "kfold", "folds": 2, "repeats": 400_000}}, ["method"], "24,000,000 test predictions"),
        ({"method": {"type": "kfold", "folds": 61}}, ["method", "folds"], "has 60"),
        ({"method": {"type": "kfold", "folds": 1}}, ["method", "folds"], "2"),
        ({"method": {"type": "holdout", "test_size": 1.5}}, ["method", "test_size"], "share below 1"),
        ({"method": {"type": "holdout", "test_size": 0}}, ["method", "test_size"], "share below 1"),
        ({"method": {"type": "cv"}}, ["method"], "kfold"),
        ({"method": {"type": "predefined", "fold": [0, 1]}}, ["method", "fold"], "2 values"),
        ({"method": {"type": "time_series", "time": ["01/02/2025"] * 60}}, ["method", "time", 0], "2025-01-31"),
        (
            {"method": {"type": "predefined", "fold": [0, 1] * 30}, "groups": ["ann", "ann", *range(58)]},
            ["method", "fold"],
            'cuts 1 of the groups: "ann"',
        ),
        ({"method": {"type": "kfold"}, "intervals": {"method": "bates"}}, ["intervals", "method"], "bates_cv"),
        ({"method": {"type": "kfold"}, "intervals": {"method": "wilson"}}, ["intervals", "method"], "`corrected_t`"),
        ({"method": {"type": "holdout"}, "intervals": {"method": "corrected_t"}}, ["intervals", "method"], "`wilson`"),
        ({"model": {"learner": "os.system"}}, ["model", "learner"], "use one of majority"),
        ({"model": {"learner": "lda", "params": {"x": 1}}}, ["model", "params", "x"], "It takes: solver"),
        ({"model": None}, [], "give a `model`"),
        ({"features": None}, ["features"], "Give `features`"),
        ({"features": [[1, 2]] * 60}, ["features"], "under its name"),
        ({"features": {"a": [1, 2]}}, ["features", "a"], "2 values"),
        ({"exclude": ["c"]}, ["exclude", 0], "no feature"),
        ({"exclude": ["a", "b"]}, ["features"], "No column is left"),
        ({"labels": [1] * 60}, ["labels"], "nothing to learn"),
        ({"groups": ["a"] * 60}, ["groups"], "only one"),
    ],
)
def test_what_can_be_seen_to_be_wrong_is_refused_with_its_place_and_remedy(api, fields, loc, words):
    problem = api.refused("resamplings", SMALL | fields)
    assert problem["errors"][0]["loc"] == ["body", *loc]
    assert re.search(words, problem["detail"])


def test_the_catalogue_lists_every_learner_with_its_parameters(api):
    learners = {each["name"]: each for each in api.get("/v1/learners").json()["items"]}
    assert {name for name, each in learners.items() if each["scaled"]} == {"knn", "svm", "logistic_regression"}
    assert learners["knn"]["params"]["n_neighbors"]["default"] == 5
    assert (learners["lda"]["takes_weights"], learners["gaussian_nb"]["takes_weights"]) == (False, True)
