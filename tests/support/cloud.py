"""Stand-ins for the clouds on loopback, and an environment in which the SDKs reach nothing else."""

import contextlib
import json
import os
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.parse import parse_qsl, unquote, urlsplit

from support.cli import SECRET, preflight

_FOREIGN = ("AWS_", "AZURE_", "ARM_", "OS_", "BOTO_", "MSI_", "IDENTITY_", "IMDS_", "CURL_CA_")


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


STALL = Reply(None)
TRICKLE = Reply(None, 201)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        url, service = urlsplit(self.path), self.server.service
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        query = dict(parse_qsl(url.query))
        reply = service.take(Request(self.command, unquote(url.path), query, self.headers, body))
        if reply is STALL or reply is TRICKLE:
            self._dawdle(service, trickle=reply is TRICKLE)
            return
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _dawdle(self, service, trickle):
        self.close_connection = True
        if trickle:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
        while not service.closed.wait(0.05):
            self.wfile.write(b" " * trickle)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = _serve

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        """A client that gave up has closed its connection."""


class Service:
    """A subclass gives `answer`, `error` and `environ`."""

    page_size = 2
    delay = 0

    def __init__(self, tls=None):
        self.requests = []
        self.most_at_once = 0
        self.closed = threading.Event()
        self._faults = []
        self._running = 0
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.service = self
        if tls is not None:
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def fail(self, where, reply, times=10**6):
        """`where` is how a path ends, or a test of the request. `reply` may be an HTTP status."""
        test = where if callable(where) else lambda request: request.path.endswith(where)
        self._faults.append([test, self.error(reply) if isinstance(reply, int) else reply, times])

    def take(self, request):
        with self._lock:
            self.requests.append(request)
            self._running += 1
            self.most_at_once = max(self.most_at_once, self._running)
            fault = next((f for f in self._faults if f[2] and f[0](request)), None)
            if fault:
                fault[2] -= 1
        time.sleep(self.delay)
        with self._lock:
            self._running -= 1
        return fault[1] if fault else self.answer(request)

    def page(self, items, token):
        """Items and the next token. Every other page is empty, which the APIs allow."""
        number = int(token or 0)
        start = number // 2 * self.page_size
        if number % 2:
            return [], str(number + 1)
        more = start + self.page_size < len(items)
        return items[start : start + self.page_size], str(number + 1) if more else None

    def count(self, ending):
        return sum(request.path.endswith(ending) for request in self.requests)

    def answer(self, request):
        return Reply({"message": SECRET}, 403)


@contextlib.contextmanager
def isolated(environ, home):
    """Only these credentials and endpoints exist. Any other address would go to a proxy of ours."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_FOREIGN) and not name.lower().endswith("_proxy")
    }
    with Service() as proxy:
        walls = {
            **dict.fromkeys(("http_proxy", "https_proxy"), proxy.url),
            "no_proxy": "127.0.0.1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(home / "aws-config"),
            "AWS_SHARED_CREDENTIALS_FILE": str(home / "aws-credentials"),
            "BOTO_CONFIG": str(home / "boto"),
            "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
            "OS_CLIENT_CONFIG_FILE": str(home / "clouds.yaml"),
            "OS_CLIENT_SECURE_FILE": str(home / "secure.yaml"),
        }
        for name in ("clouds.yaml", "secure.yaml"):
            (home / name).write_text("clouds: {}\n")
        with mock.patch.dict(os.environ, {**kept, **walls, **environ}, clear=True):
            yield
        assert not proxy.requests, "an SDK tried to leave loopback"


def live(platform, *args, cwd=None):
    return preflight("live", platform, "--retries=0", *args, "--format", "json", cwd=cwd)


def verdicts(run):
    return {cluster["id"]: cluster["verdict"] for cluster in run.report["clusters"]}


def reasons(run):
    return {cluster["id"]: cluster["reason"] for cluster in run.report["clusters"]}
