"""Azure Resource Manager and its token authority, after their references, over TLS."""

import datetime
import ipaddress
import ssl
from urllib.parse import parse_qsl

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.cli import SECRET
from support.cloud import Reply, Service

SUBSCRIPTION = "00000000-0000-0000-0000-000000000001"
OTHER = "00000000-0000-0000-0000-000000000002"
CILIUM = {"networkDataplane": "cilium", "networkPolicy": "cilium"}
_TYPE = "Microsoft.ContainerService/managedClusters"
_CODES = {401: "InvalidAuthenticationToken", 403: "AuthorizationFailed", 404: "ResourceNotFound"}


def cluster_id(name, group="prod", subscription=SUBSCRIPTION):
    return f"/subscriptions/{subscription}/resourceGroups/{group}/providers/{_TYPE}/{name}"


def _certificate(path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    loopback = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([loopback]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


class Azure(Service):
    def __init__(self, folder):
        self._pem = folder / "loopback.pem"
        super().__init__(_certificate(self._pem))
        self.clusters = {}

    @property
    def environ(self):
        return {
            "PREFLIGHT_AZURE_ENDPOINT": self.url,
            "AZURE_AUTHORITY_HOST": self.url,
            "REQUESTS_CA_BUNDLE": str(self._pem),
            # For this tenant MSAL never asks the public cloud about the authority.
            "AZURE_TENANT_ID": "adfs",
            "AZURE_CLIENT_ID": "testing",
            "AZURE_CLIENT_SECRET": SECRET,
            "AZURE_SUBSCRIPTION_ID": SUBSCRIPTION,
        }

    def add(self, name, network=(), group="prod", subscription=SUBSCRIPTION, pools=(), **more):
        profile = {
            "networkPlugin": "azure",
            "networkPluginMode": "overlay",
            "networkPolicy": "none",
        }
        cluster = {
            "id": cluster_id(name, group, subscription),
            "name": name,
            "type": _TYPE,
            "location": "westeurope",
            "sku": {"name": "Base", "tier": "Free"},
            "tags": {"token": SECRET},
            "properties": {
                "provisioningState": "Succeeded",
                "kubernetesVersion": "1.33",
                "currentKubernetesVersion": "1.33.5",
                "agentPoolProfiles": [{"name": "system", "osType": "Linux", "count": 3}, *pools],
                "networkProfile": {**profile, "networkDataplane": "azure", **dict(network)},
                "servicePrincipalProfile": {"clientId": "msi", "secret": SECRET},
                **more,
            },
        }
        self.clusters[cluster["id"].lower()] = cluster
        return cluster

    def error(self, status, code=None):
        error = {"code": code or _CODES.get(status, "Failure"), "message": SECRET}
        return Reply({"error": error}, status, {"Retry-After": "1"} if status == 429 else {})

    def answer(self, request):
        if request.path.startswith("/adfs/"):
            return self._authority(request)
        if request.headers["Authorization"] != f"Bearer {SECRET}":
            return self.error(401)
        path = request.path.lower()
        if path == "/subscriptions":
            return self._listed([{"subscriptionId": s} for s in (SUBSCRIPTION, OTHER)], request)
        if path.endswith("/kubernetesversions"):
            return Reply({"values": [{"version": "1.32"}, {"version": "1.31", "isDefault": True}]})
        if path.endswith("/managedclusters"):
            scope = path.partition("providers/")[0]
            found = [cluster for key, cluster in self.clusters.items() if key.startswith(scope)]
            if not found and "resourcegroups" in scope:
                return self.error(404, "ResourceGroupNotFound")
            return self._listed(found, request)
        return Reply(self.clusters[path]) if path in self.clusters else self.error(404)

    def _listed(self, items, request):
        page, token = self.page(items, request.query.get("skip"))
        link = f"{self.url}{request.path}?api-version={request.query['api-version']}&skip={token}"
        return Reply({"value": page, **({"nextLink": link} if token else {})})

    def _authority(self, request):
        base = f"{self.url}/adfs"
        if request.method == "GET":
            ends = {"authorization_endpoint": "authorize", "token_endpoint": "token"}
            return Reply({"issuer": base, **{k: f"{base}/oauth2/{v}" for k, v in ends.items()}})
        if dict(parse_qsl(request.body.decode()))["client_secret"] != SECRET:
            return Reply({"error": "invalid_client", "error_description": SECRET}, 401)
        return Reply({"access_token": SECRET, "token_type": "Bearer", "expires_in": 3600})
