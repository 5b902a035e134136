"""Monitors over time: the clock, kills, replicas, retention and deleting."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from errorbar.service.monitor_scheduler import SETTLE_SECONDS
from errorbar.store.sql import tables
from errorbar.store.sql.database import Database
from tests.monitors.streams import Stream, day
from tests.servers import Server, Worker, wait_until
from tests.services import Redis, installed
from tests.store.made import count


def test_the_clock_judges_what_is_due_and_then_finds_the_stream_silent(api):
    stream, now = Stream(api, advance="clock", window="1h"), datetime.now(UTC)
    stream.post("predictions", ids=[1, 2], times=[(now - timedelta(hours=3)).isoformat()] * 2, predictions=[0, 1])
    stream.post("labels", ids=[1, 2], labels=[0, 0])
    assert wait_until(lambda: stream.windows()[0]["metrics"])["accuracy"]["value"] == 0.5
    assert stream.get()["status"] == "silent"
    stream.post("predictions", ids=[3], times=[(now + timedelta(minutes=50)).isoformat()], predictions=[1])
    assert stream.post("advance", until=now.isoformat())["status"] == "ok"
    assert [each["status"] for each in stream.windows()] == ["judged", "open"]
    assert "lies in the future" in stream.refusal("advance", until=(now + timedelta(days=1)).isoformat())


def test_judging_goes_on_after_a_kill_and_starts_a_cancelled_or_deleted_run_again(start_server):
    idle = start_server(workers=0, small_workers=1, max_queued_runs=2)
    stream = Stream(idle.api)
    # With no slot for big runs, these wait.
    for number in range(3):
        stream.fill_with_errors(number, 100 * number, rows=20_001)
    assert stream.send("advance?wait=0.2", until=day(3)).status_code == 202
    first = wait_until(lambda: stream.windows(limit=1)[0]["run"])
    idle.api.post(f"/v1/runs/{first}/cancel").raise_for_status()
    second = wait_until(lambda: (run := stream.windows(limit=1)[0]["run"]) != first and run)
    idle.api.delete(f"/v1/runs/{second}").raise_for_status()
    wait_until(lambda: stream.windows(limit=1)[0]["run"] not in (None, second))
    # Half of the queue is left to other runs.
    assert len(idle.api.get("/v1/runs", params={"monitor": stream.id}).json()["items"]) == 1
    idle.kill()
    stream.api = start_server().api
    wait_until(lambda: stream.get()["counts"]["judged_windows"] == 3)
    rates = [each["metrics"]["error_rate"]["value"] for each in stream.windows()]
    assert rates == pytest.approx([0, 100 / 20_001, 200 / 20_001])


def test_labels_that_an_outage_held_back_are_still_in_time(start_server):
    first = start_server()
    stream = Stream(first.api, advance="clock", default_label=0)
    stream.post("predictions", ids=[1, 2], times=[day(0)] * 2, predictions=[1, 1])
    first.kill()
    stream.api = start_server().api
    time.sleep(2 * SETTLE_SECONDS)
    assert stream.post("labels", ids=[1, 2], labels=[1, 1])["late"] == 0
    assert wait_until(lambda: stream.windows()[0]["metrics"])["accuracy"]["value"] == 1


def test_rows_runs_and_waiting_labels_go_after_the_retention_and_the_figures_stay(start_server, database_url):
    api = start_server(database_url=database_url).api
    stream, other = Stream(api, retention="7d"), Stream(api)
    for number in range(3):
        stream.fill_with_errors(number, 5, features={"note": ["a"] * 200})
    stream.post("labels", ids=["never predicted"], labels=[1])
    other.fill_with_errors(0, 5)
    stream.advance(2)
    before = stream.windows()
    api.put("/v1/projects/default/aliases/kept", json={"run": before[1]["run"]}).raise_for_status()
    with closing(Database(database_url)) as database:
        with database.write() as connection:
            for column in (
                tables.monitor_windows.c.expires_at,
                tables.monitor_rows.c.time,
                tables.monitor_label_batches.c.time,
            ):
                connection.execute(update(column.table).values({column: column - 8 * 86_400}))
            connection.execute(update(tables.monitors).values(due_at=0))
        wait_until(lambda: count(database, tables.monitor_rows) == 400)
        assert stream.windows() == [before[0] | {"run": None}, *before[1:]]
        assert stream.get()["counts"]["waiting_labels"] == 0
        assert [each["id"] for each in api.get("/v1/runs").json()["items"]] == [before[1]["run"]]
        stream.advance(3)
        assert api.delete(stream.path).status_code == 204
        assert api.get(stream.path).status_code == api.delete(stream.path).status_code == 404
        assert stream.send("labels", ids=[1], labels=[1]).status_code == 404
        left = tables.monitors, tables.monitor_windows, tables.monitor_rows, tables.runs, tables.monitor_label_batches
        wait_until(lambda: [count(database, each) for each in left] == [1, 1, 200, 1, 1])
    assert [each["id"] for each in api.get("/v1/monitors").json()["items"]] == [other.id]


@pytest.mark.slow
def test_replicas_store_each_row_and_judge_each_window_once(api, postgres, tmp_path):
    errors, alone = [20, 18, 22, 35, 36, 34, 37, 35] * 2, Stream(api)
    for number, each in enumerate(errors):
        alone.fill_with_errors(number, each)
    expected = alone.advance(len(errors))
    with installed(Redis) as redis, ThreadPoolExecutor(4) as pool:
        settings = {"database_url": postgres.new_database(), "broker_url": redis.url, "workers": 1}
        with Server(tmp_path, **settings) as a, Server(tmp_path, **settings) as b, Worker(tmp_path, **settings):
            streams = [Stream(a.api), Stream(b.api)]
            streams[1].path = streams[0].path
            sent = [pool.submit(s.fill_with_errors, *each) for each in enumerate(errors) for s in streams]
            assert all(each.result() for each in sent)
            answers = list(pool.map(lambda stream: stream.advance(len(errors)), streams * 2))
            made = b.api.get("/v1/runs", params={"monitor": streams[0].id}).json()["items"]
            assert sorted(each["id"] for each in made) == sorted(each["run"] for each in streams[0].windows())
            assert not a.events("unexpected error") + b.events("unexpected error")
    assert expected["alarms"]
    for answer in answers:
        assert [answer[name] for name in ("alarms", "watched", "counts")] == [
            expected[name] for name in ("alarms", "watched", "counts")
        ]
