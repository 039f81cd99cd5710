"""A real kube-apiserver beside etcd, both on loopback."""

import contextlib
import json
import secrets
import socket
import ssl
import subprocess
import time
from dataclasses import dataclass
from http.client import HTTPException, HTTPSConnection
from pathlib import Path

from support.tools import require

START_SECONDS = 180


@dataclass
class Reply:
    status: int
    body: dict
    warnings: list


@dataclass
class ApiServer:
    port: int
    token: str
    certificate: Path
    _connection: HTTPSConnection | None = None

    @property
    def url(self):
        return f"https://127.0.0.1:{self.port}"

    def request(self, method, path, body=None, content_type="application/json"):
        """`body` is JSON data, or text of the given content type."""
        if self._connection is None:
            context = ssl.create_default_context(cafile=self.certificate)
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            self._connection = HTTPSConnection("127.0.0.1", self.port, context=context, timeout=60)
        data = body if body is None or isinstance(body, str) else json.dumps(body)
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        try:
            self._connection.request(method, path, data and data.encode(), headers)
            response = self._connection.getresponse()
            raw = response.read()
        except (OSError, HTTPException):
            self.close()
            raise
        parsed = json.loads(raw) if raw.startswith(b"{") else {"text": raw.decode()}
        return Reply(response.status, parsed, response.headers.get_all("Warning") or [])

    def create(self, document, dry_run=False):
        """POST an object to the collection that discovery gives for its kind."""
        version = document["apiVersion"]
        base = f"/apis/{version}" if "/" in version else f"/api/{version}"
        listing = self.request("GET", base)
        for resource in listing.body.get("resources", []):
            if resource["kind"] == document["kind"] and "/" not in resource["name"]:
                if resource["namespaced"]:
                    base += "/namespaces/" + document["metadata"].get("namespace", "default")
                query = "?dryRun=All" if dry_run else ""
                return self.request("POST", f"{base}/{resource['name']}{query}", document)
        return Reply(404, {"message": f"{version} {document['kind']} is not served"}, [])

    def close(self):
        if self._connection is not None:
            self._connection.close()
            self._connection = None


@contextlib.contextmanager
def api_server(version, folder, *flags):
    """Run Kubernetes `version` ("1.21") with further flags; its files go in `folder`."""
    program = require("kube-apiserver", f"kubernetes-{version}")
    etcd = require("etcd")
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    client, peer, port = _free_ports(3)
    store, peers = (f"http://127.0.0.1:{number}" for number in (client, peer))
    server = ApiServer(port, secrets.token_hex(16), folder / "certs" / "apiserver.crt")
    (folder / "tokens.csv").write_text(f"{server.token},tester,1,system:masters\n")
    key = folder / "accounts.key"
    key.write_bytes(_signing_key())
    etcd_command = [
        etcd,
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls={store}",
        f"--advertise-client-urls={store}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
        "--unsafe-no-fsync",
    ]
    command = [
        program,
        f"--etcd-servers={store}",
        f"--cert-dir={folder / 'certs'}",
        f"--secure-port={port}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.0.0.0/24",
        f"--token-auth-file={folder / 'tokens.csv'}",
        f"--service-account-key-file={key}",
        *_version_flags(version, key),
        *flags,
    ]
    log = folder / "apiserver.log"
    with _running(etcd_command, folder / "etcd.log"), _running(command, log) as process:
        _wait(server, process, log)
        with contextlib.closing(server):
            yield server


def _version_flags(version, key):
    if int(version.split(".")[1]) < 20:
        return ["--insecure-port=0"]
    return [f"--service-account-signing-key-file={key}", "--service-account-issuer=https://test"]


def _signing_key():
    # The Azure and OpenStack SDKs of the test extra bring this library.
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import rsa

    return rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


@contextlib.contextmanager
def _running(command, log):
    with log.open("wb") as stream:
        process = subprocess.Popen(command, stdout=stream, stderr=subprocess.STDOUT)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def _wait(server, process, log):
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError, HTTPException):
            paths = ("/healthz", "/api/v1/namespaces/kube-system", "/api/v1/namespaces/default")
            if all(server.request("GET", path).status == 200 for path in paths):
                return
        time.sleep(0.3)
    raise RuntimeError(f"kube-apiserver did not start:\n{log.read_text()[-2000:]}")
