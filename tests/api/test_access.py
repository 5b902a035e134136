import re

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from prometheus_client.parser import text_string_to_metric_families

from errorbar.api.app import describe_app
from tests.servers import Api, Server, bearer, command, wait_until

KEY, OTHER_KEY, READER = "first-secret-key", "second-secret-key", "reading-secret-key"
BODY = {"labels": ["private-label", "b"], "predictions": ["private-label", "b"]}
NEED_NO_KEY = {"/docs", "/openapi.json", "/healthz", "/readyz", "/sign-in", "/sign-out"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    settings = {"api_keys": f"{KEY}, {OTHER_KEY}", "read_only_api_keys": READER}
    with Server(tmp_path_factory.mktemp("guarded"), **settings, max_body_bytes=2000, max_file_bytes=5000) as server:
        yield server


@pytest.fixture
def stranger(guarded):
    with Api(guarded.url) as client:
        yield client


def every_operation():
    return [
        (method, re.sub(r"\{.*?\}", "x", route.path))
        for route in iter_route_contexts(describe_app().routes)
        for method in route.methods or ()
    ]


def test_every_route_needs_a_key_but_for_a_short_list(stranger):
    operations = every_operation()
    assert ("POST", "/v1/evaluations") in operations
    for headers in {}, bearer("wrong"), bearer(KEY[:-1]), {"Authorization": f"Basic {KEY}"}:
        open_to_all = {
            path for method, path in operations if stranger.request(method, path, headers=headers).status_code != 401
        }
        assert {path for path in open_to_all if not path.startswith("/static/")} == NEED_NO_KEY
    assert stranger.get("/v1/runs").headers["WWW-Authenticate"] == "Bearer"
    assert stranger.get("/v1/runs", headers=bearer(OTHER_KEY)).status_code == 200


def test_a_read_only_key_reads_and_changes_nothing(stranger):
    for method, path in every_operation():
        if path not in NEED_NO_KEY:
            refused = stranger.request(method, path, headers=bearer(READER)).status_code == 403
            assert refused == (method not in ("GET", "HEAD") or path.endswith("/keys")), (method, path)


def test_a_session_cannot_be_used_from_another_site(stranger):
    stranger.post("/sign-in", data={"key": KEY})
    assert stranger.get("/v1/runs").status_code == 200
    assert stranger.post("/v1/evaluations", json=BODY, headers={"Origin": "https://other.example"}).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Origin": "https://other.example", **bearer("anything")},
    ],
)
def test_without_keys_a_page_on_another_site_cannot_drive_the_service(api, server, headers):
    assert api.post("/v1/evaluations", json=BODY, headers=headers).status_code == 403
    assert api.post("/v1/evaluations", json=BODY, headers={"Origin": server.url}).status_code == 201


@pytest.mark.slow
def test_without_keys_it_will_not_listen_beyond_loopback(tmp_path):
    refused = command("serve", "--host", "0.0.0.0", database_url=f"sqlite:///{tmp_path}/x.db")
    assert refused.returncode == 2
    assert "ERRORBAR_API_KEYS" in refused.stderr


@pytest.mark.slow
def test_a_bad_setting_is_named():
    refused = command("serve", workers="many")
    assert refused.returncode == 2
    assert "ERRORBAR_WORKERS" in refused.stderr


def test_a_body_past_the_limit_is_refused_whether_or_not_it_declares_its_size(guarded):
    for request, setting in [
        ({"url": "/v1/evaluations", "content": b" " * 2001}, "BODY"),
        ({"url": "/v1/evaluations", "content": iter([b" " * 1500] * 2)}, "BODY"),
        ({"url": "/v1/evaluations", "files": {"file": b" " * 2001}}, "BODY"),
        ({"url": "/v1/datasets", "files": {"file": ("a.csv", b"1\n" * 50_000)}}, "FILE"),
    ]:
        response = httpx.post(guarded.url + request.pop("url"), headers=bearer(KEY), trust_env=False, **request)
        assert response.status_code == 413
        assert f"ERRORBAR_MAX_{setting}_BYTES" in response.json()["detail"]


def test_logs_and_metrics_tell_of_a_run_without_its_rows_or_the_key(guarded):
    run_id = guarded.api.post("/v1/evaluations", json=BODY, headers={"X-Request-ID": "trace-1"}).json()["id"]
    (event,) = wait_until(lambda: [event for event in guarded.events("request") if event["request_id"] == "trace-1"])
    assert (event["run_id"], event["route"], event["status"]) == (run_id, "/v1/evaluations", 201)
    wait_until(lambda: guarded.events("task ended"))
    assert "secret-key" not in guarded.log
    assert "private-label" not in guarded.log

    samples = [s for family in text_string_to_metric_families(guarded.api.get("/metrics").text) for s in family.samples]

    def value(name, **labels):
        return sum(s.value for s in samples if s.name == name and s.labels.items() >= labels.items())

    assert value("errorbar_request_seconds_count", route="/v1/evaluations", status="201") == 1
    assert value("errorbar_task_seconds_count", outcome="done") == 1
    assert sum(s.name == "errorbar_queue_depth" for s in samples) == 4
