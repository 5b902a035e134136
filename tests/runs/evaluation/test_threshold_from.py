import numpy as np
import pytest


def rows(seed):
    rng = np.random.default_rng(seed)
    scores = rng.beta(1, 4, 200)
    return {"labels": (rng.random(200) < scores).astype(int).tolist(), "scores": scores.tolist()}


OLD, NEW = rows(0), rows(1)


@pytest.fixture(scope="module")
def choose(api):
    source = api.run("evaluations", OLD)["id"]
    return lambda **aim: api.run("thresholds", {"run": source, "replicates": 0, **(aim or {"criterion": "youden"})})


@pytest.fixture(scope="module")
def chosen(choose):
    return choose()["id"]


def test_a_threshold_is_applied_to_new_rows_and_outlives_its_run(api, choose):
    source = choose()
    threshold = source["result"]["threshold"]
    api.put("/v1/projects/default/aliases/cut", json={"run": source["id"]}).raise_for_status()
    run = api.run("evaluations", NEW | {"threshold_from": "default@cut"})
    assert (run["result"]["threshold"], run["result"]["threshold_runs"]) == (threshold, [source["id"]])
    assert "threshold_chosen_on_these_rows" not in [warning["code"] for warning in run["warnings"]]
    api.put("/v1/projects/default/aliases/cut", json={"run": choose(maximize="precision")["id"]}).raise_for_status()
    api.delete(f"/v1/runs/{source['id']}").raise_for_status()
    recall = np.mean(np.array(NEW["scores"])[np.array(NEW["labels"]) == 1] >= threshold)
    gate = api.run("gates", {"run": run["id"], "rules": [{"metric": "recall", "at_least": 0.1}]})
    assert gate["result"]["rules"][0]["estimate"]["value"] == pytest.approx(recall)
    assert api.get(f"/v1/runs/{run['id']}/report", params={"format": "markdown"}).status_code == 200


def test_the_rows_that_it_was_chosen_on_get_a_warning_in_any_order(api, chosen):
    run = api.run("evaluations", {name: column[::-1] for name, column in OLD.items()} | {"threshold_from": chosen})
    assert [warning["code"] for warning in run["warnings"]].count("threshold_chosen_on_these_rows") == 1


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"positive_label": 0}, "is for the positive class"),
        ({"score_type": "logit"}, "is for probability scores"),
        ({"threshold": 0.5}, "either `threshold` or `threshold_from`"),
        ({"predictions": NEW["labels"]}, "would decide in place"),
        ({"threshold_from": "default@nothing"}, "nothing"),
    ],
)
def test_a_threshold_for_other_scores_is_refused(api, chosen, fields, words):
    assert words in api.refused("evaluations", NEW | {"threshold_from": chosen} | fields)["detail"]


@pytest.mark.parametrize(
    ("aim", "words"),
    [
        ({"minimize": "rejection_rate", "subject_to": [{"metric": "error_rate", "at_most": 0.15}]}, "rows to reject"),
        ({"maximize": "recall", "subject_to": [{"metric": "f1", "at_least": 0.99}]}, "found no threshold"),
    ],
)
def test_a_run_without_a_threshold_to_apply_is_refused(api, choose, aim, words):
    assert words in api.refused("evaluations", NEW | {"threshold_from": choose(**aim)["id"]})["detail"]


def test_each_label_takes_the_threshold_of_its_own_run(api, chosen):
    columns = {"a": OLD, "b": NEW, "c": rows(2)}
    body = {field: {name: each[field] for name, each in columns.items()} for field in OLD} | {"task": "multilabel"}
    source = api.run("evaluations", body)["id"]
    assert "kind evaluation" in api.refused("evaluations", NEW | {"threshold_from": source})["detail"]
    a, b = (
        api.run("thresholds", {"run": source, "label": name, "criterion": "max_f1", "replicates": 0}) for name in "ab"
    )
    run = api.run("evaluations", body | {"threshold_from": [b["id"], a["id"]], "threshold": {"c": 0.3}})
    expected = {"a": a["result"]["threshold"], "b": b["result"]["threshold"], "c": 0.3}
    assert run["result"]["label_thresholds"] == expected
    assert "has no `label`" in api.refused("evaluations", body | {"threshold_from": chosen})["detail"]
    assert "of a multilabel run" in api.refused("evaluations", NEW | {"threshold_from": a["id"]})["detail"]
