"""A server on loopback that answers as a test tells it to, in place of a model server or a tracking server."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    method: str
    path: str
    headers: dict
    body: bytes
    at: float = field(default_factory=time.monotonic)

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    body: object = b""
    """Bytes, an iterator of bytes, or anything else as JSON."""
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = object()
DRIP = object()
"""This answer sends its headers a byte at a time and never ends them, so no time-out between bytes is met."""


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        call = Call(self.command, self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.calls.append(call)
        answer = self.server.routes.get((call.method, call.path.partition("?")[0]), lambda _: Reply(status=404))(call)
        if answer is HANG_UP:
            return
        if answer is DRIP:
            self._drip()
            return
        reply = answer if isinstance(answer, Reply) else Reply(answer)
        content = reply.body
        if not hasattr(content, "__next__"):
            content = [content if isinstance(content, bytes) else json.dumps(content).encode()]
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in content:
                self.wfile.write(chunk)

    def _drip(self):
        with suppress(ConnectionError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Padding: ")
            while not self.server.closed.wait(0.1):
                self.wfile.write(b"x")

    do_GET = do_POST = _serve

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.routes, self.calls = {}, []
        self.closed = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def on(self, path, answer, method="POST"):
        """Answer `path` with `answer(call)` from now on, and give its URL."""
        self.routes[method, path] = answer
        return self.origin + path

    def posts(self, path=""):
        return [call for call in self.calls if call.method == "POST" and call.path.startswith(path)]

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()
