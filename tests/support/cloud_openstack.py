"""Keystone and Magnum, after their references."""

import json
import uuid

from support.cli import SECRET
from support.cloud import Reply, Service


def uuid_of(name):
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, name))


class OpenStack(Service):
    def __init__(self):
        super().__init__()
        self.clusters = []
        self.templates = {}
        self.offers_magnum = True

    @property
    def auth(self):
        return {
            "auth_url": f"{self.url}/v3",
            "username": "testing",
            "password": SECRET,
            "project_id": "testing",
            "user_domain_id": "default",
        }

    @property
    def environ(self):
        return {f"OS_{key.upper()}": value for key, value in self.auth.items()}

    def add_template(self, name, network_driver, **more):
        template = {
            "uuid": uuid_of(name),
            "name": name,
            "coe": "kubernetes",
            "network_driver": network_driver,
            "cluster_distro": "ubuntu",
            "image_id": "ubuntu-2404-kube",
            "external_network_id": "public",
            "flavor_id": "m1.large",
            "labels": {"kube_tag": "v1.33.2", "registry_password": SECRET},
            "http_proxy": SECRET,
            **more,
        }
        self.templates |= {name: template, template["uuid"]: template}
        return template["uuid"]

    def add(self, name, template, **more):
        """Gives the id that the report has for it."""
        cluster = {
            "uuid": uuid_of(f"{name}{len(self.clusters)}"),
            "name": name,
            "cluster_template_id": uuid_of(template),
            "status": "CREATE_COMPLETE",
            "labels": {},
            **more,
        }
        self.clusters.append(cluster)
        return f"{name}/{cluster['uuid']}"

    def error(self, status):
        return Reply({"errors": [{"detail": SECRET}]}, status, {"Retry-After": "0"})

    def answer(self, request):
        match request.path.strip("/").split("/"):
            case ["v3"]:
                return Reply({"version": self._version("v3.14", "v3")})
            case ["v3", "auth", "tokens"]:
                return self._token(json.loads(request.body))
            case [""] | ["v1"]:
                return Reply({"versions": [self._version("v1", "v1")]})
            case _ if request.headers["X-Auth-Token"] != SECRET:
                return self.error(401)
            case ["v1", "clusters"]:
                return self._clusters(request.query.get("marker"))
            case ["v1", "clustertemplates", name] if name in self.templates:
                return Reply(self.templates[name])
        return self.error(404)

    def _version(self, name, path):
        links = [{"rel": "self", "href": f"{self.url}/{path}/"}]
        return {"id": name, "status": "CURRENT", "links": links}

    def _token(self, body):
        if body["auth"]["identity"]["password"]["user"]["password"] != SECRET:
            return self.error(401)
        endpoint = {"interface": "public", "region": "one", "url": f"{self.url}/v1"}
        catalog = [{"type": "container-infra", "name": "magnum", "endpoints": [endpoint]}]
        token = {
            "expires_at": "2999-01-01T00:00:00Z",
            "methods": ["password"],
            "project": {"id": "testing"},
            "user": {"id": "testing"},
            "catalog": catalog if self.offers_magnum else [],
        }
        return Reply({"token": token}, 201, {"X-Subject-Token": SECRET})

    def _clusters(self, marker):
        """A full page always has a next link, so the last page may be empty."""
        start = [c["uuid"] for c in self.clusters].index(marker) + 1 if marker else 0
        page = self.clusters[start : start + self.page_size]
        if len(page) < self.page_size:
            return Reply({"clusters": page})
        link = f"{self.url}/behind-a-proxy/clusters?limit={len(page)}&marker={page[-1]['uuid']}"
        return Reply({"clusters": page, "next": link})
