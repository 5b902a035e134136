"""Inputs on which other evaluation tools have given wrong answers."""

import itertools
import math

import pytest

from tests.runs.evaluation.figures import bounds, some, values


def test_reversed_scores_are_flagged_and_not_flipped(evaluate):
    result = evaluate(labels=[1, 1, 0, 0], scores=[0.1, 0.3, 0.2, 0.9])
    assert values(result)["roc_auc"] == 0.25
    assert "scores_may_be_reversed" in result["warnings"]


def test_the_positive_class_is_asked_for_and_not_guessed(api):
    problem = api.refused("evaluations", {"labels": ["cancer", "healthy"], "scores": [0.9, 0.2]})
    assert problem["errors"][0]["loc"] == ["body", "positive_label"]
    assert '"cancer", "healthy"' in problem["detail"]


def test_score_rows_follow_the_given_order_of_classes(evaluate):
    result = evaluate(labels=["spam", "ham"], classes=["spam", "ham"], scores=[[0.8, 0.2], [0.1, 0.9]])
    assert result["classes"] == ["spam", "ham"]
    assert values(result)["log_loss"] == pytest.approx(-(math.log(0.8) + math.log(0.9)) / 2)


@pytest.mark.parametrize(
    ("labels", "predictions", "classes"),
    [
        (["1", "0"], [1.0, 0.0], ["0", "1"]),
        ([1, 0], [True, False], ["0", "1"]),
        (["TRUE", "False"], ["1.0", 0], ["false", "true"]),
    ],
)
def test_labels_and_predictions_may_differ_in_type(evaluate, labels, predictions, classes):
    result = evaluate(labels=labels, predictions=predictions)
    assert (result["classes"], result["positive_label"]) == (classes, classes[1])
    assert values(result)["accuracy"] == 1


def test_different_label_sets_are_both_shown(api):
    detail = api.refused("evaluations", {"labels": ["yes", "no"], "predictions": [1, 0]})["detail"]
    assert '"no", "yes"' in detail
    assert '"0", "1"' in detail


def test_scores_sent_as_predictions_are_pointed_to_their_field(api):
    assert "`scores`" in api.refused("evaluations", {"labels": [1, 0], "predictions": [0.83, 0.12]})["detail"]


def test_the_first_roc_threshold_is_null(evaluate, curve):
    roc = curve(evaluate(labels=[0, 1], scores=[0.2, 0.7]), "roc")
    assert roc == {"threshold": [None, 0.7, 0.2], "fpr": [0, 0, 1], "tpr": [0, 1, 1]}


def test_tied_scores_count_one_half_in_every_row_order(evaluate):
    for rows in itertools.permutations(zip([1, 0, 1, 0], [0.6, 0.2, 0.9, 0.6], strict=True)):
        labels, scores = zip(*rows, strict=True)
        assert values(evaluate(labels=labels, scores=scores, intervals={"method": "none"}))["roc_auc"] == 0.875


def test_one_class_loses_only_the_metrics_that_need_two(evaluate):
    result = evaluate(labels=[1, 1, 1], scores=[0.2, 0.5, 0.9])
    assert result["metrics"]["roc_auc"]["value"] is None
    assert result["metrics"]["roc_auc"]["reason"]
    expected = {"recall": 2 / 3, "log_loss": -math.log(0.2 * 0.5 * 0.9) / 3, "brier": (0.64 + 0.25 + 0.01) / 3}
    assert some(result, expected) == pytest.approx(expected)


@pytest.mark.parametrize("number", ["NaN", "1e999", "-Infinity"])
def test_a_score_that_is_not_finite_is_refused_with_its_index(api, number):
    problem = api.refused("evaluations", f'{{"labels": [1, 0], "scores": [0.2, {number}]}}')
    assert problem["errors"][0]["loc"] == ["body", "scores", 1]


def test_average_precision_is_not_a_trapezoid(evaluate):
    assert values(evaluate(labels=[1] + [0] * 9, scores=[0.3] * 10))["average_precision"] == pytest.approx(0.1)


def test_zero_divided_by_zero_is_null_with_a_reason(evaluate):
    result = evaluate(labels=[1, 1, 0], predictions=[0, 0, 0])
    assert some(result, ["precision", "recall", "f1"]) == {"precision": None, "recall": 0, "f1": 0}
    assert result["metrics"]["precision"]["reason"]


def test_high_accuracy_that_only_matches_the_majority_is_flagged(evaluate):
    result = evaluate(labels=[0] * 9990 + [1] * 10, predictions=[0] * 10000)
    assert values(result)["accuracy"] == result["majority_baseline"]["accuracy"]["value"] == 0.999
    assert "no_better_than_baseline" in result["warnings"]


def test_a_scored_class_without_rows_is_listed_and_left_out_of_averages(evaluate):
    result = evaluate(labels=["a", "b"], scores={"a": [0.7, 0.2], "b": [0.2, 0.7], "c": [0.1, 0.1]})
    assert result["per_class"]["c"]["support"] == 0
    averages = ["f1_macro", "balanced_accuracy", "roc_auc_ovr", "roc_auc_ovo"]
    assert some(result, averages) == dict.fromkeys(averages, 1)


def test_perfect_separation_is_not_certainty(evaluate):
    result = evaluate(labels=[0, 0, 0, 1, 1, 1], scores=[1, 2, 3, 4, 5, 6])
    low, high = bounds(result, "roc_auc")
    assert values(result)["roc_auc"] == high == 1
    assert low < 0.9


def test_a_bootstrap_that_keeps_losing_the_rare_class_gives_no_interval(evaluate):
    scores = [0.7] + [row / 20 for row in range(19)]
    auc = evaluate(labels=[1] + [0] * 19, scores=scores, intervals={"method": "bootstrap"})["metrics"]["roc_auc"]
    assert auc["value"] == pytest.approx(14.5 / 19)
    assert (auc["low"], auc["high"]) == (None, None)
    assert auc["reason"]


def test_of_tied_thresholds_the_highest_is_chosen_and_the_tie_reported(evaluate):
    result = evaluate(labels=[0, 1, 0, 1], scores=[1, 4, 6, 8])
    assert (result["thresholds"]["youden"]["threshold"], result["thresholds"]["youden"]["tied"]) == (8, [4])
    assert "tied_thresholds" in result["warnings"]


def test_each_slice_has_its_own_figures(evaluate):
    result = evaluate(labels=[1, 0, 1, 0], predictions=[1, 1, 0, 0], slices={"site": ["a", "b", "b", "a"]})
    assert {site: values(part)["accuracy"] for site, part in result["slices"]["site"].items()} == {"a": 1, "b": 0}


def test_abstentions_are_not_a_class(evaluate):
    result = evaluate(labels=[1, 0, 1, 1], predictions=[1, 0, "?", "?"], abstain_label="?")
    assert (result["n"], result["classes"]) == (4, ["0", "1"])
    assert some(result, ["rejection_rate", "accuracy"]) == {"rejection_rate": 0.5, "accuracy": 1}
    assert {name: values(part)["rejection_rate"] for name, part in result["per_class"].items()} == {"0": 0, "1": 2 / 3}


def test_the_one_point_auc_and_npv_follow_their_definitions(evaluate):
    result = evaluate(confusion={"classes": [0, 1], "counts": [[6, 2], [1, 3]]})
    assert some(result, ["roc_auc", "npv"]) == pytest.approx({"roc_auc": (3 / 4 + 6 / 8) / 2, "npv": 6 / 7})
    assert "one_point_auc" in result["warnings"]
