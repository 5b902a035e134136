"""What an earlier release stored opens whole. The files in `formats/` are never rewritten."""

import json
import lzma
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime

import polars as pl
import pytest
from alembic import command
from sqlalchemy import MetaData, insert, select

from errorbar.runs.catalogue import all_kinds, kind_named
from errorbar.store.sql import migrate
from errorbar.store.sql.database import Database
from tests.servers import ADMIN_KEY, Api, Server, bearer
from tests.store.snapshot import FOLDER, answer

NAMES = sorted(path.name.removesuffix(".db.xz") for path in FOLDER.glob("*.db.xz"))


def recorded(name):
    return json.loads(lzma.decompress((FOLDER / f"{name}.json.xz").read_bytes()))


@dataclass
class Opened:
    api: Api
    answers: dict
    queued: str
    key: str | None = None

    def runs(self, **wanted):
        found = [self.answers[f"/v1/runs/{item['id']}"] for item in self.answers["/v1/runs?limit=500"]["items"]]
        return [run for run in found if run.items() >= {"status": "succeeded", **wanted}.items()]


def copy_to_postgres(sqlite_url, postgres_url):
    """Gives PostgreSQL the tables of the file's own release, and the file's rows."""
    config, tables = migrate._config(), MetaData()
    source, target = Database(sqlite_url), Database(postgres_url)
    with closing(source), closing(target), source.read() as old, target.write() as new:
        config.attributes["connection"] = new
        command.upgrade(config, old.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one())
        tables.reflect(old, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            if rows := old.execute(select(table)).mappings().all():
                new.execute(insert(table), rows)
        if "audit" in tables.tables:
            new.exec_driver_sql("SELECT setval('audit_number_seq', max(number)) FROM audit")
    return postgres_url


@pytest.fixture(
    scope="module",
    params=[
        f"{NAMES[0]} sqlite",
        *(pytest.param(f"{n} sqlite", marks=pytest.mark.slow) for n in NAMES[1:]),
        *(pytest.param(f"{n} postgresql", marks=pytest.mark.slow) for n in NAMES),
    ],
)
def opened(request, tmp_path_factory):
    name, kind = request.param.split()
    file = tmp_path_factory.mktemp("format") / "errorbar.db"
    file.write_bytes(lzma.decompress((FOLDER / f"{name}.db.xz").read_bytes()))
    url = f"sqlite:///{file}"
    if kind == "postgresql":
        url = copy_to_postgres(url, request.getfixturevalue("postgres").new_database())
    with Server(file.parent, api_keys=ADMIN_KEY, database_url=url) as server:
        yield Opened(server.api, **recorded(name))


def assert_holds(now, then, where):
    """All that was there still is. A later release may add fields."""
    if isinstance(then, dict):
        for key in then:
            assert_holds(now[key], then[key], f"{where} {key}")
    elif isinstance(then, list):
        for item, earlier in zip(now, then, strict=True):
            assert_holds(item, earlier, where)
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), where


def test_the_newest_file_has_every_kind_of_run():
    kinds = {item["kind"] for item in recorded(NAMES[-1])["answers"]["/v1/runs?limit=500"]["items"]}
    assert kinds == {kind.name for kind in all_kinds()}


def test_everything_reads_as_it_did(opened):
    created = opened.api.get(f"/v1/runs/{opened.queued}").json()["created_at"]
    for path, then in opened.answers.items():
        before_any_new_run = f"&created_before={created}" if path.startswith("/v1/runs?") else ""
        assert_holds(answer(opened.api.get(path + before_any_new_run).raise_for_status()), then, path)


def test_every_run_fits_todays_schemas_and_has_a_report(opened):
    for run in opened.runs():
        kind = kind_named(run["kind"])
        kind.request_type.model_validate(run["request"])
        kind.result_type.model_validate(run["result"])
        assert opened.api.get(f"/v1/runs/{run['id']}/report?format=markdown").status_code == 200


def test_stored_models_predict_as_they_did(opened):
    called = 0
    for run in opened.runs(project="models"):
        if opened.answers[f"/v1/models/{run['request']['model']}"]["format"] != "endpoint":
            again = opened.api.run("evaluations", run["request"])["result"]
            assert again["confusion"] == run["result"]["confusion"]
            called += 1
    assert called >= 4


def test_stored_runs_can_be_compared_again(opened):
    comparisons = [run for run in opened.runs(kind="comparison") if run["request"]["runs"]]
    assert len(comparisons) >= 3
    for run in comparisons:
        assert opened.api.run("comparisons", run["request"])["result"]["paired"] == run["result"]["paired"]


def test_a_run_that_was_still_queued_ends(opened):
    assert opened.api.ended(opened.queued)["result"]["metrics"]["roc_auc"]["value"] == 0.5


def test_a_key_for_the_default_project_finds_what_was_stored_there_or_without_a_project(opened):
    headers = bearer(opened.api.new_key("analyst", "default")["key"])
    for collection in "datasets", "models", "split-plans":
        path = f"/v1/{collection}?limit=500"
        then = [item["id"] for item in opened.answers[path]["items"] if item.get("project", "default") == "default"]
        now = opened.api.get(path, headers=headers).json()["items"]
        assert then
        assert [(item["id"], item["project"]) for item in now] == [(id_, "default") for id_ in then]
    assert opened.api.get("/v1/runs?project=models", headers=headers).json()["items"] == []


def test_an_aliass_history_ends_with_its_last_move(opened):
    (alias,) = opened.answers["/v1/projects/default/aliases"]["items"]
    (move,) = opened.api.get("/v1/projects/default/aliases/champion/history").json()["items"]
    assert move["run"] == alias["run"]
    assert abs(datetime.fromisoformat(move["time"]) - datetime.fromisoformat(alias["updated_at"])).total_seconds() < 1


def test_a_stored_key_still_reaches_its_project(opened):
    key = opened.key or opened.api.new_key("editor", "credit")["key"]  # the first format has no keys
    assert opened.api.get("/v1/projects", headers=bearer(key)).json()["items"] == [{"name": "credit"}]


def test_stored_runs_are_found_by_a_search_and_say_what_they_are_about(opened):
    def found(search):
        return {run["id"]: run for run in opened.api.get("/v1/runs", params={"search": search}).json()["items"]}

    named = next(run for run in opened.runs() if run["name"])
    assert named["id"] in found(named["name"][1:].upper())
    gate = next(run for run in opened.runs(kind="gate") if run["result"]["baseline_name"])
    run, baseline = gate["result"]["run_name"], gate["result"]["baseline_name"]
    assert found(baseline)[gate["id"]]["subject"] == f"{run} against {baseline}"
    for comparison in opened.runs(kind="comparison"):
        best = comparison["result"]["ranking"][0]["name"]
        assert comparison["id"] in found(best[-6:])


def test_stored_runs_list_their_rows_and_comparisons_lead_to_those_that_changed(opened):
    for run in (*opened.runs(kind="evaluation"), *opened.runs(kind="resampling")):
        if not run["request"].get("confusion"):
            path = f"/v1/runs/{run['id']}"
            stored = pl.read_csv(opened.api.get(f"{path}/predictions").content, infer_schema=False)["row"].cast(int)
            found = opened.api.get(f"{path}/rows").json()
            assert (found["total"], [item["row"] for item in found["items"]]) == (len(stored), sorted(stored)[:50])
    paired = [run for run in opened.runs(kind="comparison") if run["request"]["runs"] and run["result"]["paired"]]
    assert any("change=" in opened.api.get(f"/runs/{run['id']}").text for run in paired)


def test_stored_monitors_go_on_from_their_rows_and_evidence(opened):
    for then in opened.answers.get("/v1/monitors?limit=500", {"items": []})["items"]:
        path = f"/v1/monitors/{then['id']}"
        now = opened.api.post(f"{path}/advance?wait=300", json={"until": "2025-03-04"}).raise_for_status().json()
        last = opened.api.get(f"{path}/windows").json()["items"][-1]
        assert (now["counts"]["judged_windows"], last["status"]) == (then["counts"]["judged_windows"] + 1, "judged")
        assert now["alarms"][: len(then["alarms"])] == then["alarms"]
        assert_holds(last["preview"], opened.answers[f"{path}/windows"]["items"][-1]["preview"], path)
