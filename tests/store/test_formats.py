"""What an earlier release stored opens whole. The files in `formats/` are never rewritten."""

import json
import lzma
from dataclasses import dataclass

import pytest

from errorbar.runs.catalogue import all_kinds, kind_named
from tests.servers import Api, Server
from tests.store.snapshot import FOLDER, answer

NAMES = sorted(path.name.removesuffix(".db.xz") for path in FOLDER.glob("*.db.xz"))


def recorded(name):
    return json.loads(lzma.decompress((FOLDER / f"{name}.json.xz").read_bytes()))


@dataclass
class Opened:
    api: Api
    answers: dict
    queued: str

    def runs(self, **wanted):
        found = [self.answers[f"/v1/runs/{item['id']}"] for item in self.answers["/v1/runs?limit=500"]["items"]]
        return [run for run in found if run.items() >= {"status": "succeeded", **wanted}.items()]


@pytest.fixture(scope="module", params=NAMES)
def opened(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("format")
    (folder / "errorbar.db").write_bytes(lzma.decompress((FOLDER / f"{request.param}.db.xz").read_bytes()))
    with Server(folder) as server:
        yield Opened(server.api, **recorded(request.param))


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
