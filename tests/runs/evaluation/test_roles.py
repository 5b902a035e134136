"""What each field of an evaluation's request does."""

import io
import math

import numpy as np
import polars as pl
import pytest
from scipy.special import logit

from tests.runs.evaluation.figures import bounds, some, values

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.integers(0, 2, 60)
SCORES = np.round(0.3 * LABELS + RANDOM.uniform(0.02, 0.68, 60), 3)
SCORED = {"labels": LABELS.tolist(), "scores": SCORES.tolist()}


def figures(result):
    return {name: part for name, part in result.items() if name not in ("id", "warnings")}


def test_columns_by_name_give_what_arrays_give(api, evaluate):
    site = ["north", "south", "west"] * 20
    lines = [f"{y},0;{str(s).replace('.', ',')}; {at} " for y, s, at in zip(LABELS, SCORES, site, strict=True)]
    dataset = api.upload("\n".join(["truth;score;site", *lines]).encode())
    by_name = evaluate(dataset=dataset, labels="truth", scores="score", slices={"site": "site"})
    mixed = evaluate(dataset=dataset, labels="truth", scores=SCORED["scores"], slices={"site": site})
    assert figures(by_name) == figures(mixed) == figures(evaluate(**SCORED, slices={"site": site}))


def test_every_shape_of_scores_gives_the_same_metrics(api, evaluate):
    pairs = np.column_stack([SCORES, 1 - SCORES])
    file = io.BytesIO()
    pl.DataFrame({"y": LABELS, "p": pairs.tolist()}).write_parquet(file)
    expected = pytest.approx(values(evaluate(**SCORED)))
    for shape in [
        {"scores": SCORES[:, None].tolist()},
        {"scores": {"1.0": SCORES.tolist(), "0": (1 - SCORES).tolist()}},
        {"scores": pairs.tolist(), "classes": [1, 0]},
        {"dataset": api.upload(file.getvalue(), "rows.parquet"), "scores": "p", "classes": [True, False]},
    ]:
        assert values(evaluate(**SCORED | shape)) == expected


def test_logits_give_the_losses_and_decisions_of_their_probabilities(evaluate):
    as_logits = evaluate(labels=SCORED["labels"], scores=logit(SCORES).tolist(), score_type="logit")
    assert (as_logits["score_type"], as_logits["threshold"]) == ("logit", 0)
    same = ["log_loss", "brier", "accuracy", "roc_auc"]
    assert some(as_logits, same) == pytest.approx(some(evaluate(**SCORED), same))


def test_raw_scores_get_a_confusion_matrix_only_with_a_threshold(evaluate):
    raw = {"labels": [0, 0, 1, 1], "scores": [1, 5, 5, 9]}
    without = evaluate(**raw)
    assert (without["score_type"], without["threshold"], without["confusion"]) == ("raw", None, None)
    assert not {"accuracy", "log_loss"} & without["metrics"].keys()
    assert "no_threshold" in without["warnings"]
    assert evaluate(**raw, threshold=5)["confusion"]["counts"] == [[1, 1], [0, 2]]


def test_raw_scores_for_each_class_are_decided_by_the_top_one(evaluate):
    result = evaluate(labels=[0, 1], scores={"0": [3, -2], "1": [1, 0]})
    assert values(result)["accuracy"] == 1
    assert "no_threshold" not in result["warnings"]


def test_predictions_sent_as_scores_are_pointed_out(evaluate):
    assert "scores_look_like_predictions" in evaluate(labels=[0, 1, 1], scores=[0, 1, 0])["warnings"]
    assert "scores_look_like_predictions" not in evaluate(labels=[0, 1, 1], scores=[0, 1, 0.5])["warnings"]


def test_scores_count_as_probabilities_only_if_their_rows_sum_to_about_one(evaluate):
    rows = {"labels": ["a", "b"], "classes": ["a", "b", "c"]}
    assert evaluate(**rows, scores=[[0.33, 0.33, 0.33], [0.1, 0.8, 0.1]])["score_type"] == "probability"
    sigmoids = evaluate(**rows, scores=[[0.9, 0.6, 0.3], [0.1, 0.8, 0.1]])
    assert sigmoids["score_type"] == "raw"
    assert "row 0" in sigmoids["warnings"]["scores_not_probabilities"]


def test_predictions_decide_the_confusion_matrix_and_scores_the_ranking(evaluate):
    result = evaluate(labels=[0, 1], predictions=[1, 0], scores=[0.1, 0.9], threshold=0.5)
    assert some(result, ["accuracy", "roc_auc"]) == {"accuracy": 0, "roc_auc": 1}
    assert result["threshold"] is None
    assert "threshold_unused" in result["warnings"]


def test_the_positive_class_may_be_the_first(evaluate):
    result = evaluate(labels=["bad", "good", "good"], scores=[0.9, 0.6, 0.2], positive_label="bad")
    assert result["confusion"] == {"classes": ["bad", "good"], "counts": [[1, 0], [1, 1]]}
    assert some(result, ["precision", "recall", "roc_auc"]) == {"precision": 0.5, "recall": 1, "roc_auc": 1}


def test_without_a_positive_class_the_binary_metrics_are_left_out(evaluate):
    result = evaluate(labels=["cat", "dog"], predictions=["cat", "cat"])
    assert "recall" not in result["metrics"]
    assert values(result["per_class"]["cat"])["recall"] == 1
    assert "no_positive_label" in result["warnings"]


def test_a_positive_class_among_three_is_set_against_the_rest(evaluate):
    result = evaluate(labels=list("aabc"), predictions=list("abab"), positive_label="a")
    assert some(result, ["recall", "specificity", "accuracy"]) == {"recall": 0.5, "specificity": 0.5, "accuracy": 0.25}
    assert "one_against_rest" in result["warnings"]


@pytest.mark.parametrize(
    ("label", "positive", "classes"),
    [(0, None, ["0", "1"]), (-1, None, ["-1", "1"]), ("ok", "ill", ["ill", "ok"]), ("ill", "ill", ["ill", "not ill"])],
)
def test_labels_of_one_class_are_given_their_opposite(evaluate, label, positive, classes):
    assert evaluate(labels=[label] * 2, scores=[0.2, 0.6], positive_label=positive)["classes"] == classes


def test_spellings_that_merge_are_reported_and_listing_them_keeps_them_apart(evaluate):
    rows = {"labels": ["1", "1.0", "01"], "predictions": ["1", "1", "01"]}
    merged = evaluate(**rows)
    assert (merged["classes"], values(merged)["accuracy"]) == (["01", "1"], 1)
    assert '"1", "1.0"' in merged["warnings"]["spellings_merged"]
    apart = evaluate(**rows, classes=["1", "1.0", "01"])
    assert apart["confusion"]["counts"] == [[1, 0, 0], [1, 0, 0], [0, 0, 1]]
    assert "spellings_merged" not in apart["warnings"]
    assert values(evaluate(labels=["a", "A"], predictions=["a", "a"], classes=["a", "A"]))["accuracy"] == 0.5


def test_classes_that_look_alike_are_pointed_out(evaluate):
    labels = [">50K", ">50K.", "<=50K"]
    assert '">50K", ">50K."' in evaluate(labels=labels, predictions=labels)["warnings"]["similar_classes"]
    assert "similar_classes" not in evaluate(labels=["A+", "A-"], predictions=["A+", "A+"])["warnings"]


def test_na_is_a_class_in_labels_and_a_gap_in_scores(api, evaluate):
    dataset = api.upload(b"region,p\nNA,0.9\nEU,0.2\nNA,NA\n,0.5\nEU,0.6\n")
    result = evaluate(dataset=dataset, labels="region", scores="p", positive_label="NA", missing="drop")
    assert result["confusion"] == {"classes": ["EU", "NA"], "counts": [[1, 1], [0, 1]]}
    assert "rows_dropped" in result["warnings"]


def test_a_class_that_is_only_predicted_is_pointed_out(evaluate):
    result = evaluate(labels=["a", "b", "b"], predictions=["a", "b", "?"])
    assert values(result)["accuracy"] == 2 / 3
    assert "abstain_label" in result["warnings"]["class_only_predicted"]


def test_whole_weights_give_the_values_of_repeated_rows(evaluate):
    times = np.arange(60) % 4
    weighted = evaluate(**SCORED, weights=times.tolist())
    repeated = evaluate(labels=np.repeat(LABELS, times).tolist(), scores=np.repeat(SCORES, times).tolist())
    assert values(weighted) == pytest.approx(values(repeated))
    assert weighted["confusion"] == repeated["confusion"]
    assert weighted["n"] == 45


def test_the_scale_of_the_weights_changes_no_interval(evaluate):
    weights = 1 + np.arange(60) % 4
    small, large = (evaluate(**SCORED, weights=(weights * scale).tolist()) for scale in (1e-6, 1e6))
    for name in small["metrics"]:
        assert bounds(small, name) == pytest.approx(bounds(large, name)), name


def test_a_row_of_weight_zero_is_absent_whatever_it_holds(evaluate):
    rows = {"labels": [0, 1, 1], "scores": [0.2, 0.7, 0.4], "weights": [1, 2, 1], "ids": [1, 2, 3]}
    rows["slices"] = {"s": ["a", "a", "a"]}
    more = {"labels": ["other", None], "scores": [77, None], "weights": [0, 0], "ids": [1, None]}
    with_absent = {name: rows[name] + more[name] for name in more} | {"slices": {"s": ["a", "a", "a", "b", None]}}
    assert figures(evaluate(**with_absent)) == figures(evaluate(**rows))


def test_copies_within_groups_add_no_evidence(evaluate):
    copies = {name: np.repeat(cells, 10).tolist() for name, cells in SCORED.items()}
    groups = np.repeat([f"patient {number}" for number in range(60)], 10).tolist()
    once, grouped, naive = (
        np.ptp(bounds(evaluate(**rows), "accuracy")) for rows in (SCORED, copies | {"groups": groups}, copies)
    )
    assert grouped == pytest.approx(once, rel=0.15)
    assert naive == pytest.approx(once / math.sqrt(10), rel=0.15)


def test_rows_without_a_slice_value_form_a_slice(evaluate):
    result = evaluate(labels=[0, 1, 1], predictions=[0, 1, 0], slices={"age": [10, 9, None]})
    assert [(age, part["n"]) for age, part in result["slices"]["age"].items()] == [
        ("9", 1),
        ("10", 1),
        ("(missing)", 1),
    ]


def test_abstentions_are_priced_alike_in_rows_and_in_counts(evaluate):
    prices = {"costs": {"0": {"1": 2}, "1": {"0": 5}}, "abstain_cost": 0.5}
    labels = [0, 0, 0, 1, 1, 1]
    marked = evaluate(labels=labels, predictions=[0, 1, -1, 1, 0, "-1.0"], abstain_label=-1, **prices)
    empty = evaluate(labels=labels, predictions=[0, 1, None, 1, 0, ""], abstain_label="", **prices)
    confusion = {"classes": ["?", 0, 1], "counts": [[0, 0, 0], [1, 1, 1], [1, 1, 1]]}
    assert values(marked)["total_cost"] == 2 + 5 + 2 * 0.5
    assert figures(marked) == figures(empty) == figures(evaluate(confusion=confusion, abstain_label="?", **prices))


def test_counts_may_pass_the_limit_on_rows(evaluate):
    result = evaluate(confusion={"classes": [0, 1], "counts": [[9 * 10**11, 10**11], [10**11, 9 * 10**11]]})
    assert result["n"] == 2 * 10**12
    assert np.ptp(bounds(result, "accuracy")) == pytest.approx(2 * 1.96 * math.sqrt(0.9 * 0.1 / 2e12), rel=1e-3)


def test_metric_options_reach_their_metrics(evaluate):
    result = evaluate(**SCORED, metric_options={"beta": 1, "max_fpr": 1, "ece_bins": 1})
    expected = {"f_beta": values(result)["f1"], "partial_auc": values(result)["roc_auc"]}
    assert some(result, expected) == pytest.approx(expected)
    assert values(result)["ece"] == pytest.approx(abs(LABELS.mean() - SCORES.mean()))


def test_the_stored_request_has_its_defaults_and_no_rows(api):
    request = api.run("evaluations", {"labels": ["a", "b"], "scores": {"a": [1, 0], "b": [0, 1]}})["request"]
    assert (request["labels"], request["scores"]) == ([], {"a": [], "b": []})
    assert request["intervals"] == {"method": "auto", "level": 0.95, "replicates": 2000}


def test_the_catalogue_describes_every_metric_of_a_result(api, evaluate):
    catalogue = {metric["name"]: metric for metric in api.get("/v1/metrics").json()["items"]}
    assert evaluate(**SCORED)["metrics"].keys() <= catalogue.keys()
    assert "sensitivity" in catalogue["recall"]["aliases"]
    assert (catalogue["log_loss"]["direction"], catalogue["log_loss"]["high"]) == ("lower", None)
