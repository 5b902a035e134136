"""Walks every route and every page with another project's key and with each role.

A route that `calls` lacks fails the first test, so whoever adds one must say here what it touches.
"""

import json
from dataclasses import astuple, dataclass
from pathlib import Path

import pytest
from fastapi.routing import iter_route_contexts
from sklearn.dummy import DummyClassifier

from errorbar.api import access
from errorbar.api.app import describe_app
from errorbar.runs.catalogue import all_kinds
from errorbar.store import ids
from tests.models.exports import as_skops
from tests.monitors.streams import ERRORS, Stream, day
from tests.servers import ROOT

ROLES = ("viewer", "analyst", "editor")
CELL = "cell-"
"""Every id and group in the data begins with this."""
CSV = "id,group,y,x,z,w\n" + "".join(
    f"{CELL}{row},{CELL}g{row // 2},{int(row % 5 < 2)},{(row * 7 % 40 + 9 * (row % 5 < 2)) / 50},"
    f"{row % 7 / 7},{row % 3}\n"
    for row in range(40)
)
TWO_FOLDS = {"type": "kfold", "folds": 2}
SKOPS = as_skops(DummyClassifier().fit([[0], [1]], [0, 1]))


@dataclass(frozen=True)
class Things:
    """One of each thing that a project can hold."""

    project: str
    dataset: str
    model: str
    plan: str
    run: str
    rival: str
    resampling: str
    predictions: str
    key: str
    monitor: str
    empty_monitor: str

    @classmethod
    def make(cls, admin, project):
        def upload(text):
            sent = admin.post("/v1/datasets", files={"file": ("a.csv", text)}, data={"project": project})
            return sent.raise_for_status().json()["id"]

        data = {"project": project, "dataset": upload(CSV), "labels": "y", "groups": "group"}
        run, rival = (admin.run("evaluations", data | {"scores": name, "ids": "id"})["id"] for name in "xz")
        learning = data | {"features": ["x"], "model": {"learner": "gaussian_nb"}}
        resampling = admin.run("resamplings", learning | {"method": TWO_FOLDS, "ids": "id"})["id"]
        model = admin.post("/v1/models/upload", files={"file": ("m.skops", SKOPS)}, data={"project": project})
        plan = admin.post("/v1/split-plans", json=data | {"method": TWO_FOLDS}).json()["id"]
        splits = admin.get(f"/v1/split-plans/{plan}/splits").json()["items"]
        rows = "".join(f"{split['split']},{row},{row % 2}\n" for split in splits for row in split["test"])
        admin.put(f"/v1/projects/{project}/aliases/champion", json={"run": run}).raise_for_status()
        floor = {"run": run, "rules": [{"metric": "roc_auc", "at_least": 0.5}]}
        admin.run("gates", floor | {"project": project, "budget": {"name": "example", "gates": 30}})
        monitor = Stream(admin, project=project, baseline=run)
        monitor.post("predictions", ids=[f"{CELL}0", f"{CELL}1"], times=[day(0), day(1)], scores=[0.2, 0.9])
        monitor.post("labels", ids=[f"{CELL}0"], labels=[0])
        monitor.advance(1)
        stored = model.json()["id"], plan, run, rival, resampling, upload(f"split,row,guess\n{rows}")
        monitors = monitor.id, Stream(admin, project=project).id
        return cls(project, data["dataset"], *stored, admin.new_key("viewer", project)["id"], *monitors)

    @property
    def stored(self):
        return {"datasets": self.dataset, "models": self.model, "split-plans": self.plan, "monitors": self.monitor}

    @classmethod
    def made_up(cls):
        return cls("nowhere", *(ids.new_id() for _ in range(10)))


@dataclass(frozen=True)
class Call:
    route: str
    url: str
    needs: str
    """The least role, or `admin` for a key from the settings."""
    content: dict

    def send(self, client):
        return client.request(self.route.split()[0], self.url, **self.content)


def calls(of, into, endpoint):
    """Requests that name the things `of` one project, and put what they make `into` another's. Deletions come last."""
    found = []

    def add(route, query="", needs=None, content=None, **parts):
        path = route.split()[1].format(**{"project": of.project, "name": "champion", **parts})
        default = "viewer" if route.startswith("GET") else "editor"
        found.append(Call(route, path + query, needs or default, content or {}))

    add_makings(add, of, into, endpoint)
    add_readings(add, of)
    add_changes(add, of, into)
    return found


def add_makings(add, of, into, endpoint):
    project, alias = {"project": into.project}, f"{of.project}@champion"
    data, own = ({**project, "dataset": things.dataset, "labels": "y"} for things in (of, into))
    lda = {"features": ["x"], "model": {"learner": "lda"}}
    rules = {**project, "rules": [{"metric": "roc_auc", "better_by": 0}]}
    planned = own | {"groups": "group", "plan": into.plan}
    returned = {"split": "split", "row": "row", "predicted": "guess"}
    bodies = {
        "evaluations": [data | {"scores": "x"}, own | {"model": of.model, "features": ["x"]}],
        "resamplings": [
            data | lda | {"method": TWO_FOLDS},
            own | {"model": of.model, "features": ["x"], "method": TWO_FOLDS},
            planned | {"plan": of.plan, "predictions": returned | {"dataset": into.predictions}},
            planned | {"predictions": returned | {"dataset": of.predictions}},
        ],
        "comparisons": [project | {"runs": [into.rival, of.run]}, project | {"runs": [alias, into.rival]}],
        "gates": [rules | {"run": of.run, "baseline": into.rival}, rules | {"run": into.rival, "baseline": alias}],
        "thresholds": [project | {"run": of.run, "criterion": "youden"}],
        "sample-sizes": [
            project | {"run": of.run, "baseline": into.rival, "rule": rules["rules"][0]},
            project | {"run": into.rival, "baseline": alias, "metric": "roc_auc", "half_width": 0.1},
        ],
        "weak-slices": [
            project | {"run": of.run, "baseline": into.rival, "features": ["w"]},
            project | {"run": into.rival, "baseline": alias, "features": ["w"]},
            project | {"run": into.run, "dataset": of.dataset, "features": ["w"]},
        ],
        "trees": [data | {"features": ["x"], "model": {"learner": "cart"}}],
        "feature-gains": [data | {"features": ["x"]}],
        "learning-curves": [data | lda | {"method": TWO_FOLDS}],
        "complexity-curves": [
            data
            | lda
            | {"model": {"learner": "knn"}, "parameter": "n_neighbors", "values": [1, 3], "method": TWO_FOLDS}
        ],
        "bayes-errors": [data | {"features": ["x"]}],
    }
    assert set(bodies) == {kind.collection for kind in all_kinds()}
    for collection, variants in bodies.items():
        for body in variants:
            add(f"POST /v1/{collection}", "?wait=0", content={"json": body})
    there = {"project": of.project}
    add("POST /v1/evaluations", "?wait=0", content={"json": {"labels": [0, 1], "scores": [0, 1], **there}})
    add("POST /v1/split-plans", content={"json": data | {"method": TWO_FOLDS}})
    add("POST /v1/split-plans", content={"json": {"labels": [0, 0, 1, 1], "method": TWO_FOLDS, **there}})
    add("POST /v1/models", content={"json": {"url": endpoint, "protocol": "mlflow", **there}})
    add("POST /v1/models/upload", content={"files": {"file": ("m.skops", SKOPS)}, "data": there})
    for route in "POST /v1/datasets", "POST /new":
        add(route, content={"files": {"file": ("a.csv", CSV)}, "data": there})
    add("POST /v1/datasets/join", content={"json": {"left": of.dataset, "right": into.dataset, "on": "id"}})
    add("POST /v1/datasets/join", content={"json": {"left": into.dataset, "right": of.dataset, "on": "id"}})
    add("POST /v1/datasets/join", content={"json": {"left": into.dataset, "right": into.dataset, "on": None, **there}})
    add(
        "POST /new/{dataset}",
        dataset=of.dataset,
        content={"data": {"labels": "2", "scores": "3", "positive_label": "1"}},
    )
    add("POST /new/{dataset}/read", dataset=of.dataset, content={"data": {"header_row": "1"}})
    for fields in there, project | {"baseline": of.run}:
        add("POST /v1/monitors", content={"json": {"rules": [ERRORS], **fields}})
    batches = {"predictions": {"ids": [1], "scores": [0.5]}, "labels": {"ids": [1], "labels": [1]}}
    for route, body in (batches | {"advance": {"until": day(1)}, "acknowledge": None}).items():
        add(f"POST /v1/monitors/{{id}}/{route}", id=of.monitor, content={"json": body})
    add("GET /v1/monitors/{id}/windows", id=of.monitor)
    add("GET /v1/runs", f"?monitor={of.monitor}")
    add("GET /", f"?monitor={of.monitor}")
    add("GET /monitors")
    add("GET /monitors", f"?project={of.project}")
    add("GET /monitors/{id}", id=of.monitor)
    add("POST /monitors/{id}/acknowledge", id=of.monitor)
    add("GET /runs/{id}/monitor", id=of.run)
    add(
        "POST /runs/{id}/monitor",
        id=of.run,
        content={"data": {"metric": "f1", "condition": "at_least", "amount": "0.5"}},
    )
    add("POST /compare", content={"data": {"run": [of.run, of.rival]}})
    add("GET /compare/names", f"?run={of.run}")
    add("POST /compare", content={"data": {"run": [into.rival, of.run]}})
    rule = {"metric": "roc_auc", "condition": "better_by", "amount": "0"}
    add("POST /runs/{id}/gate", id=of.run, content={"data": rule | {"baseline": of.rival}})
    add("POST /runs/{id}/gate", id=into.rival, content={"data": rule | {"baseline": of.run}})
    add("POST /runs/{id}/threshold", id=of.run, content={"data": {"aim": '{"criterion": "youden"}'}})
    add("POST /runs/{id}/sample-size", id=of.run, content={"data": rule | {"baseline": of.rival}})
    add("POST /runs/{id}/sample-size", id=into.rival, content={"data": rule | {"baseline": of.run}})
    assumed = {"metric": "accuracy", "condition": "half_width", "amount": "0.1", "assume.accuracy": "0.9"}
    add("POST /sample-size", content={"data": assumed | there})
    add("GET /sample-size", f"?project={of.project}")
    add("GET /runs/{id}/sample-size", id=of.run)
    add("GET /runs/{id}/gate", id=of.run)
    add("GET /runs/{id}/threshold", id=of.run)
    add("POST /runs/{id}/weak-slices", id=of.run, content={"data": {"features": "z"}})
    add("GET /runs/{id}/weak-slices", id=of.run)


def add_readings(add, of):
    alias = f"{of.project}@champion"
    for path in "/v1/metrics", "/v1/learners", "/metrics", "/v1/projects", "/projects", "/docs/oauth2-redirect":
        add(f"GET {path}")
    for path in "/v1/runs", "/v1/datasets", "/v1/models", "/v1/split-plans", "/v1/monitors", "/v1/audit", "/", "/audit":
        add(f"GET {path}")
        add(f"GET {path}", f"?project={of.project}")
    add("GET /v1/runs", "?sort=-roc_auc&metric=accuracy>=0&kind=evaluation")
    add("GET /v1/audit", f"?target={of.run}")
    add("GET /v1/runs", "?search=evaluation&count=true")
    add("GET /", "?search=evaluation&sort=-roc_auc&limit=1")
    for path in "/project", "/history", "/aliases", "/new":
        add(f"GET {path}", f"?project={of.project}")
    add("GET /aliases/history", f"?project={of.project}&name=champion")
    for path in "", "/{name}", "/{name}/history":
        add("GET /v1/projects/{project}/aliases" + path)
    for path in "", "/{name}":
        add("GET /v1/projects/{project}/budgets" + path, name="example")
    for run in of.run, of.resampling:
        for path in "/v1/runs/{id}", "/v1/runs/{id}/charts", "/runs/{id}":
            add(f"GET {path}", id=run)
        add("GET /v1/runs/{id}/curves/{name}", id=run, name="roc")
        add("GET /v1/runs/{id}/report", "?format=markdown", id=run)
        add("GET /v1/runs/{id}/predictions", id=run, needs="analyst")
    for path in "/v1/runs/{id}/rows", "/runs/{id}/rows":
        add(f"GET {path}", "?columns=x&sort=-loss", id=of.resampling, needs="analyst")
        add(f"GET {path}", f"?against={alias}&change=broke", id=of.rival, needs="analyst")
    add("GET /v1/runs/{id}", "?wait=1", id=alias)
    add("GET /v1/runs/{id}/report", id=of.run)
    add("GET /v1/runs/{id}/charts/{name}", id=of.run, name="roc")
    add("GET /v1/runs/{id}/splits", id=of.resampling)
    add("GET /v1/split-plans/{id}/splits", id=of.plan, needs="analyst")
    add("GET /new/{dataset}", dataset=of.dataset, needs="analyst")
    for collection, id_ in of.stored.items():
        add(f"GET /v1/{collection}/{{id}}", id=id_)


def add_changes(add, of, into):
    for path in "/v1/keys", "/keys":
        add(f"GET {path}", needs="admin")
    add("POST /v1/keys", needs="admin", content={"json": {"name": "a", "role": "editor", "projects": [of.project]}})
    add("POST /keys", needs="admin", content={"data": {"name": "a", "role": "editor", "projects": of.project}})
    add("DELETE /v1/keys/{id}", id=of.key, needs="admin")
    add("POST /keys/{id}/revoke", id=of.key, needs="admin")

    add("PATCH /v1/runs/{id}", id=of.run, content={"json": {"name": "renamed"}})
    add("POST /v1/runs/{id}/cancel", id=of.run)
    add("POST /runs/{id}/cancel", id=of.run)
    add("POST /runs/{id}/rename", id=of.run, content={"data": {"name": "renamed again"}})
    add("POST /runs/{id}/alias", id=of.run, content={"data": {"alias": "challenger"}})
    add("POST /runs/{id}/unalias", id=of.run, content={"data": {"alias": "challenger"}})
    add("POST /runs/{id}/delete", id=of.resampling)
    add("POST /monitors/{id}/delete", id=of.empty_monitor)
    add("PUT /v1/projects/{project}/aliases/{name}", content={"json": {"run": into.rival}})
    add(
        "PUT /v1/projects/{project}/aliases/{name}", project=into.project, name="new", content={"json": {"run": of.run}}
    )
    add("DELETE /v1/projects/{project}/aliases/{name}")
    for collection, id_ in (of.stored | {"runs": of.run}).items():
        add(f"DELETE /v1/{collection}/{{id}}", id=id_)


@pytest.fixture(scope="module")
def ours(keyed_server):
    return Things.make(keyed_server.api, "walkers")


@pytest.fixture(scope="module")
def theirs(keyed_server):
    return Things.make(keyed_server.api, "outsiders")


def test_the_walk_has_every_route_and_every_page():
    in_file = json.loads(Path(ROOT, "openapi", "openapi.json").read_text())["paths"]
    routes = {(method.upper(), path) for path, operations in in_file.items() for method in operations}
    routes |= {(m, route.path) for route in iter_route_contexts(describe_app().routes) for m in route.methods or ()}
    expected = {f"{method} {path}" for method, path in routes if not access.is_public(path)}
    assert {call.route for call in calls(Things.made_up(), Things.made_up(), "")} == expected


def test_another_projects_things_are_answered_as_if_they_did_not_exist(keyed_server, holder, ours, theirs, listed_peer):
    client, nothing = holder("editor", ours.project), Things.made_up()
    before = keyed_server.api.get("/v1/audit").json()
    for real, unreal in zip(*(calls(of, ours, listed_peer.origin) for of in (theirs, nothing)), strict=True):
        answer, expected = real.send(client), unreal.send(client)
        text, sent = answer.text, repr(real)
        for name, made_up in zip(astuple(theirs), astuple(nothing), strict=True):
            assert name in sent or name not in text, real
            text = text.replace(name, made_up)
        assert answer.status_code == expected.status_code, real
        assert text == expected.text or real.url == "/metrics", real
        assert answer.status_code in ((200, 403, 404) if real.route.startswith("GET") else (403, 404, 422)), real
    assert keyed_server.api.get("/v1/audit").json() == before


def test_a_viewer_without_projects_reads_the_metrics_and_nothing_else(holder, ours, listed_peer):
    client = holder("viewer")
    statuses = {call.url: call.send(client).status_code for call in calls(ours, ours, listed_peer.origin)}
    assert statuses.pop("/metrics") == 200
    assert set(statuses.values()) == {403}


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.slow
def test_a_role_does_what_it_allows_and_no_more(holder, ours, listed_peer, role):
    """The editor, who comes last, also shows that each request of the walk is one that works."""
    client, showing_cells = holder(role, ours.project), set()
    for call in calls(ours, ours, listed_peer.origin):
        response = call.send(client)
        if call.needs not in ROLES[: ROLES.index(role) + 1]:
            assert response.status_code == 403, call
        elif call.route == "POST /v1/runs/{id}/cancel":
            assert response.status_code == 409  # it has ended
        else:
            assert response.status_code < 400, (call, response.text[:500])
        if CELL in response.text:
            showing_cells.add(call.route)
    of_rows = {"GET /v1/runs/{id}/predictions", "GET /v1/runs/{id}/rows", "GET /runs/{id}/rows", "GET /new/{dataset}"}
    assert showing_cells == (set() if role == "viewer" else of_rows)
