"""What a replica keeps of the runs whose rows were read: who may have it, when it goes, and how much there is."""

import os
from pathlib import Path

import anyio
import numpy as np
import polars as pl
import pytest

from errorbar.runs.finished.rows.index import ColumnCells
from errorbar.service.row_cache import RowCache
from tests.heavy_requests import parquet
from tests.servers import wait_until

BODY = {"labels": [0, 1, 1, 0], "scores": [0.2, 0.9, 0.4, 0.6], "ids": ["a", "b", "c", "d"]}


def held_by(pid):
    """The files of rows that a process has open."""
    targets = (os.path.realpath(each) for each in Path(f"/proc/{pid}/fd").iterdir())
    return {target for target in targets if "errorbar-rows-" in target}


def test_rows_that_one_key_has_read_stay_closed_to_the_keys_of_other_projects(keyed_server, holder):
    own, other = (keyed_server.api.run("evaluations", BODY | {"project": each})["id"] for each in ("rows-a", "rows-b"))
    both, one = holder("analyst", "rows-a", "rows-b"), holder("analyst", "rows-a")
    paths = f"/v1/runs/{other}/rows", f"/v1/runs/{own}/rows?against={other}"
    assert [both.get(path).json()["total"] for path in paths] == [4, 4]
    refused = [one.get(path) for path in paths]
    assert [each.status_code for each in refused] == [404, 422]
    assert all("There is no run" in each.text for each in refused)


def test_a_second_replica_goes_on_from_a_cursor_and_both_let_go_of_deleted_runs(start_server):
    first, second = (start_server(workers=1, small_workers=1) for _ in range(2))
    scores = np.random.default_rng(0).random(300_000).round(5)  # several blocks, with ties, read in a child process
    dataset = first.api.upload(parquet(pl.DataFrame({"y": np.arange(len(scores)) % 2, "p": scores})))
    body = {"dataset": dataset, "labels": "y", "scores": "p", "intervals": {"method": "none"}}
    run, rival = (first.api.run("evaluations", body)["id"] for _ in range(2))
    query, rows = {"label": 0, "score_below": 0.002, "sort": "-loss", "limit": 200}, []
    for server in (first, second):
        found = server.api.get(f"/v1/runs/{run}/rows", params=query).json()
        rows, query["cursor"] = rows + [item["row"] for item in found["items"]], found["next_cursor"]
    passing = [row for row in np.flatnonzero(scores < 0.002).tolist() if row % 2 == 0]
    assert (rows, query["cursor"]) == (sorted(passing, key=lambda row: -scores[row]), None)
    found = second.api.get(f"/v1/runs/{run}/rows", params={"against": rival, "label": 0, "score_below": 0.002}).json()
    assert (found["total"], [item["row"] for item in found["items"]]) == (len(passing), passing[:50])

    def held():
        return [len(held_by(server.process.pid)) for server in (first, second)]

    assert held() == [1, 2]
    assert all(name.endswith("(deleted)") for name in held_by(second.process.pid))
    first.api.delete(f"/v1/runs/{rival}").raise_for_status()
    wait_until(lambda: held() == [1, 1], 20)
    first.api.delete(f"/v1/runs/{run}").raise_for_status()
    assert second.api.get(f"/v1/runs/{run}/rows").status_code == 404
    wait_until(lambda: held() == [0, 0], 20)


@pytest.mark.parametrize("bound", [{"most_bytes": 250}, {"most_files": 2}])
def test_the_files_used_longest_ago_make_room(bound):
    cache, written = RowCache(**bound), []

    async def write(path, parts):
        await anyio.sleep(0.01)
        path.write_bytes(bytes(100))
        written.append(parts[0].column)
        return {part: {} for part in parts}

    async def read():
        for name in "abacab":
            async with anyio.create_task_group() as together:
                for _ in range(3):
                    together.start_soon(cache.parts, "run", [ColumnCells(name)], write)

    before = held_by(os.getpid())
    anyio.run(read)
    assert "".join(written) == "abcb"
    assert len(held_by(os.getpid()) - before) == 2
