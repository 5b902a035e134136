"""Every refusal says where, why and how to mend it, and makes no run."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errorbar.errors import InvalidInput
from errorbar.runs.catalogue import kind_named
from errorbar.runs.context import Context
from errorbar.runs.job import Job
from errorbar.runs.kinds.evaluation.kind import KIND
from errorbar.settings import Settings

PREDICTED = {"labels": [0, 1, 1], "predictions": [0, 1, 0]}
SCORED = {"labels": [0, 1, 1], "scores": [0.2, 0.7, 0.4]}
THREE = {"labels": ["a", "b", "c"], "scores": {"a": [0.8, 0.1, 0.2], "b": [0.1, 0.7, 0.2], "c": [0.1, 0.2, 0.6]}}
COUNTED = {"confusion": {"classes": ["a", "b"], "counts": [[3, 1], [2, 4]]}}


def counted(counts, classes=("a", "b")):
    return {"confusion": {"classes": classes, "counts": counts}}


# fmt: off
REFUSALS = {
    "nothing": ({}, "labels", "`confusion`"),
    "labels alone": ({"labels": [0, 1]}, "predictions", "`scores`"),
    "no rows": ({"labels": [], "scores": []}, "labels", "at least one row"),
    "a misspelt field": (SCORED | {"weight": [1, 1, 1]}, "weight", "unknown field"),
    "unequal lengths": (SCORED | {"scores": [0.2, 0.7]}, "scores", "has 2 values, but `labels` has 3"),
    "a number for a column": (SCORED | {"scores": 0.5}, "scores", "array"),
    "one-hot labels": (SCORED | {"labels": [[1, 0], [0, 1], [0, 1]]}, "labels", "one-hot"),
    "a name without a data set": (SCORED | {"scores": "p"}, "scores", "`dataset`"),
    "an unknown data set": ({"dataset": "nope", "labels": "y", "scores": "p"}, "dataset", "nope"),
    "a missing label": (SCORED | {"labels": [0, None, 1]}, "labels.1", '"missing": "drop"'),
    "a blank label": (SCORED | {"labels": [0, 1, " "]}, "labels.2", "is missing"),
    "a missing prediction": (PREDICTED | {"predictions": [None, 1, 1]}, "predictions.0", "is missing"),
    "a missing score": (SCORED | {"scores": [0.2, "NA", 0.4]}, "scores.1", "is missing"),
    "every row dropped": (SCORED | {"scores": [None] * 3, "missing": "drop"}, "scores", "No rows are left"),
    "a word for a score": (SCORED | {"scores": [0.2, "high", 0.4]}, "scores.1", "not a number"),
    "labels and scores swapped": ({"labels": [0.2, 0.7, 0.4], "scores": [0, 1, 1]}, "scores", '"0.2", "0.4", "0.7"'),
    "classes apart in case": ({"labels": ["Yes", "yes", "no"], "predictions": ["no"] * 3}, "labels", "letter case"),
    "predictions in another case": ({"labels": ["yes", "no"], "predictions": ["Yes", "No"]}, "labels", "letter case"),
    "another coding of two classes": ({"labels": [-1, 1], "predictions": [0, 1]}, "predictions", '"-1", "1"'),
    "a label beyond the classes": (PREDICTED | {"classes": [0, 2]}, "labels", "`classes` lists only"),
    "a prediction beyond the classes": (
        PREDICTED | {"predictions": [0, 1, 2], "classes": [0, 1]}, "predictions", "`classes` lists only"),
    "a class listed twice": (PREDICTED | {"classes": [0, 1, 1.0]}, "classes", "twice"),
    "a nested class": (PREDICTED | {"classes": [0, [1]]}, "classes.1", "a class is text"),
    "an unknown positive class": (SCORED | {"positive_label": "yes"}, "positive_label", '"0", "1"'),
    "one score for three classes": (SCORED | {"labels": [0, 1, 2]}, "scores", "for each class"),
    "a class without scores": (THREE | {"scores": {"a": [1, 0, 0], "b": [0, 1, 1]}}, "scores", 'none for "c"'),
    "one class's scores in a map": (SCORED | {"scores": {"1": [0.2, 0.7, 0.4]}}, "scores", "by itself"),
    "a bad cell in one class's scores": (
        THREE | {"scores": THREE["scores"] | {"b": [0.1, None, 0.2]}}, "scores.b.1", "is missing"),
    "score rows without classes": (SCORED | {"scores": [[0.8, 0.2]] * 3}, "classes", "`model.classes_`"),
    "too wide score rows": (SCORED | {"scores": [[0.8, 0.1, 0.1]] * 3, "classes": [0, 1]}, "classes", "lists 2"),
    "ragged score rows": (SCORED | {"scores": [[0.8, 0.2], [0.5], [0.1, 0.9]]}, "scores.1", "row 1"),
    "percentages as probabilities": (
        SCORED | {"scores": [0.2, 70, 0.4], "score_type": "probability"}, "scores.1", "`score_type`"),
    "probabilities that do not sum to 1": (
        THREE | {"scores": THREE["scores"] | {"c": [0.1, 0.9, 0.6]}, "score_type": "probability"}, "scores.1", "1.7"),
    "an absurd logit": (SCORED | {"scores": [1e308, -1e308, 0], "score_type": "logit"}, "scores.0", "raw"),
    "a threshold without scores": (PREDICTED | {"threshold": 0.3}, "threshold", "`scores`"),
    "a threshold for three classes": (THREE | {"threshold": 0.3}, "threshold", "top score"),
    "a negative weight": (SCORED | {"weights": [1, -1, 1]}, "weights.1", "is negative"),
    "no weight at all": (SCORED | {"weights": [0, 0, 0]}, "weights", "No rows are left"),
    "weights that overflow": (SCORED | {"weights": [1e308] * 3}, "weights", "Scale"),
    "repeated ids": (SCORED | {"ids": [7, 8, "7.0"]}, "ids.0", "`groups`"),
    "a missing group": (SCORED | {"groups": ["a", None, "b"]}, "groups.1", "is missing"),
    "a short slice": (SCORED | {"slices": {"sex": ["f"]}}, "slices.sex", "one value for each row"),
    "an unpriced error": (PREDICTED | {"costs": {"0": {"1": 1}}}, "costs.1.0", "0 for one that is free"),
    "a cost of an unknown class": (PREDICTED | {"costs": {"0": {"yes": 1}}}, "costs.0.yes", "not a class"),
    "a cost given twice": (PREDICTED | {"costs": {"0": {"1": 1, "1.0": 2}}}, "costs.0.1.0", "twice"),
    "an abstention that is a class": (PREDICTED | {"abstain_label": 1}, "abstain_label", "true class"),
    "an abstention among the classes": (
        PREDICTED | {"classes": [0, 1, "?"], "abstain_label": "?"}, "classes.2", "not a class"),
    "abstentions without predictions": (SCORED | {"abstain_label": "?"}, "abstain_label", "`predictions`"),
    "a price for no abstention": (PREDICTED | {"abstain_cost": 1}, "abstain_label", "`abstain_cost`"),
    "a level in per cent": (SCORED | {"intervals": {"level": 95}}, "intervals.level", "0.95"),
    "alpha for a level": (SCORED | {"intervals": {"level": 0.05}}, "intervals.level", "0.95"),
    "an unknown interval": (SCORED | {"intervals": {"method": "wald"}}, "intervals.method", "'bca'"),
    "too many replicates": (SCORED | {"intervals": {"replicates": 100_001}}, "intervals.replicates", "100,000"),
    "no bins": (SCORED | {"metric_options": {"ece_bins": 0}}, "metric_options.ece_bins", "1"),
    "a model and scores": (SCORED | {"model": "m"}, "scores", "`model`"),
    "an unknown model": ({"labels": [0, 1], "features": {"x": [1, 2]}, "model": "nope"}, "model", "nope"),
    "counts and rows": (COUNTED | PREDICTED, "labels", "only counts"),
    "weighted counts": (COUNTED | {"weights": [1, 2]}, "weights", "only counts"),
    "a missing row of counts": (counted([[3, 1]]), "confusion.counts", "a row for each"),
    "ragged counts": (counted([[3, 1], [2]]), "confusion.counts.1", "a count for each"),
    "a negative count": (counted([[3, -1], [2, 4]]), "confusion.counts.0.1", "0"),
    "shares for counts": (counted([[0.3, 0.1], [0.2, 0.4]]), "confusion.counts.0.0", "integer"),
    "nothing counted": (counted([[0, 0], [0, 0]]), "confusion.counts", "add up to 0"),
    "rows that truly abstain": (
        counted([[1] * 3] * 3, list("ab?")) | {"abstain_label": "?"}, "confusion.counts.2", "zeros"),
}
# fmt: on


@pytest.mark.parametrize(("request_", "place", "words"), REFUSALS.values(), ids=REFUSALS)
def test_bad_input_is_refused_with_its_place_and_a_remedy(api, request_, place, words):
    problem = api.refused("evaluations", request_ | {"project": "refused"})
    assert ".".join(map(str, problem["errors"][0]["loc"])) == f"body.{place}"
    assert words in problem["detail"]
    assert api.get("/v1/runs", params={"project": "refused"}).json()["items"] == []


def test_a_refusal_names_the_column_and_only_its_first_rows(api):
    dataset = api.upload(b"y,p\n" + b"1,0.5\n0,?\n" * 500)
    problem = api.refused("evaluations", {"dataset": dataset, "labels": "y", "scores": "p"})
    assert 'column "p"' in problem["detail"]
    assert "500 rows" in problem["detail"]
    assert [error["loc"][-1] for error in problem["errors"]] == [1, 3, 5, 7, 9]


def test_input_past_a_limit_is_refused_and_input_at_it_is_not():
    context = Context(Settings(max_rows=6, max_classes=3, max_slices=4, max_cells=15), None, kind_named)

    def check(request):
        return KIND.check(Job(context, KIND.request_type(**request)))

    rows = {"labels": [0, 1, 2] * 2, "predictions": [0, 1, 2] * 2}
    assert check(rows | {"slices": {"a": [1, 2] * 3, "b": [1, 2] * 3}}).tasks
    for request, words in [
        ({"labels": [0] * 7, "predictions": [0] * 7}, "ERRORBAR_MAX_ROWS"),
        (rows | {"labels": [0, 1, 2, 3, 0, 0]}, "limit of 3"),
        (rows | {"predictions": [0, 1, 3] * 2}, "ERRORBAR_MAX_CLASSES"),
        (counted([[1] * 4] * 4, list("abcd")), "ERRORBAR_MAX_CLASSES"),
        (rows | {"slices": {"a": [1, 2] * 3, "b": [1, 2, 3] * 2}}, "ERRORBAR_MAX_SLICES"),
        (rows | {"scores": [[0.2, 0.3, 0.5]] * 6, "classes": [0, 1, 2]}, "ERRORBAR_MAX_CELLS"),
    ]:
        with pytest.raises(InvalidInput, match=words):
            check(request)


def column(*cells):
    return st.lists(st.sampled_from(cells), min_size=4, max_size=4)


CLASSES = column(0, 1) | column(0, 1, 1.0, "1", True, "?", None) | column("a", "b", "c") | column(1)
NUMBERS = column(0, 1, 0.5, 1e-300) | column(-3, 0, 2.5, 1e29, None)


@settings(max_examples=60)
@given(
    st.fixed_dictionaries(
        {"labels": CLASSES, "missing": st.just("drop")},
        optional={
            "predictions": CLASSES,
            "scores": NUMBERS | st.fixed_dictionaries({"0": NUMBERS, "1": NUMBERS}, optional={"2": NUMBERS}),
            "weights": column(0, 1, 1e-300, 1e29),
            "groups": CLASSES,
            "slices": st.fixed_dictionaries({"s": CLASSES}),
            "abstain_label": st.just("?"),
            "costs": st.just({"0": {"1": 1e30}, "1": {"0": 0, "1": -2}}),
        },
    )
)
def test_odd_input_is_either_evaluated_or_refused(api, request_):
    response = api.post("/v1/evaluations", json=request_)
    assert response.status_code == 422 or response.json()["status"] == "succeeded", response.text[:1000]
