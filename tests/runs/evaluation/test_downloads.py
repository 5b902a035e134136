"""An evaluation's curves and its rows."""

import csv
import io

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_curve

SCORED = {"labels": [0, 0, 1, 1], "scores": [0.1, 0.4, 0.35, 0.8]}
THRESHOLDS = [None, 0.8, 0.4, 0.35, 0.1]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("pr", {"threshold": THRESHOLDS[1:], "recall": [0.5, 0.5, 1, 1], "precision": [1, 0.5, 2 / 3, 0.5]}),
        ("det", {"threshold": THRESHOLDS, "fpr": [0, 0, 0.5, 0.5, 1], "fnr": [1, 0.5, 0.5, 0, 0]}),
        ("gain", {"positive_rate": [0, 0.25, 0.5, 0.75, 1], "recall": [0, 0.5, 0.5, 1, 1]}),
        ("lift", {"lift": [2, 1, 4 / 3, 1]}),
        ("cost", {"total_cost": [10, 5, 6, 1, 2]}),
        ("reject", {"rejection_rate": [0, 0.25, 0.5, 0.75], "error_rate": [0.25, 1 / 3, 0, 0]}),
        ("calibration", {"mean_probability": [0.1, 0.375, 0.8], "frequency": [0, 0.5, 1], "count": [1, 2, 1]}),
    ],
)
def test_curves_hold_the_points_worked_out_by_hand(evaluate, curve, name, expected):
    found = curve(evaluate(**SCORED, costs={"0": {"1": 1}, "1": {"0": 5}}), name)
    assert {key: found[key] for key in expected} == {key: pytest.approx(points) for key, points in expected.items()}


def test_a_tradeoff_takes_any_two_metrics_by_any_name(evaluate, curve):
    found = curve(evaluate(**SCORED), "tradeoff", x="sensitivity", y="npv")
    assert found["x"] == found["recall"] == [0, 0.5, 0.5, 1, 1]
    assert found["y"] == found["npv"] == pytest.approx([0.5, 2 / 3, 0.5, 1, None])


def test_a_run_has_exactly_the_curves_that_it_lists(api, evaluate):
    names = ["roc", "pr", "det", "gain", "lift", "cost", "decision", "calibration", "reject"]
    three = {"labels": ["a", "b"], "scores": [[0.5, 0.3, 0.2]] * 2, "classes": ["a", "b", "c"]}
    for request in (SCORED, SCORED | {"score_type": "raw"}, three, {"labels": [0, 1], "predictions": [1, 1]}):
        result = evaluate(**request)
        statuses = {name: api.get(f"/v1/runs/{result['id']}/curves/{name}").status_code for name in names}
        assert statuses == {name: 200 if name in result["curves"] else 404 for name in names}


@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("curves/rock", ["path", "name"]),
        ("curves/tradeoff?x=recall", ["query", "y"]),
        ("curves/tradeoff?x=roc_auc&y=recall", ["query", "x"]),
        ("curves/roc?x=recall", ["query", "x"]),
        ("predictions?format=xls", ["query", "format"]),
    ],
)
def test_a_wrong_name_or_axis_is_refused(api, evaluate, path, place):
    response = api.get(f"/v1/runs/{evaluate(**SCORED)['id']}/{path}")
    assert (response.status_code, response.json()["errors"][0]["loc"]) == (422, place)


@pytest.mark.parametrize("rows", [5_000, 200_000], ids=["made on demand", "kept with the run"])
def test_a_long_curve_is_thinned_to_true_points_among_them_the_chosen_thresholds(api, evaluate, curve, rows):
    random = np.random.default_rng(0)
    scores = random.random(rows)
    labels = (random.random(rows) < scores).astype(int)
    file = io.BytesIO()
    pl.DataFrame({"y": labels, "p": scores}).write_parquet(file)
    result = evaluate(dataset=api.upload(file.getvalue(), "long.parquet"), labels="y", scores="p")
    found = curve(result, "roc")
    fpr, tpr, thresholds = roc_curve(labels, scores, drop_intermediate=False)
    points = np.searchsorted(-thresholds, -np.array(found["threshold"][1:]))
    assert 500 < len(points) < 2000
    assert np.allclose([found["fpr"][1:], found["tpr"][1:]], [fpr[points], tpr[points]], rtol=0, atol=1e-12)
    assert {best["threshold"] for best in result["thresholds"].values()} <= set(found["threshold"])
    assert np.trapezoid(found["tpr"], found["fpr"]) == pytest.approx(np.trapezoid(tpr, fpr), abs=1e-4)


def download(api, result, **params):
    return api.get(f"/v1/runs/{result['id']}/predictions", params=params).raise_for_status()


def test_predictions_list_the_rows_that_counted_with_their_roles(api, evaluate):
    result = evaluate(
        labels=[-1, None, 1],
        scores=[-0.25, 0.5, 1.5],
        threshold=0,
        ids=["a", "b", "c"],
        weights=[1, 1, 2],
        groups=[7, 7, 8],
        slices={"sex": ["f", "m", "m"]},
        missing="drop",
    )
    assert download(api, result).text.splitlines() == [
        "row,id,label,prediction,score,weight,group,slice_sex",
        "0,a,-1,-1,-0.25,1.0,7,f",
        "2,c,1,1,1.5,2.0,8,m",
    ]


def test_an_abstention_is_an_empty_prediction_and_each_class_has_its_scores(api, evaluate):
    scores = {"b": [0.1, 0.5], "a": [0.9, 0.5]}
    result = evaluate(labels=["a", "b"], predictions=["a", "?"], abstain_label="?", scores=scores)
    assert pl.read_parquet(download(api, result, format="parquet").content).to_dicts() == [
        {"row": 0, "label": "a", "prediction": "a", "abstained": False, "score_a": 0.9, "score_b": 0.1},
        {"row": 1, "label": "b", "prediction": None, "abstained": True, "score_a": 0.5, "score_b": 0.5},
    ]


def test_text_stays_text_in_a_spreadsheet_and_exact_in_parquet(api, evaluate):
    names = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "a;=1+1", 'say "x", then\ny']
    result = evaluate(labels=names, predictions=names, ids=names, slices={"s;=1": names})
    header, *rows = csv.reader(io.StringIO(download(api, result).text))
    inert = ["'=1+1", "'+A1", "'-2+3", "'@SUM(A1)", "a;'=1+1", 'say "x", then\ny']
    assert [row[1:] for row in rows] == [[name] * 4 for name in inert]
    assert header[-1] == "slice_s;'=1"
    assert pl.read_parquet(download(api, result, format="parquet").content)["label"].to_list() == names


def test_a_confusion_matrix_has_no_rows_to_download(api, evaluate):
    result = evaluate(confusion={"classes": [0, 1], "counts": [[1, 2], [3, 4]]})
    assert api.get(f"/v1/runs/{result['id']}/predictions").status_code == 404


def test_a_run_keeps_its_rows_when_their_data_set_is_deleted(api, evaluate, curve):
    dataset = api.upload(b"y,p\n0,0.21\n1,0.72\n")
    result = evaluate(dataset=dataset, labels="y", scores="p")
    api.delete(f"/v1/datasets/{dataset}").raise_for_status()
    assert curve(result, "roc")["threshold"] == [None, 0.72, 0.21]
