"""Large bodies and answers pass through the API whole, and do not stay in its memory."""

import io
import json
import socket
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import anyio
import polars as pl
import pytest
from fastapi.params import Form
from fastapi.routing import iter_route_contexts

from errorbar.api import responses
from errorbar.api.app import describe_app
from errorbar.api.forms import FormRoute
from errorbar.api.protocol import MOST_HEAD_BYTES
from errorbar.limits import MB
from tests.heavy_requests import CASES, MOST_API_BYTES, SMALL
from tests.peaks import watching


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.prepare.__name__)
def test_heavy_requests_leave_the_api_within_its_memory(start_server, case):
    server = start_server()
    send_one = case.prepare(server.api)
    with watching(server) as peaks:
        case.send(send_one)
    assert 0 < peaks.api < MOST_API_BYTES


def test_fastapi_parses_no_json_body_and_no_form_without_a_limit():
    reading = [route for route in iter_route_contexts(describe_app().routes) if getattr(route, "body_field", None)]
    assert reading
    for route in reading:
        assert isinstance(route.body_field.field_info, Form), f"{route.path} must take RawBody"
        assert isinstance(route.original_route, FormRoute), f"{route.path} must be a FormRoute"


@pytest.fixture(scope="module")
def long_names(api):
    """Return a run whose body, result and predictions are all too large for the API's memory, with its labels."""
    labels = ["=" + "a" * 400_000, "b" * 400_000] * 5
    return api.run("evaluations", {"labels": labels, "predictions": labels[::-1]}), labels


def test_a_large_body_and_a_large_result_arrive_whole(api, long_names):
    run, labels = long_names
    assert run["result"]["classes"] == labels[:2]
    response = api.get(f"/v1/runs/{run['id']}")
    assert response.json() == run
    assert int(response.headers["content-length"]) == len(response.content) > 2 * MB


@pytest.mark.parametrize(("format_", "read", "mark"), [("csv", pl.read_csv, "'"), ("parquet", pl.read_parquet, "")])
def test_large_predictions_are_streamed_with_every_row_once(api, long_names, format_, read, mark):
    run, labels = long_names
    response = api.get(f"/v1/runs/{run['id']}/predictions", params={"format": format_})
    assert response.headers["transfer-encoding"] == "chunked"
    table = read(io.BytesIO(response.content))
    assert table["row"].to_list() == list(range(10))
    assert table["label"].to_list() == [mark + labels[0], labels[1]] * 5


def test_abandoned_downloads_leave_room_for_the_next(api, long_names):
    path = f"/v1/runs/{long_names[0]['id']}/predictions"
    for _ in range(5):
        with api.stream("GET", path) as response:
            next(response.iter_raw())
    assert api.get(path).content.count(b"\n") == 11


def test_a_download_that_is_not_read_gives_up_its_stream(monkeypatch):
    monkeypatch.setattr(responses, "STALL_SECONDS", 0.01)
    events = []

    async def pieces():
        yield b"first"
        events.append("asked for more")

    @asynccontextmanager
    async def stream():
        yield pieces()
        events.append("closed")

    async def send(message):
        if message["type"] == "http.response.body":
            await anyio.sleep(5)

    anyio.run(responses.Download(stream(), {}, "text/csv"), {"type": "http"}, anyio.sleep_forever, send)
    assert events == ["closed"]


def test_a_refusal_does_not_repeat_a_long_key(api):
    response = api.post("/v1/evaluations", json=SMALL | {"scores": {"0": [1], "k" * 3 * MB: [1]}})
    assert response.status_code == 422
    assert len(response.content) < 20_000


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_may_be_encoded_as_powershell_does(api, encoding):
    path = f"/v1/runs/{api.run('evaluations', SMALL)['id']}"
    assert api.patch(path, content=json.dumps({"name": "é"}, ensure_ascii=False).encode(encoding)).json()["name"] == "é"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/datasets", {"files": {"file": b"a\n1\n"}, "data": dict.fromkeys("abcde", "x" * 900_000)}),
        ("/v1/models/upload", {"files": [("file", b"x")] * 20}),
        ("/compare", {"data": dict.fromkeys("abcde", "x" * 900_000)}),
    ],
)
def test_the_fields_of_a_form_are_limited_together(api, path, body):
    response = api.post(path, **body)
    assert response.status_code == 413
    assert "fields hold more than" in response.text


@pytest.mark.parametrize("part", ["params", "headers"])
def test_very_many_parameters_are_refused(api, part):
    response = api.get("/v1/runs", **{part: {f"x{number}": "1" for number in range(1001)}})
    assert response.status_code == 413
    assert "more than 1,000" in response.json()["detail"]


def test_headers_that_do_not_end_are_refused(server):
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=30) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nX-Long: ".ljust(MOST_HEAD_BYTES + 1, b"x"))
        assert connection.recv(1000).startswith(b"HTTP/1.1 400")
