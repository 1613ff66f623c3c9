"""Another system, on loopback."""

import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

from standardwebhooks import Webhook

from tests.app.harness import eventually


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict
    body: bytes
    at: float

    @property
    def id(self):
        return self.headers["webhook-id"]

    def verified(self, secret):
        return Webhook(secret).verify(self.body, self.headers)


class Receiver(ThreadingHTTPServer):
    """`answer` gets each call, and gives a status or (status, headers)."""

    request_queue_size = 64

    def __init__(self, answer=lambda call: 204, tls=None, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.answer, self.calls, self.closing = answer, [], Event()
        self.url = f"http{'s' * bool(tls)}://{host}:{self.server_port}/hook"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def wait_for(self, count):
        eventually(lambda: len(self.calls) >= count, 60)
        return self.calls[:count]

    def handle_error(self, request, client_address):
        """A caller may hang up."""

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Received(self.path, headers, body, time.monotonic())
        self.server.calls.append(call)
        answer = self.server.answer(call)
        status, sent = answer if isinstance(answer, tuple) else (answer, {})
        self.send_response(status)
        for name, value in (sent | {"content-length": "0"}).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
