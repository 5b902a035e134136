"""What happens to accepted runs when the embedded service's processes die or run out of something."""

import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from errorbar.limits import MB
from errorbar.store.sql import tables
from errorbar.store.sql.database import Database
from tests.servers import Server, wait_until
from tests.store.made import count
from tests.workers.jobs import (
    ENDLESS,
    SEVERAL_TASKS,
    SMALL,
    big_children,
    evaluation,
    is_alive,
    is_bootstrapping,
    kill_all,
    under_way,
)


def test_a_run_survives_the_death_of_a_child_of_the_api_and_of_everything(start_server, undisturbed):
    server = start_server(workers=1, lease_seconds=1.5)
    run_id = server.api.start("evaluations", SEVERAL_TASKS)
    under_way(server.api, run_id, done=1)
    kill_all(big_children(server))
    wait_until(lambda: "crashed" in [event["outcome"] for event in server.events("task ended")])
    under_way(server.api, run_id)

    orphans = server.children()
    server.process.kill()
    wait_until(lambda: not any(map(is_alive, orphans)), 30, "the children's exit")

    server = start_server(workers=1, lease_seconds=1.5)
    wait_until(lambda: big_children(server))
    under_way(server.api, run_id)
    server.kill()

    server = start_server(workers=2, lease_seconds=1.5)
    run = server.api.ended(run_id)
    assert run["result"] == undisturbed
    assert run["progress"]["done"] == run["progress"]["total"]
    assert server.events("lease expired")


def test_sigterm_answers_those_who_wait_and_hands_the_work_back(start_server, undisturbed):
    server = start_server(workers=1, lease_seconds=600, drain_seconds=0)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(server.api.post, "/v1/evaluations?wait=300", json=SEVERAL_TASKS)
        children = wait_until(lambda: big_children(server))
        server.terminate()
        answer = waiting.result()
    assert answer.status_code == 202
    assert not any(map(is_alive, children))
    assert "handed_back" in [event["outcome"] for event in server.events("task ended")]
    # With a lease of ten minutes, only a task that was handed back can end in time.
    assert start_server(lease_seconds=600).api.ended(answer.json()["id"])["result"] == undisturbed


@pytest.mark.slow
class TestWithOneSlot:
    @pytest.fixture(scope="class")
    @staticmethod
    def lone(tmp_path_factory):
        with Server(tmp_path_factory.mktemp("lone"), workers=1, max_queued_runs=2) as server:
            yield server

    @pytest.mark.parametrize(("method", "path"), [("POST", "/cancel"), ("DELETE", "")])
    def test_cancel_and_delete_stop_the_cpu(self, lone, method, path):
        run_id = lone.api.start("evaluations", ENDLESS)
        under_way(lone.api, run_id)
        (child,) = wait_until(lambda: big_children(lone))
        assert lone.api.run("evaluations", SMALL)["result"]["n"] == 200
        lone.api.request(method, f"/v1/runs/{run_id}{path}").raise_for_status()
        wait_until(lambda: not is_alive(child), 10, "the child's death")
        after = lone.api.get(f"/v1/runs/{run_id}")
        assert after.json()["status"] == ("cancelled" if method == "POST" else 404)

    def test_a_task_that_always_crashes_fails_alone_with_the_cause(self, lone):
        run_id = lone.api.start("evaluations", ENDLESS)

        def has_ended():
            kill_all(filter(is_bootstrapping, big_children(lone)))
            return lone.api.get(f"/v1/runs/{run_id}").json()["error"]

        error = wait_until(has_ended)
        assert error["code"] == "crashed"
        assert "3 times" in error["message"]
        assert lone.api.run("evaluations", SMALL)["result"]["n"] == 200

    def test_deaths_of_a_child_that_is_still_starting_are_not_blamed_on_its_task(self, lone, undisturbed):
        run_id = lone.api.start("evaluations", SEVERAL_TASKS)
        for _ in range(4):
            (child,) = wait_until(lambda: big_children(lone))
            child.kill()
            wait_until(lambda child=child: not is_alive(child))
        assert lone.api.ended(run_id)["result"] == undisturbed

    def test_a_full_queue_says_when_to_come_back(self, lone):
        key = {"Idempotency-Key": "first"}
        first, second = lone.api.start("evaluations", ENDLESS, headers=key), lone.api.start("evaluations", ENDLESS)
        refused = lone.api.post("/v1/evaluations", json=SMALL)
        assert refused.status_code == 429
        assert int(refused.headers["Retry-After"]) > 0
        assert "ERRORBAR_MAX_QUEUED_RUNS" in refused.json()["detail"]
        assert lone.api.start("evaluations", ENDLESS, headers=key) == first
        for run_id in first, second:
            lone.api.post(f"/v1/runs/{run_id}/cancel").raise_for_status()
        assert lone.api.post("/v1/evaluations", json=SMALL).status_code == 201

    def test_a_client_that_drops_in_mid_upload_leaves_nothing(self, lone):
        database = Database(lone.settings["database_url"])
        chunks = count(database, tables.blob_chunks)
        url = httpx.URL(lone.url)
        with socket.create_connection((url.host, url.port)) as client:
            client.sendall(
                b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n"
                b"Content-Type: multipart/form-data; boundary=b\r\n\r\n"
                b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n' + b"1,2\n" * MB
            )
        wait_until(lambda: [event for event in lone.events("request") if event["route"] == "/v1/datasets"])
        assert lone.api.get("/v1/datasets").json()["items"] == []
        assert count(database, tables.blob_chunks) == chunks
        assert lone.events("unexpected error") == []
        database.close()


@pytest.mark.parametrize(
    ("setting", "value", "code"),
    [("run_timeout_seconds", 1, "timed_out"), ("worker_memory_bytes", 20 * MB, "out_of_memory")],
)
def test_a_run_past_its_time_or_memory_fails_and_names_the_setting(start_server, setting, value, code):
    server = start_server(workers=1, **{setting: value})
    few_rows_and_much_work = evaluation(5_000, 100_000)  # a larger body would meet the limit while it is checked
    error = server.api.ended(server.api.start("evaluations", few_rows_and_much_work))["error"]
    assert error["code"] == code
    assert f"ERRORBAR_{setting.upper()}" in error["message"]
    wait_until(lambda: not big_children(server), 10)
    assert server.api.get("/readyz").status_code == 200


@pytest.mark.parametrize(
    ("setting", "value", "code"),
    [("run_timeout_seconds", 0.01, "timed_out"), ("worker_memory_bytes", 20 * MB, "out_of_memory")],
)
def test_a_request_too_heavy_to_check_is_refused_and_leaves_no_run(start_server, setting, value, code):
    server = start_server(workers=1, **{setting: value})
    response = server.api.post("/v1/evaluations", json=ENDLESS)
    assert (response.status_code, response.json()["code"]) == (413, code)
    assert f"ERRORBAR_{setting.upper()}" in response.json()["detail"]
    assert server.api.get("/v1/runs").json()["items"] == []
