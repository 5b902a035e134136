import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import precision_recall_curve

from tests.runs.decisions.models import codes, evaluate, scored
from tests.servers import EXAMPLES

RECALL = {"maximize": "precision", "subject_to": [{"metric": "recall", "at_least": 0.9}]}
REJECT = {"minimize": "rejection_rate", "subject_to": [{"metric": "error_rate", "at_most": 0.05}]}


def choose(api, run, goal, **more):
    return api.run("thresholds", {"run": run, "replicates": 40, **goal, **more})["result"]


@pytest.fixture(scope="module")
def rows():
    return tuple(map(np.array, scored(800, [2.0])))


@pytest.fixture(scope="module")
def run(api, rows):
    return evaluate(api, labels=rows[0].tolist(), scores=rows[1].tolist(), costs={"0": {"1": 1}, "1": {"0": 6}})


@pytest.mark.parametrize(("criterion", "key"), [("youden", "youden"), ("closest_01", "closest_topleft")])
@pytest.mark.parametrize(("file", "score"), [("roc_wdbc", "radius"), ("roc_hiv", "svm")])
def test_criteria_match_proc(api, reference, file, score, criterion, key):
    case = reference.expected(file)
    dataset = api.upload(reference.data(case["data"]))
    run = evaluate(api, dataset=dataset, labels="label", scores=score, positive_label=case["positive"])
    (expected,) = case["scores"][score][key]
    result = choose(api, run, {"criterion": criterion})
    assert result["threshold"] == expected["threshold"]
    assert result["metrics"]["recall"]["value"] == pytest.approx(expected["sensitivity"])


@pytest.mark.parametrize("criterion", ["youden", "closest_01", "max_f1", "min_cost"])
def test_criteria_agree_with_the_evaluation(api, run, criterion):
    expected = api.ended(run)["result"]["thresholds"][criterion]["threshold"]
    assert choose(api, run, {"criterion": criterion})["threshold"] == expected


def test_of_tied_thresholds_the_highest_is_given_and_the_tie_reported(api):
    result = choose(api, evaluate(api, labels=[0, 1, 0, 1], scores=[1, 4, 6, 8]), {"criterion": "youden"})
    assert (result["threshold"], result["ties"]) == (8, 1)


def test_a_bound_without_confidence_is_met_on_the_rows_and_warned_of(api, run, rows):
    precision, recall, thresholds = precision_recall_curve(*rows)
    made = api.run("thresholds", {"run": run, **RECALL})
    assert made["result"]["threshold"] == thresholds[np.argmax(precision * (recall >= 0.9))]
    assert "in_sample_bounds" in codes(made)


def test_a_confident_recall_is_an_order_statistic_of_the_positives(api, run, rows):
    positives = np.sort(rows[1][rows[0] == 1])
    misses = np.flatnonzero(stats.binom.cdf(np.arange(len(positives)), len(positives), 0.1) <= 0.05).max()
    result = choose(api, run, RECALL | {"maximize": "specificity"}, confidence=0.95)
    assert (result["method"], result["threshold"]) == ("order_statistic", positives[misses])


@pytest.mark.parametrize(("positives", "found"), [(20, False), (28, False), (29, True)])
def test_recall_of_90_percent_takes_29_positives(api, positives, found):
    run = evaluate(api, labels=[0, 1] * positives, scores=np.linspace(0, 1, 2 * positives).tolist())
    result = choose(api, run, RECALL, confidence=0.95)
    assert (result["found"], result["rows_needed"]) == (found, None if found else 58)
    assert found or "29 of them positive" in result["summary"]


def test_bounds_that_no_threshold_meets_are_said_to_be_so(api, run):
    bounds = [{"metric": name, "at_least": 0.99} for name in ("recall", "precision")]
    result = choose(api, run, {"maximize": "f1", "subject_to": bounds}, confidence=0.9)
    assert (result["found"], result["threshold"], result["rows_needed"]) == (False, None, None)
    assert "even on these rows" in result["summary"]


def test_expected_is_free_of_the_optimism_of_choosing(api):
    rng = np.random.default_rng(3)
    runs = [evaluate(api, labels=[0, 1] * 30, scores=rng.random(60).tolist()) for _ in range(12)]
    results = [choose(api, run, {"criterion": "youden"}) for run in runs]
    in_sample, expected = (np.mean([r[key]["youden_j"]["value"] for r in results]) for key in ("metrics", "expected"))
    assert in_sample > 0.1
    assert expected == pytest.approx(0, abs=0.06)


@pytest.mark.parametrize("confidence", [None, 0.9])
def test_a_reject_band_rejects_the_rows_between_its_edges(api, run, rows, confidence):
    labels, scores = rows
    result = choose(api, run, REJECT, confidence=confidence)
    assert "between {low:.12g} and {high:.12g}".format(**result["rounded_band"]) in result["summary"]
    kept = (scores <= result["band"]["low"]) | (scores >= result["band"]["high"])
    assert result["metrics"]["rejection_rate"]["value"] == pytest.approx(1 - kept.mean())
    assert result["metrics"]["error_rate"]["value"] == pytest.approx(np.mean((scores[kept] >= 0.5) != labels[kept]))
    errors = np.cumsum(((scores >= 0.5) != labels)[np.argsort(-abs(scores - 0.5))]) / np.arange(1, 801)
    most = np.flatnonzero(errors <= 0.05).max() + 1
    assert kept.sum() == most if confidence is None else 0 < kept.sum() < most


def test_many_classes_have_a_reject_threshold_but_no_other(api):
    scores = {name: f"lda_{name}" for name in ("bus", "opel", "saab", "van")}
    run = evaluate(api, dataset=api.upload(EXAMPLES / "vehicle_predictions.csv"), labels="label", scores=scores)
    result = choose(api, run, REJECT, confidence=0.95)
    assert (result["band"], result["method"]) == (None, "fixed_sequence")
    assert result["metrics"]["error_rate"]["value"] < 0.05
    assert "positive class" in api.refused("thresholds", {"run": run, "criterion": "youden"})["detail"]


def test_repeated_predictions_for_a_row_are_no_more_evidence(api):
    body = {"labels": [0, 1] * 20, "features": {"x": [row % 2 + row / 20 for row in range(40)]}}
    method = {"type": "kfold", "folds": 4, "repeats": 5}
    run = api.run("resamplings", {**body, "model": {"learner": "lda"}, "method": method})["id"]
    assert choose(api, run, RECALL, confidence=0.95)["rows_needed"] == 58


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ({}, "exactly one"),
        ({"maximize": "roc_auc"}, "moves only"),
        ({"criterion": "youden", "confidence": 0.9}, "subject_to"),
        ({"maximize": "f1", "subject_to": [{"metric": "recall", "at_least": 90}]}, "range"),
        ({"minimize": "rejection_rate", "subject_to": [{"metric": "recall", "at_least": 0.9}]}, "reject band"),
    ],
)
def test_a_faulty_goal_is_refused_with_its_cause(api, run, goal, cause):
    assert cause in api.refused("thresholds", {"run": run, **goal})["detail"]


def test_a_run_without_scores_is_refused(api):
    run = evaluate(api, labels=[0, 1], predictions=[0, 1])
    assert "no scores" in api.refused("thresholds", {"run": run, "criterion": "youden"})["detail"]
