import re

import numpy as np
import polars as pl
import pytest
from sklearn.naive_bayes import GaussianNB

RNG = np.random.default_rng(0)
Y = np.array(["no", "yes"])[RNG.permutation(np.arange(40) % 2)]
X = RNG.normal(size=(40, 2)) + (Y == "yes")[:, None]
DATA = {"labels": [None, *Y[1:].tolist()], "missing": "drop", "groups": (np.arange(40) // 2).tolist()}
OURS = {"features": {"a": X[:, 0].tolist(), "b": X[:, 1].tolist()}, "model": {"learner": "gaussian_nb"}}


def issue(api, method):
    response = api.post("/v1/split-plans", json=DATA | {"method": method, "seed": 3})
    assert response.status_code == 201, response.text
    plan, splits, params = response.json(), [], {"limit": 7}
    assert api.get(response.headers["location"]).json() == plan
    while "cursor" not in params or params["cursor"]:
        page = api.get(f"/v1/split-plans/{plan['id']}/splits", params=params).json()
        splits += page["items"]
        params["cursor"] = page["next_cursor"]
    return plan, splits


def predict(splits):
    frames = []
    for split in splits:
        model, test = GaussianNB().fit(X[split["train"]], Y[split["train"]]), split["test"]
        columns = {"split": split["split"], "row": test, "predicted": model.predict(X[test])}
        frames.append(pl.DataFrame(columns | {"scores": model.predict_proba(X[test])[:, 1]}))
    return pl.concat(frames).sample(fraction=1, shuffle=True, seed=0)


def body(plan, predictions):
    given = predictions.to_dict(as_series=False) if isinstance(predictions, pl.DataFrame) else predictions
    return DATA | {"positive_label": "yes", "plan": plan["id"], "predictions": given}


@pytest.mark.parametrize(
    ("method", "roles"),
    [
        ({"type": "kfold", "folds": 4, "repeats": 2}, ["estimate"] * 8),
        ({"type": "leave_one_out"}, ["estimate"] * 20),
        ({"type": "predefined", "fold": (np.arange(40) // 14).tolist()}, ["estimate"] * 3),
        ({"type": "bootstrap", "replicates": 10}, ["estimate"] * 10 + ["all_rows"]),
        ({"type": "bootstrap", "replicates": 3, "test": "resample"}, ["estimate"] * 3 + ["all_rows"]),
        ({"type": "bates_cv", "folds": 3, "repeats": 2}, ["estimate"] * 6 + ["interval"] * 6),
        ({"type": "conservative_z", "repeats": 2, "halvings": 2}, ["estimate"] * 2 + ["interval"] * 8),
    ],
)
def test_a_model_trained_elsewhere_scores_as_it_does_here(api, method, roles):
    plan, splits = issue(api, method)
    assert ([split["role"] for split in splits], plan["splits"]) == (roles, len(roles))
    theirs = api.run("resamplings", body(plan, predict(splits)))
    ours = api.run("resamplings", DATA | OURS | {"method": method, "seed": 3, "positive_label": "yes"})
    assert theirs["provenance"]["hashes"]["splits"] == ours["provenance"]["hashes"]["splits"] == plan["sha256"]
    for name in "error_rate", "f1", "roc_auc", "brier":
        assert theirs["result"]["metrics"][name] == pytest.approx(ours["result"]["metrics"][name])
    for field in "confusion", "bootstrap", "never_tested", "n", "splits":
        assert theirs["result"][field] == ours["result"][field]
    assert bool(theirs["result"]["train_metrics"]) == (method["type"] == "bootstrap")


def test_predictions_may_be_an_uploaded_table_and_the_run_outlives_it_and_the_plan(api):
    plan, splits = issue(api, {"type": "kfold", "folds": 4})
    table = predict(splits).with_columns(no=1 - pl.col("scores"))
    dataset = api.upload(table.write_csv().encode())
    given = {"dataset": dataset, "split": "split", "row": "row", "scores": {"yes": "scores", "no": "no"}}
    run = api.run("resamplings", body(plan, given))
    right = (table["predicted"].to_numpy() == Y[table["row"]]).mean()
    assert run["result"]["pooled_metrics"]["accuracy"]["value"] == pytest.approx(right)
    assert plan["id"] in [each["id"] for each in api.get("/v1/split-plans").json()["items"]]
    assert api.delete(f"/v1/split-plans/{plan['id']}").status_code == 204
    assert api.delete(f"/v1/datasets/{dataset}").status_code == 204
    assert api.get(f"/v1/split-plans/{plan['id']}/splits").status_code == 404
    assert api.get(f"/v1/runs/{run['id']}/curves/roc").status_code == 200


def test_classes_alone_are_enough(api):
    plan, splits = issue(api, {"type": "kfold", "folds": 4})
    metrics = api.run("resamplings", body(plan, predict(splits).drop("scores")))["result"]["metrics"]
    assert metrics["f1"]["low"] < metrics["f1"]["value"]
    assert "log_loss" not in metrics


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda table: table.filter(pl.col("row") != 5), r"Split \d has missing predictions for rows 5\."),
        (lambda table: table.filter(pl.col("split") != 2), "Split 2 has missing"),
        (lambda table: table.vstack(table.filter(pl.col("row") == 5)), r"has extra predictions for rows 5\."),
        (lambda table: table.with_columns(pl.col("row").replace(5, 0)), "rows 5, and extra predictions for rows 0"),
        (lambda table: table.with_columns(pl.col("split") + 1), "numbered from 0 to 3"),
        (lambda table: table.with_columns(pl.col("row") + 1), "numbered from 0 to 39"),
        (lambda table: table.with_columns(pl.col("predicted").replace("no", "nay")), '"nay"'),
        (lambda table: table.with_columns(pl.col("scores").shift()), "predictions.scores` is missing"),
        (lambda table: table.drop("predicted").with_columns(pl.col("scores") * 9), "Add `predicted`"),
        (lambda table: table.drop("predicted", "scores"), "`predicted`, `scores` or both"),
    ],
)
def test_predictions_that_do_not_fit_the_plan_are_refused(api, spoil, words):
    plan, splits = issue(api, {"type": "kfold", "folds": 4})
    assert re.search(words, api.refused("resamplings", body(plan, spoil(predict(splits))))["detail"])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"labels": Y.tolist()}, "splits 39 rows"),
        ({"labels": [None, *Y[:0:-1].tolist()]}, "not the labels of the plan"),
        ({"groups": None}, "differ in their `groups`"),
        ({"model": {"learner": "lda"}}, "in place of"),
        ({"plan": "nothing"}, "no split plan"),
        ({"intervals": {"method": "bates"}}, "not valid"),
    ],
)
def test_a_request_that_does_not_fit_the_plan_is_refused(api, fields, words):
    plan, splits = issue(api, {"type": "kfold", "folds": 4})
    assert words in api.refused("resamplings", body(plan, predict(splits)) | fields)["detail"]
