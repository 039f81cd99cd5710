"""The real Terraform and providers, planning with no network but a mock on loopback.

with offline_terraform(tmp_path) as terraform:
    terraform.add_providers(folder, "azurerm")
    plan = terraform.plan(folder)  # the path of its JSON
"""

import base64
import contextlib
import json
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.tools import TOOLS, require, require_on_path

PLUGINS = TOOLS / "main" / "plugins"
_ID = "00000000-0000-0000-0000-00000000000"
_PROVIDERS = {
    "aws": """
        region                      = "eu-west-1"
        access_key                  = "mock"
        secret_key                  = "mock"
        skip_credentials_validation = true
        skip_requesting_account_id  = true
        skip_metadata_api_check     = "true"
        endpoints {
          eks = "https://HOST"
          iam = "https://HOST"
          sts = "https://HOST"
        }""",
    "azurerm": f"""
        features {{}}
        subscription_id                 = "{_ID}1"
        tenant_id                       = "{_ID}2"
        client_id                       = "{_ID}3"
        client_secret                   = "mock"
        use_cli                         = false
        use_msi                         = false
        metadata_host                   = "HOST"
        resource_provider_registrations = "none"
    """,
    "google": """
        project      = "mock"
        access_token = "mock"
    """,
    "openstack": """
        auth_url    = "https://HOST/v3"
        user_name   = "mock"
        password    = "mock"
        tenant_name = "mock"
        domain_name = "Default"
    """,
    "kubernetes": 'host = "https://HOST"',
}


class Terraform:
    """`environ` may be changed; `host` is the mock's address."""

    def __init__(self, program, environ, host):
        self.program = program
        self.environ = environ
        self.host = host

    def add_providers(self, folder, *names):
        """Write mock_providers.tf, with dummy credentials and the mock's address."""
        blocks = (f'provider "{name}" {{\n{_PROVIDERS[name]}\n}}\n' for name in names)
        (folder / "mock_providers.tf").write_text("".join(blocks).replace("HOST", self.host))

    def run(self, folder, *args, stdin="", check=True):
        done = subprocess.run(
            [self.program, *map(str, args)],
            cwd=folder,
            env=self.environ,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def plan(self, folder, *args):
        """Plan the folder and return the path of the plan's JSON, which is written beside it."""
        saved = folder.parent / f"{folder.name}.tfplan"
        self.run(folder, "get")
        self.run(folder, "plan", "-refresh=false", f"-out={saved}", *args)
        shown = saved.with_suffix(".plan.json")
        shown.write_text(self.run(folder, "show", "-json", saved).stdout)
        return shown


@contextlib.contextmanager
def offline_terraform(scratch, program="terraform"):
    """Providers are used where they are installed, so `init`, which hashes each, is not needed."""
    path = require(program)
    home = scratch / "terraform-home"
    home.mkdir(exist_ok=True)
    (home / "terraformrc").write_text(_cli_configuration())
    certificate, key = _certificate(home)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with _serving(_Cloud, context) as host, _serving(_RefusingProxy) as proxy:
        environ = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TF_CLI_CONFIG_FILE": str(home / "terraformrc"),
            "TF_CLI_ARGS": "-no-color",
            "TF_INPUT": "0",
            "CHECKPOINT_DISABLE": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "SSL_CERT_FILE": str(certificate),
            # The google provider asks who it is; that request, and any other, ends here.
            "HTTPS_PROXY": f"http://{proxy}",
            "HTTP_PROXY": f"http://{proxy}",
        }
        yield Terraform(path, environ, host)


def _cli_configuration():
    overrides = "".join(
        f'    "{registry}/{"/".join(folder.parts[-4:-2])}" = {json.dumps(str(folder))}\n'
        for folder in sorted(PLUGINS.glob("*/*/*/*/*"))
        for registry in ("registry.terraform.io", "registry.opentofu.org")
    )
    mirror = f"  filesystem_mirror {{\n    path = {json.dumps(str(PLUGINS))}\n  }}\n"
    return f"provider_installation {{\n  dev_overrides {{\n{overrides}  }}\n{mirror}}}\n"


def _certificate(folder):
    openssl = require_on_path("openssl")
    certificate, key = folder / "mock.crt", folder / "mock.key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=mock"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([openssl, *request.split(), *names], check=True, capture_output=True)
    return certificate, key


@contextlib.contextmanager
def _serving(handler, context=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class _Quiet(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass


class _RefusingProxy(_Quiet):
    def do_CONNECT(self):
        self.send_error(403)

    do_GET = do_POST = do_PUT = do_CONNECT


class _Cloud(_Quiet):
    """The three requests that the azurerm provider makes before it plans."""

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length") or 0))
        path = self.path.partition("?")[0]
        if path == "/metadata/endpoints":
            self._answer(_azure_environment(f"https://127.0.0.1:{self.server.server_port}"))
        elif path.endswith("/oauth2/v2.0/token"):
            self._answer({"access_token": _token(), "token_type": "Bearer", "expires_in": 3600})
        elif path.endswith("/providers"):
            self._answer({"value": []})
        else:
            self.send_error(404)

    do_POST = do_GET

    def _answer(self, data):
        body = json.dumps(data).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def _azure_environment(url):
    return {
        "name": "Mock",
        "resourceManager": url,
        "microsoftGraphResourceId": url,
        "authentication": {
            "loginEndpoint": url,
            "audiences": [url],
            "tenant": "common",
            "identityProvider": "AAD",
        },
        "suffixes": {"storage": "storage.invalid", "keyVaultDns": "vault.invalid"},
    }


def _token():
    claims = {"oid": f"{_ID}4", "tid": f"{_ID}2", "appid": f"{_ID}3"}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims, {}))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)
