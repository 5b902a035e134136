"""Fixed operating points, metrics without a better direction, and ordered classes, as requests ask for them."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import cohen_kappa_score

from tests.runs.evaluation.figures import values

RNG = np.random.default_rng(17)
RISK = RNG.normal(size=4000)
LABELS = (RNG.random(4000) < expit(2 * RISK - 3.5)).astype(int)
GOOD, POOR = expit(2 * RISK - 3.5), expit(RISK + 1.5 * RNG.normal(size=4000) - 3)
ROWS = {"labels": LABELS.tolist(), "ids": list(range(4000))}
BUDGET = {"metric_options": {"at_rate": 0.05, "at_fpr": 0.05, "at_recall": 0.8}}


@pytest.fixture(scope="module")
def models(evaluate):
    return [evaluate(**ROWS, scores=scores.tolist(), **BUDGET) for scores in (GOOD, POOR)]


def test_two_models_are_compared_and_gated_at_equal_workload(api, models):
    caught = [LABELS[np.argsort(-scores)[:200]].sum() / LABELS.sum() for scores in (GOOD, POOR)]
    assert [values(each)["recall_at_rate"] for each in models] == pytest.approx(caught)
    good, poor = (each["id"] for each in models)
    (pair,) = api.run("comparisons", {"runs": [good, poor], "metrics": ["recall_at_rate"]})["result"]["pairs"]
    difference = pair["metrics"]["recall_at_rate"]["difference"]
    assert 0 < difference["low"] < caught[0] - caught[1] < difference["high"]
    rules = [{"metric": name, "better_by": 0} for name in ("recall_at_rate", "recall_at_fpr", "precision_at_recall")]
    assert api.run("gates", {"run": good, "baseline": poor, "rules": rules})["result"]["verdict"] == "pass"
    assert api.run("gates", {"run": poor, "baseline": good, "rules": rules})["result"]["verdict"] == "fail"


def test_runs_at_different_levels_or_thresholds_do_not_compare(api, evaluate, models):
    other = evaluate(**ROWS, scores=POOR.tolist(), metric_options={"at_rate": 0.1}, threshold=0.2)["id"]
    for metric, cause in (
        ("recall_at_rate", "different `metric_options.at_rate`"),
        ("net_benefit", "different `threshold`"),
        ("recall_at_fpr", "It needs `metric_options.at_fpr`"),
    ):
        assert cause in api.refused("comparisons", {"runs": [models[0]["id"], other], "metrics": [metric]})["detail"]


def test_a_level_that_no_metric_can_use_is_warned_of(evaluate, models):
    assert "option_unused" not in models[0]["warnings"]
    result = evaluate(labels=[0, 1, 1], predictions=[0, 1, 0], metric_options={"at_fpr": 0.1})
    assert "`metric_options.at_fpr`" in result["warnings"]["option_unused"]


def test_a_metric_without_a_better_direction_takes_limits_and_ranks_nothing(api, models):
    good, poor = (each["id"] for each in models)
    rules = [{"metric": "calibration_slope", "at_least": 0.8}, {"metric": "calibration_slope", "at_most": 1.25}]
    assert [api.run("gates", {"run": run, "rules": rules})["result"]["verdict"] for run in (good, poor)] == [
        "pass",
        "fail",
    ]
    learner = {"learner": "cart", "grid": {"max_depth": [1, 2]}, "tuning": {"metric": "positive_rate"}}
    for collection, body in (
        ("gates", {"run": good, "baseline": poor, "rules": [{"metric": "positive_rate", "not_worse_by": 0.1}]}),
        ("comparisons", {"runs": [good, poor], "metrics": ["calibration_slope"]}),
        ("evaluations", ROWS | {"scores": GOOD.tolist(), "primary_metric": "calibration_intercept"}),
        ("resamplings", {"labels": ROWS["labels"], "features": {"risk": RISK.tolist()}, "model": learner}),
    ):
        assert "Neither a higher nor a lower" in api.refused(collection, body)["detail"]
    catalogue = api.get("/v1/metrics").json()["items"]
    assert {each["name"] for each in catalogue if not each["has_direction"]} == {
        "positive_rate",
        "calibration_slope",
        "calibration_intercept",
    }


@pytest.mark.parametrize("confidence", [None, 0.95])
def test_a_threshold_keeps_to_an_alert_budget(api, models, confidence):
    body = {"run": models[0]["id"], "maximize": "recall", "confidence": confidence, "replicates": 0}
    result = api.run("thresholds", body | {"subject_to": [{"metric": "positive_rate", "at_most": 0.05}]})["result"]
    alerts = np.count_nonzero(result["threshold"] <= GOOD)
    # 177 is the most alerts in 4,000 rows whose binomial tail at a rate of 5% is within 0.05.
    most = 200 if confidence is None else 177
    assert LABELS[np.argsort(-GOOD)[:most]].sum() == LABELS[result["threshold"] <= GOOD].sum()
    assert alerts <= most
    assert result["metrics"]["positive_rate"]["value"] == pytest.approx(alerts / 4000)


def test_weighted_kappas_follow_the_listed_order_and_need_one(api, evaluate):
    grades = ["none", "mild", "moderate", "severe"]
    true = RNG.integers(4, size=200)
    given = np.clip(true + RNG.integers(-1, 3, size=200), 0, 3)
    rows = {"labels": [grades[each] for each in true], "predictions": [grades[each] for each in given]}
    for method in ("auto", "bootstrap"):
        metrics = evaluate(**rows, classes=grades, intervals={"method": method})["metrics"]
        for kind in ("linear", "quadratic"):
            found = metrics[f"kappa_{kind}"]
            assert found["low"] < found["value"] == pytest.approx(cohen_kappa_score(true, given, weights=kind))
    unordered = evaluate(**rows)["id"]
    refusal = api.refused("gates", {"run": unordered, "rules": [{"metric": "kappa_linear", "at_least": 0.5}]})
    assert "listed in order" in refusal["detail"]


def test_the_reports_name_the_levels_and_the_population(api, evaluate):
    run = evaluate(**ROWS, scores=GOOD.tolist(), **BUDGET, primary_metric="recall_at_rate", prevalence=0.02)["id"]
    report = " ".join(api.get(f"/v1/runs/{run}/report", params={"format": "markdown"}).text.split())
    assert ") at a fixed positive rate of 5%." in report
    assert "The majority baseline, which knows only the classes' shares, has 0.050." in report
    assert "Every figure is for a population that is 2% “1”." in report
    assert "| Precision at a fixed recall | 80% |" in report
    gate = api.run("gates", {"run": run, "rules": [{"metric": "recall_at_fpr", "at_least": 0.1}]})["id"]
    report = " ".join(api.get(f"/v1/runs/{gate}/report", params={"format": "markdown"}).text.split())
    assert "| Prevalence | 2% |" in report
    assert "| Recall at a fixed FPR: fixed at | 5% |" in report


def test_a_likelihood_ratio_without_a_false_positive_is_never_taken_for_a_low_one(api, evaluate):
    rows = {"labels": [1] * 60 + [0] * 60, "ids": list(range(120))}
    perfect = evaluate(**rows, scores=np.linspace(0.99, 0.01, 120).tolist())["id"]
    flawed = evaluate(**rows, scores=np.linspace(0.99, 0.1, 120).tolist())["id"]
    refusal = api.refused("comparisons", {"runs": [perfect, flawed], "metrics": ["lr_positive"]})
    assert "no finite lr_positive" in refusal["detail"]
    floor = {"subject_to": [{"metric": "lr_positive", "at_least": 3}], "confidence": 0.95}
    for aim in ({"maximize": "lr_positive"}, {"criterion": "youden", **floor}):
        found = values(api.run("thresholds", {"run": perfect, **aim})["result"])
        assert (found["recall"], found["specificity"]) == (1, 1)
