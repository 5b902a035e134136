"""Multilabel runs, from each form of input to their curves, comparisons, gates and reports."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

from errorbar.errors import InvalidInput
from errorbar.runs.catalogue import kind_named
from errorbar.runs.context import Context
from errorbar.runs.job import Job
from errorbar.runs.kinds.evaluation.kind import KIND
from errorbar.settings import Settings
from tests.runs.evaluation.figures import some, values
from tests.runs.evaluation.test_outputs import saved
from tests.stats.multilabel_samples import generate, of_scikit_learn

NAMES = ["rock", "new wave", "jazz", "pop"]
SAMPLE = generate(rows=300, labels=4, weighted=True, grouped=True)
TRUTH, SCORES = SAMPLE.labels.T.astype(int), SAMPLE.scores.T
GIVEN = (SCORES >= 0.5).astype(int)
EXPECTED = of_scikit_learn(TRUTH, GIVEN, SCORES)
OF_DECISIONS = of_scikit_learn(TRUTH, GIVEN)
TASK = {"task": "multilabel"}
SCORED = TASK | {"labels": TRUTH.tolist(), "scores": SCORES.tolist(), "classes": NAMES}


def sets(table):
    return [[NAMES[code] for code in np.flatnonzero(row)[::-1]] for row in table]


def columns(table):
    return dict(zip(NAMES, table.T.tolist(), strict=True))


def maps(table):
    return [dict(zip(NAMES, row, strict=True)) for row in table.tolist()]


FORMS = {
    "sets": {"labels": sets(TRUTH), "predictions": sets(GIVEN)},
    "indicators": {"labels": TRUTH.tolist(), "predictions": GIVEN.tolist()},
    "booleans and sets": {"labels": (TRUTH == 1).tolist(), "predictions": sets(GIVEN), "classes": NAMES},
    "columns": {"labels": columns(TRUTH), "predictions": dict(reversed(columns(GIVEN).items()))},
    "maps": {"labels": maps(TRUTH), "predictions": maps(GIVEN == 1)},
    "numbered sets": {
        "labels": [np.flatnonzero(row).tolist() for row in TRUTH],
        "predictions": GIVEN.tolist(),
        "classes": [0, 1, 2, 3],
    },
    "separated": {
        "labels": list(map("; ".join, sets(TRUTH))),
        "predictions": list(map(";".join, sets(GIVEN))),
        "label_separator": ";",
    },
    "separated and listed": {
        "labels": list(map("|".join, sets(TRUTH))),
        "predictions": sets(GIVEN),
        "label_separator": "|",
    },
    "maps with an unknown": {
        "labels": [*maps(TRUTH), {"rock": -1}],
        "predictions": [*sets(GIVEN), []],
        "ignore_labels": [-1],
    },
    "separated indicators": {
        "labels": [" ".join(map(str, row)) for row in TRUTH],
        "predictions": GIVEN.tolist(),
        "label_separator": " ",
    },
    "rows of scores": SCORED,
    "columns of scores": {"labels": sets(TRUTH), "scores": columns(SCORES)},
    "maps of scores": {"labels": columns(TRUTH), "scores": maps(SCORES), "predictions": sets(GIVEN)},
    "logits": SCORED | {"scores": (8 * (SCORES - 0.5)).tolist(), "score_type": "logit"},
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_scikit_learns_values(evaluate, form):
    result = evaluate(**TASK | form)
    assert values(result) == pytest.approx(EXPECTED if "scores" in form else OF_DECISIONS)
    assert (result["task"], result["confusion"]) == ("multilabel", None)
    assert sorted(each["support"] for each in result["per_class"].values()) == sorted(TRUTH.sum(axis=0))


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet"])
def test_every_format_gives_them_too(api, evaluate, form):
    arrays = [np.array(row, dtype=str) for row in sets(GIVEN)]
    dataset = api.upload(saved(form, y=sets(TRUTH), p=arrays, s=list(SCORES)), f"data.{form}")
    result = evaluate(**TASK, dataset=dataset, labels="y", predictions="p", scores="s", classes=NAMES)
    assert values(result) == pytest.approx(EXPECTED)


def test_weights_slices_ignored_rows_and_a_threshold_for_each_label(api, evaluate, curve):
    thresholds, half = {"rock": 0.3, "new wave": 0.5, "jazz": 0.62, "pop": 0.5}, np.arange(300) % 2
    result = evaluate(
        **TASK,
        labels=[*TRUTH.tolist(), [1, -1, 0, 0], "NA"],
        scores=[*SCORES.tolist(), None, None],
        weights=[*SAMPLE.weights, 1, None],
        slices={"half": [*half.tolist(), 0, 0]},
        classes=NAMES,
        ignore_labels=[-1, "NA"],
        threshold={"jazz": 0.62, "rock": 0.3},
    )
    given = (list(thresholds.values()) <= SCORES).astype(int)
    assert (result["n"], result["threshold"], result["label_thresholds"]) == (300, None, thresholds)
    assert values(result) == pytest.approx(of_scikit_learn(TRUTH, given, SCORES, SAMPLE.weights))
    odd = of_scikit_learn(*(each[1::2] for each in (TRUTH, given, SCORES, SAMPLE.weights)))
    assert values(result["slices"]["half"]["1"]) == pytest.approx(odd)
    for label, truth, scores, weights in (
        ({"label": "jazz"}, TRUTH[:, 2], SCORES[:, 2], SAMPLE.weights),
        ({}, TRUTH.ravel(), SCORES.ravel(), np.repeat(SAMPLE.weights, 4)),
    ):
        roc = curve(result, "roc", **label)
        assert sk.auc(roc["fpr"], roc["tpr"]) == pytest.approx(sk.roc_auc_score(truth, scores, sample_weight=weights))
    for name in set(result["curves"]) - {"tradeoff"}:
        assert curve(result, name, label="pop")
    rows = pl.read_csv(api.get(f"/v1/runs/{result['id']}/predictions").content)
    assert rows["prediction_jazz"].to_list() == given[:, 2].tolist()
    report = api.get(f"/v1/runs/{result['id']}/report", params={"format": "markdown"}).text
    assert "finds a true label" in report
    assert "| new wave |" in report


def test_lists_that_fit_both_readings_need_their_format(api, evaluate):
    request = TASK | {"labels": [[0, 1], [1, 0]], "predictions": [[1, 0], [1, 0]]}
    assert api.refused("evaluations", request)["errors"][0]["loc"] == ["body", "label_format"]
    found = {form: values(evaluate(**request, label_format=form))["subset_accuracy"] for form in ("sets", "indicators")}
    assert found == {"sets": 1, "indicators": 0.5}


def test_top_scores_give_the_decisions_but_no_ranking(evaluate):
    ranked = [sorted(row.items(), key=lambda item: -item[1]) for row in maps(SCORES)]
    cells = [dict(row[:3] if row[2][1] < 0.5 else row) for row in ranked]
    result = evaluate(**TASK, labels=sets(TRUTH), scores=cells)
    assert some(result, OF_DECISIONS) == pytest.approx(OF_DECISIONS)
    assert values(result)["roc_auc_micro"] is None
    assert "scores_incomplete" in result["warnings"]


def test_scores_in_another_order_than_the_predictions_are_told(evaluate):
    result = evaluate(**SCORED | {"predictions": GIVEN[:, ::-1].tolist()})
    assert "`classes`" in result["warnings"]["scores_contradict_predictions"]


def test_two_runs_are_compared_and_gated_on_the_same_rows(api, evaluate):
    better, order = (SCORES + TRUTH * 0.25).clip(0, 1), np.random.default_rng(0).permutation(300)
    baseline = evaluate(**SCORED, ids=list(range(300)))
    shuffled = {"labels": sets(TRUTH[order]), "scores": maps(better[order]), "ids": order.tolist()}
    run = evaluate(**TASK, **shuffled, slices={"half": (order % 2).tolist()})
    theirs = of_scikit_learn(TRUTH, better >= 0.5, better)
    runs = {"runs": [run["id"], baseline["id"]]}
    comparison = api.run("comparisons", runs | {"metrics": list(EXPECTED)})
    assert comparison["result"]["paired_by"] == "ids"
    pairs = comparison["result"]["pairs"][0]["metrics"]
    gaps = {name: theirs[name] - EXPECTED[name] for name in EXPECTED}
    assert {name: pair["difference"]["value"] for name, pair in pairs.items()} == pytest.approx(gaps)
    # A row's error rate is one number, so the interval is the normal one of paired rows, plus an unseen row.
    by_row = ((better >= 0.5) != TRUTH).mean(axis=1) - (GIVEN != TRUTH).mean(axis=1)
    normal, found = 2 * 1.96 * by_row.std() / 300**0.5, pairs["hamming_loss"]["difference"]
    assert 1 <= (found["high"] - found["low"]) / normal <= 1.5
    assert api.run("comparisons", runs)["result"]["ranked_by"] == "f1_micro"
    assert api.get(f"/v1/runs/{comparison['id']}/report").status_code == 200

    rules = [{"metric": "f1_macro", "better_by": 0, "each_slice": "half"}, {"metric": "hamming_loss", "at_most": 0.01}]
    gate = api.run("gates", {"run": run["id"], "baseline": baseline["id"], "rules": rules})["result"]
    assert [rule["verdict"] for rule in gate["rules"]] == ["pass", "fail"]
    refusal = api.refused("gates", {"run": run["id"], "rules": [{"metric": "accuracy", "at_least": 0.5}]})
    assert "subset_accuracy" in refusal["detail"]
    single = evaluate(labels=TRUTH[:, 0].tolist(), predictions=GIVEN[:, 0].tolist(), ids=list(range(300)))
    assert "`task`" in api.refused("comparisons", {"runs": [run["id"], single["id"]]})["detail"]


def test_a_labels_threshold_is_chosen_as_that_of_two_classes(api, evaluate):
    run = evaluate(**SCORED)
    precision, recall, thresholds = sk.precision_recall_curve(TRUTH[:, 2], SCORES[:, 2])
    best = thresholds[np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])]
    request = {"run": run["id"], "criterion": "max_f1", "replicates": 0}
    assert api.run("thresholds", request | {"label": "jazz"})["result"]["threshold"] == best
    assert api.refused("thresholds", request)["errors"][0]["loc"] == ["body", "label"]


SETS = TASK | {"labels": [["a"], ["a", "b"]], "predictions": [["a"], ["b"]]}

# fmt: off
REFUSALS = {
    "plain text": (SETS | {"labels": ["a", "a;b"]}, "labels.0", "`label_separator`"),
    "a broken cell": (SETS | {"labels": ['["a"]', '["a", "b"']}, "labels.1", "not a list"),
    "a missing cell": (SETS | {"predictions": [["a"], None]}, "predictions.1", "is missing"),
    "an unlisted label": (SETS | {"classes": ["a", "c"]}, "labels.1", "not a label"),
    "an unlisted label in rows": (SETS | {"labels": [["a"], ["z"]], "classes": list("ab")}, "labels.1", "1 (['z'])"),
    "yes and no": (SETS | {"labels": [["yes", "no"], ["no", "no"]]}, "labels.1", "`label_format`"),
    "a null among zeros": (SETS | {"labels": [{"a": 1, "b": None}, {"a": 0, "b": 1}]}, "labels.0", "is missing"),
    "other names": (SETS | {"predictions": [["x"], ["y"]]}, "predictions", "`class_map`"),
    "ragged indicators": (TASK | {"labels": [[1, 1, 0], [1, 0], [0, 0, 1]], "predictions": [[1, 0, 0]] * 3},
                        "labels.1", "length"),
    "an uncertain label": (TASK | {"labels": [[1, 1, 0], [1, -1, 0]], "predictions": [[1, 0, 0]] * 2},
                        "labels.1", "`ignore_labels`"),
    "scores for predictions": (TASK | {"labels": [[1, 1], [1, 0]], "predictions": [[0.9, 0.6], [0.7, 0.1]]},
                        "predictions.0", "`scores`"),
    "scores in no known order": (SETS | {"scores": [[0.9, 0.1], [0.2, 0.7]]}, "classes", "order"),
    "a threshold for no label": (SETS | {"scores": {"a": [1, 0], "b": [0, 1]}, "threshold": {"c": 0.1}},
                        "threshold.c", "not a class"),
    "a column of twos": (SETS | {"labels": {"a": [1, 2], "b": [0, 1]}}, "labels.a.1", "neither 0 nor 1"),
    "costs": (SETS | {"costs": {"a": {"b": 1}}}, "costs", "multilabel"),
}
# fmt: on


@pytest.mark.parametrize(("request_", "place", "words"), REFUSALS.values(), ids=REFUSALS)
def test_bad_input_is_refused_with_its_place_and_a_remedy(api, request_, place, words):
    problem = api.refused("evaluations", request_)
    assert ".".join(map(str, problem["errors"][0]["loc"])) == f"body.{place}"
    assert words in problem["detail"]


def test_a_multilabel_learner_is_refused_with_the_way_round(api):
    request = TASK | {"labels": [["a"], ["a", "b"]], "features": {"x": [1, 2]}, "model": {"learner": "lda"}}
    assert "/v1/evaluations" in api.refused("resamplings", request)["detail"]


@pytest.mark.parametrize(
    "request_",
    [
        TASK | {"labels": [[name] for name in "abcd"], "predictions": [[]] * 4},
        {"labels": list("abcd"), "scores": [dict.fromkeys("abcd", 0.25), *[{"a": 1}] * 3]},
    ],
    ids=["labels", "scores"],
)
def test_the_limit_on_cells_counts_the_table_that_short_cells_stand_for(request_):
    job = Job(Context(Settings(max_cells=15), None, kind_named), KIND.request_type.model_validate(request_))
    with pytest.raises(InvalidInput, match=r"There are 16 .* ERRORBAR_MAX_CELLS"):
        KIND.check(job)
