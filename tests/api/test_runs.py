import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import pytest

from errorbar import __version__

BODY = {"labels": [0, 0, 1, 1], "scores": [0.1, 0.4, 0.35, 0.8]}


def test_a_run_is_stored_as_it_was_answered(api):
    response = api.post("/v1/evaluations", json=BODY | {"name": "모델 é", "tags": {"team": "risk"}})
    run = response.json()
    assert response.status_code == 201
    assert api.get(response.headers["Location"]).json() == run
    assert (run["kind"], run["name"], run["project"], run["error"]) == ("evaluation", "모델 é", "default", None)
    assert run["progress"] == {"done": 1, "total": 1}
    times = [datetime.fromisoformat(run[f"{event}_at"]) for event in ("created", "started", "finished")]
    assert times == sorted(times)
    assert run["request"]["seed"] == 0
    assert run["request"]["scores"] == []
    assert run["provenance"]["versions"].items() >= {"errorbar": __version__, "numpy": np.__version__}.items()


def test_the_hash_of_the_data_follows_the_data(api):
    same, renamed, other = (
        api.run("evaluations", BODY | change)["provenance"]["hashes"]
        for change in ({}, {"name": "x"}, {"labels": [0, 1, 0, 1]})
    )
    assert same == renamed != other


def test_requests_with_one_idempotency_key_make_one_run(api):
    body, key = BODY | {"project": "idempotent"}, {"Idempotency-Key": "once"}
    with ThreadPoolExecutor(6) as pool:
        made = set(pool.map(lambda _: api.start("evaluations", body, headers=key), range(6)))
    reordered = json.dumps(dict(reversed(body.items())), indent=2)
    made.add(api.post("/v1/evaluations", content=reordered, headers=key).json()["id"])
    assert [item["id"] for item in api.get("/v1/runs?project=idempotent").json()["items"]] == list(made)
    for change in {"seed": 1}, {"scores": [0.1, 0.4, 0.35, 0.9]}:
        assert api.post("/v1/evaluations", json=body | change, headers=key).status_code == 409


def test_the_list_has_summaries_in_pages(api):
    for name, scores in {"fair": BODY["scores"], "perfect": [1, 2, 3, 4], "reversed": [4, 3, 2, 1]}.items():
        api.run("evaluations", BODY | {"scores": scores, "name": name, "project": "paged"})
    query = {"project": "paged", "sort": "-roc_auc", "limit": 2}
    first = api.get("/v1/runs", params=query).json()
    last = api.get("/v1/runs", params=query | {"cursor": first["next_cursor"]}).json()
    items = first["items"] + last["items"]
    assert [(item["name"], item["metrics"]["roc_auc"]["value"]) for item in items] == [
        ("perfect", 1),
        ("fair", 0.75),
        ("reversed", 0),
    ]
    assert last["next_cursor"] is None
    assert "result" not in items[0]
    assert api.get("/v1/runs", params=query | {"cursor": last["previous_cursor"]}).json() == first
    counted = api.get("/v1/runs", params=query | {"cursor": first["next_cursor"], "search": "E", "count": True}).json()
    assert (first["total"], counted["total"], len(counted["items"])) == (None, 2, 1)


def test_a_run_can_be_renamed_retagged_and_deleted(api):
    path = f"/v1/runs/{api.run('evaluations', BODY | {'name': 'old', 'tags': {'a': '1'}})['id']}"
    assert api.patch(path, json={"name": "new"}).json()["tags"] == {"a": "1"}
    changed = api.patch(path, json={"tags": {"b": "2"}}).json()
    assert (changed["name"], changed["tags"]) == ("new", {"b": "2"})
    assert api.post(f"{path}/cancel").status_code == 409
    assert api.delete(path).status_code == 204
    assert [api.request(method, path, json={}).status_code for method in ("GET", "PATCH", "DELETE")] == [404] * 3


def test_an_alias_stands_for_its_run_until_it_is_moved(api):
    first, second = (api.run("evaluations", BODY)["id"] for _ in range(2))
    path = "/v1/projects/crédit/aliases/champion"
    for run_id in first, second:
        assert api.put(path, json={"run": run_id}).json()["run"] == run_id
        assert api.get("/v1/runs/crédit@champion").json()["id"] == run_id
    assert api.put("/v1/projects/crédit/aliases/last", json={"run": "crédit@champion"}).json()["run"] == second
    assert [alias["name"] for alias in api.get("/v1/projects/crédit/aliases").json()["items"]] == ["champion", "last"]
    assert api.put(path, json={"run": "nothing"}).status_code == 422
    assert api.delete(path).status_code == 204
    assert api.get(f"/v1/runs/{second}").status_code == 200
    api.delete(f"/v1/runs/{second}")
    assert "no alias" in api.get("/v1/runs/crédit@last").json()["detail"]


@pytest.mark.parametrize(
    ("method", "path", "content", "loc"),
    [
        ("POST", "/v1/evaluations?wait=301", json.dumps(BODY), ["query", "wait"]),
        ("POST", "/v1/evaluations?wait=nan", json.dumps(BODY), ["query", "wait"]),
        ("POST", "/v1/evaluations", json.dumps(BODY | {"lables": []}), ["body", "lables"]),
        ("POST", "/v1/evaluations", json.dumps(BODY | {"name": "a\0b"}), ["body", "name"]),
        ("POST", "/v1/evaluations", json.dumps(BODY | {"dataset": "gone"}), ["body", "dataset"]),
        ("POST", "/v1/evaluations", '{"labels": [', ["body"]),
        ("POST", "/v1/evaluations", "[" * 100_000, ["body"]),
        ("POST", "/v1/evaluations", b"\xff", ["body"]),
        ("PUT", "/v1/projects/p/aliases/a", '{"run": NaN}', ["body", "run"]),
        ("PUT", "/v1/projects/p/aliases/a", '{"run": "\\ud800"}', ["body"]),
        ("PUT", "/v1/projects/p/aliases/a", '{"run": "x", "\\ud800": 1}', ["body"]),
        ("PUT", "/v1/projects/p/aliases/a", "[" * 100_000, ["body"]),
        ("GET", "/v1/runs?projekt=x", "", ["query", "projekt"]),
        ("GET", "/v1/runs?kind=evaluations", "", ["query", "kind"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_a_problem_that_says_where(api, method, path, content, loc):
    response = api.request(method, path, content=content, headers={"content-type": "application/json"})
    assert response.status_code == 422
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["errors"][0]["loc"] == loc


def test_a_refusal_stays_short_however_much_is_wrong(api):
    problem = api.refused("evaluations", BODY | {f"{'x' * 500}{number}": "y" * 500 for number in range(300)})
    assert len(problem["errors"]) == 20
    assert len(json.dumps(problem)) < 6000
