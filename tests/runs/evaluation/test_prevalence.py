"""A sample drawn within each class stands for a population with other shares of the classes."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import average_precision_score, precision_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from tests.runs.evaluation.figures import bounds, some, values

STUDY = {"labels": [1] * 100 + [0] * 100, "predictions": [1] * 90 + [0] * 100 + [1] * 10}
RNG = np.random.default_rng(3)
LABELS = np.arange(300) % 2
SCORES = expit(RNG.normal(size=300) + 2 * LABELS - 1)
SCORED = {"labels": LABELS.tolist(), "scores": SCORES.tolist(), "prevalence": 0.05, "ids": list(range(300))}
WEIGHTS = np.where(LABELS == 1, 0.05, 0.95)


def mercaldo(value):
    """The logit interval of Mercaldo, Lau and Zhou (2007), where 90 of 100 are right in each class."""
    return expit(logit(value) + 1.959964 * np.sqrt(0.9 / 10 + 0.1 / 90) * np.array([-1, 1]))


@pytest.mark.parametrize(
    "request_",
    [
        STUDY | {"prevalence": 0.01},
        STUDY | {"prevalence": {"0": 0.99, "1.0": 0.01}},
        STUDY | {"prevalence": {"1": 0.01}},
        {"confusion": {"classes": [0, 1], "counts": [[90, 10], [10, 90]]}, "prevalence": 0.01},
    ],
)
def test_the_predictive_values_are_the_populations_with_about_mercaldos_intervals(evaluate, request_):
    result, expected = evaluate(**request_), {"precision": 0.009 / 0.108, "npv": 0.891 / 0.892}
    assert some(result, expected) == pytest.approx(expected)
    for name, value in expected.items():
        assert bounds(result, name) == pytest.approx(mercaldo(value), abs=0.05 * np.ptp(mercaldo(value)))
    assert result["per_class"]["0"]["metrics"]["precision"] == result["metrics"]["npv"]
    assert (result["n"], result["positives"], result["prevalence"]) == (200, 100, {"0": 0.99, "1": 0.01})


def test_what_does_not_depend_on_the_prevalence_keeps_its_interval(evaluate):
    plain, at_prevalence = evaluate(**STUDY), evaluate(**STUDY, prevalence=0.01)
    for name in ("recall", "specificity", "lr_positive"):
        assert bounds(at_prevalence, name) == pytest.approx(bounds(plain, name))


def test_a_bootstrap_draws_within_the_classes(evaluate):
    result = evaluate(**STUDY, prevalence=0.01, intervals={"method": "bootstrap"})
    hits, rejections = RNG.binomial(100, 0.9, (2, 100_000))
    rates = (0.01 * hits + 0.99 * (100 - rejections)) / 100
    assert bounds(result, "positive_rate") == pytest.approx(np.quantile(rates, [0.025, 0.975]), abs=0.011)
    everything = evaluate(
        labels=STUDY["labels"], predictions=[1] * 200, prevalence=0.2, intervals={"method": "bootstrap"}
    )
    assert everything["metrics"]["precision"]["method"] != "bootstrap", "every resample must have the same prevalence"


def test_a_gate_can_show_an_npv_that_weights_cannot(api, evaluate):
    weighted = evaluate(**STUDY, weights=[1] * 100 + [99] * 100)
    assert "`prevalence`" in weighted["warnings"]["weights_by_class"]
    assert "weights_by_class" not in evaluate(**STUDY, weights=[1, 2] * 100)["warnings"]
    runs = weighted["id"], evaluate(**STUDY, prevalence=0.01)["id"]
    gates = [api.run("gates", {"run": run, "rules": [{"metric": "npv", "at_least": 0.9975}]}) for run in runs]
    assert [gate["result"]["verdict"] for gate in gates] == ["inconclusive", "pass"]


def test_slices_curves_and_thresholds_are_the_populations(api, evaluate, curve):
    result, first = evaluate(**SCORED, slices={"half": ["a"] * 150 + ["b"] * 150}), slice(150)
    assert values(result)["average_precision"] == pytest.approx(
        average_precision_score(LABELS, SCORES, sample_weight=WEIGHTS)
    )
    assert values(result["slices"]["half"]["a"])["precision"] == pytest.approx(
        precision_score(LABELS[first], SCORES[first] >= 0.5, sample_weight=WEIGHTS[first])
    )
    assert curve(result, "decision")["treat_all"][0] == pytest.approx(0.05 - 0.95 / 99)
    chosen = api.run("thresholds", {"run": result["id"], "criterion": "max_f1", "replicates": 5})["result"]
    assert values(chosen)["precision"] == pytest.approx(
        precision_score(LABELS, chosen["threshold"] <= SCORES, sample_weight=WEIGHTS)
    )


def test_runs_pair_only_at_one_prevalence_and_keep_it_on_the_rows_that_they_share(api, evaluate):
    run, rule = evaluate(**SCORED)["id"], {"metric": "average_precision", "not_worse_by": 0.01}
    other = evaluate(**SCORED | {"prevalence": 0.1})["id"]
    for body in ({"baseline": other}, {"baseline": evaluate(**STUDY)["id"], "allow_unpaired": True}):
        rules = [{"metric": "precision", "better_by": 0}]
        assert "the same `prevalence`" in api.refused("gates", {"run": run, "rules": rules, **body})["detail"]
    fewer = evaluate(**{name: value[:0:-1] if isinstance(value, list) else value for name, value in SCORED.items()})
    gate = api.run("gates", {"run": run, "baseline": fewer["id"], "rules": [rule], "pair_by": "shared_ids"})["result"]
    assert (gate["paired_by"], gate["rules"][0]["estimate"]["value"]) == ("ids", pytest.approx(0))


def test_a_resampling_is_judged_at_the_prevalence_and_trained_as_it_stands(api):
    folds, x = np.arange(300) // 100, logit(SCORES)[:, None]
    body = {"labels": LABELS.tolist(), "features": {"x": x[:, 0].tolist()}, "model": {"learner": "gaussian_nb"}}
    result = api.run(
        "resamplings", body | {"method": {"type": "predefined", "fold": folds.tolist()}, "prevalence": 0.05}
    )["result"]
    called = cross_val_predict(GaussianNB(), x, LABELS, cv=PredefinedSplit(folds))
    assert values(result)["precision"] == pytest.approx(precision_score(LABELS, called, sample_weight=WEIGHTS))


@pytest.mark.parametrize("weighting", [{"prevalence": 0.01}, {"weights": ([1] * 50 + [99] * 50) * 2}])
def test_leaving_one_out_does_not_lose_the_rows_weights(api, weighting):
    body = {"labels": ([1] * 50 + [0] * 50) * 2, "features": {"x": ([1] * 60 + [0] * 40) * 2}}
    body |= {"model": {"learner": "lda"}}
    result = api.run("resamplings", body | {"method": {"type": "leave_one_out"}} | weighting)["result"]
    assert values(result)["accuracy"] == pytest.approx(0.01 + 0.99 * 0.8)


def test_a_guarantee_on_what_does_not_depend_on_the_prevalence_takes_no_more_rows(api, evaluate):
    body = {"criterion": "youden", "confidence": 0.95, "replicates": 0}
    body["subject_to"] = [{"metric": "balanced_accuracy", "at_least": 0.75}]
    for prevalence in (None, 0.001):
        run = evaluate(**SCORED | {"prevalence": prevalence})["id"]
        assert api.run("thresholds", body | {"run": run})["result"]["found"]


def test_several_classes_take_a_map_or_the_positive_classs_share(evaluate):
    rows = {"labels": list("aaaabbbbcccc"), "predictions": list("aaabbbcacccc")}
    assert values(evaluate(**rows, prevalence={"a": 0.7, "b": 0.2, "c": 0.1}))["accuracy"] == pytest.approx(0.725)
    assert values(evaluate(**rows, prevalence=0.2, positive_label="a"))["accuracy"] == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"prevalence": 5}, "write 0.05"),
        ({"prevalence": 0.1}, "Set `positive_label`"),
        ({"prevalence": {"a": 0.5}}, 'no share for "b", "c"'),
        ({"prevalence": {"a": 0.5, "b": 0.3, "c": 0.1}}, "add up to 0.9"),
        ({"prevalence": {"a": 0.5, "b": 0.5}}, 'no share for "c", which has rows'),
        (
            {"prevalence": {"a": 0.5, "b": 0.2, "c": 0.2, "d": 0.1}, "classes": list("abcd")},
            'No row is of the class "d"',
        ),
        ({"prevalence": {"z": 1}}, '"z"'),
        ({"prevalence": 0.1, "groups": [1, 2, 3], "intervals": {"method": "bca"}}, "cannot hold the classes"),
    ],
)
def test_a_prevalence_that_cannot_be_used_is_refused_with_its_cause(api, fields, cause):
    assert cause in api.refused("evaluations", {"labels": list("abc"), "predictions": list("abc"), **fields})["detail"]
