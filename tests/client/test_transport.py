import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from errorbar.client import ApiError, Client, ClientError, Unreachable, transport
from tests.servers import EXAMPLES


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The client's pauses, recorded in place of being slept."""

    class Clock(list):
        sleep = list.append

    clock = Clock()
    monkeypatch.setattr(transport, "time", clock)
    return clock


@pytest.fixture
def flaky(api):
    """A client behind a proxy that spoils its first requests in the ways given, and what that proxy was sent."""
    faults, seen = [], []

    class Proxy(BaseHTTPRequestHandler):
        def relay(self):
            seen.append(self.headers)
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            fault = faults.pop(0) if faults else None
            status, content = fault, b"<html>Gateway</html>"
            if not isinstance(fault, int):
                passed = {
                    name: self.headers[name] for name in ("content-type", "idempotency-key") if self.headers[name]
                }
                answer = api.request(self.command, self.path, content=body, headers=passed)
                status, content = answer.status_code, answer.content
            if fault != "lose the answer":
                self.send_response(status)
                self.send_header("Retry-After", "7" if status == 429 else "")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = do_DELETE = relay

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        with Client(f"http://127.0.0.1:{proxy.server_port}", api_key=" sesame\n", retries=3) as client:
            yield client, faults, seen
        proxy.shutdown()


def test_a_lost_answer_is_asked_for_again_and_makes_no_second_run(flaky):
    client, faults, seen = flaky
    faults += ["lose the answer", 503]
    run = client.evaluate([0, 1], predictions=[0, 1], project="retried")
    assert [summary.id for summary in client.runs(project="retried")] == [run.id]
    assert {headers["authorization"] for headers in seen} == {"Bearer sesame"}


def test_an_upload_is_sent_whole_again_after_the_pause_that_the_server_asks_for(flaky, pauses):
    client, faults, _ = flaky
    faults += [429]
    assert client.upload(EXAMPLES / "iris.csv").rows == 150
    assert pauses == [7]


def test_retries_back_off_and_end(flaky, pauses):
    client, faults, _ = flaky
    faults += [502] * 9
    with pytest.raises(ApiError, match="502 Bad Gateway, and not as errorbar does"):
        client.get("any")
    assert len(pauses) == 3
    assert pauses == sorted(pauses)


def test_a_post_without_a_key_is_not_repeated_once_it_may_have_acted(flaky):
    client, faults, seen = flaky
    faults += ["lose the answer"]
    with pytest.raises(Unreachable):
        client.request("POST", "/v1/evaluations", json={"labels": [0, 1], "predictions": [0, 1]})
    assert len(seen) == 1


def test_a_page_that_is_not_the_api_is_reported(flaky):
    client, faults, _ = flaky
    faults += [200]
    with pytest.raises(ApiError, match="Check the URL"):
        client.get("any")


def test_a_server_that_is_down_is_named_without_its_password():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with (
            Client(f"http://me:secret@{address}") as client,
            pytest.raises(Unreachable, match=f"^http://{address} did"),
        ):
            client.get("any")


@pytest.mark.parametrize("url", [None, "localhost:8000", "http://"])
def test_a_missing_or_partial_url_names_the_setting(monkeypatch, url):
    monkeypatch.delenv("ERRORBAR_URL", raising=False)
    with pytest.raises(ClientError, match="ERRORBAR_URL"):
        Client(url)


def test_a_broken_key_is_not_quoted(server):
    with pytest.raises(ClientError, match="ERRORBAR_API_KEY") as refusal:
        Client(server.url, api_key="top\nsecret")
    assert "secret" not in str(refusal.value)
