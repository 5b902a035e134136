"""Noise that was sorted by label and saved with its index, which then gives every label away."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from tests.models.exports import as_skops

INDEX = "__index_level_0__"
NOISE = pd.DataFrame({"noise": np.random.default_rng(0).normal(size=90), "label": np.arange(90) // 45})
NOISE = NOISE.sample(60, random_state=0)
CART = {"model": {"learner": "cart"}}


@pytest.fixture(scope="module")
def data(api):
    return {"dataset": api.upload(NOISE.to_parquet(), "noise.parquet"), "labels": "label"}


def codes(run):
    return [warning["code"] for warning in run["warnings"] if warning["code"].startswith("index_")]


def stored(api, estimator):
    return api.post("/v1/models/upload", files={"file": ("model", as_skops(estimator))}).json()["id"]


@pytest.mark.parametrize("times", [1, 2])
def test_the_index_of_a_csv_is_no_feature(api, times):
    text = NOISE.to_csv() if times == 1 else pd.read_csv(io.StringIO(NOISE.to_csv())).to_csv()
    run = api.run("resamplings", {"dataset": api.upload(text.encode()), "labels": "label", **CART})
    assert (run["result"]["features"], codes(run)) == (["noise"], ["index_left_out"])
    assert run["result"]["metrics"]["accuracy"]["value"] < 0.75


@pytest.mark.parametrize(
    ("kind", "fields"), [("trees", CART), ("feature-gains", {}), ("bayes-errors", {}), ("learning-curves", CART)]
)
def test_every_kind_leaves_it_out_and_says_so(api, data, kind, fields):
    run = api.run(kind, {**data, **fields})
    assert codes(run) == ["index_left_out"]
    assert INDEX not in str(run["result"])


@pytest.mark.parametrize(
    ("fields", "features", "told"),
    [
        ({"features": [INDEX]}, [INDEX], []),
        ({"categorical": [INDEX]}, ["noise", INDEX], []),
        ({"exclude": [INDEX]}, ["noise"], []),
        ({"exclude": ["noise"]}, [INDEX], ["index_used_as_feature"]),
    ],
)
def test_the_request_has_the_last_word(api, data, fields, features, told):
    run = api.run("feature-gains", {**data, **fields})
    assert (list(run["result"]["features"]), codes(run)) == (features, told)


def test_a_stored_model_gets_it_only_if_it_was_trained_on_it(api, data):
    table = NOISE[["noise"]].assign(**{INDEX: NOISE.index})
    for trained_on, told in (
        (table[["noise"]].to_numpy(), ["index_left_out"]),
        (table.to_numpy(), ["index_used_as_feature"]),
        (table, []),
    ):
        model = stored(api, LogisticRegression().fit(trained_on, NOISE["label"]))
        run = api.run("evaluations", {**data, "model": model})
        assert (len(run["result"]["model"]["features"]), codes(run)) == (trained_on.shape[1], told)
    refitted = api.run("resamplings", {**data, "model": model, "method": {"type": "kfold", "folds": 2}})
    assert refitted["result"]["features"] == ["noise", INDEX]
