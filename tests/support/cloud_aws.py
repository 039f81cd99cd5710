"""The EKS API, after its reference, for what moto lacks: add-ons, Auto Mode and failures."""

import re
from collections import defaultdict

from support.cli import SECRET
from support.cloud import Reply, Service

ON = '{"enableNetworkPolicy": "true"}'
CREDENTIALS = {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": SECRET}
_CODES = {
    401: "UnrecognizedClientException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    429: "TooManyRequestsException",
}


def region_of(request):
    return re.search(r"Credential=[^/]*/\d+/([^/]+)/", request.headers["Authorization"])[1]


class Eks(Service):
    def __init__(self):
        super().__init__()
        self.regions = defaultdict(dict)

    @property
    def environ(self):
        return {**CREDENTIALS, "AWS_ENDPOINT_URL": self.url, "AWS_REGION": "eu-west-1"}

    def add(self, name, values=None, region="eu-west-1", addon=(), groups=None, fargate=(), **more):
        """`values` are the vpc-cni add-on's; with None there is no add-on."""
        cluster = {
            "name": name,
            "arn": f"arn:aws:eks:{region}:111122223333:cluster/{name}",
            "version": "1.33",
            "status": "ACTIVE",
            "kubernetesNetworkConfig": {"ipFamily": "ipv4", "serviceIpv4Cidr": "172.20.0.0/16"},
            "certificateAuthority": {"data": SECRET},
            "tags": {"token": SECRET},
            **more,
        }
        vpc_cni = {"addonName": "vpc-cni", "addonVersion": "v1.20.4-eksbuild.1", "status": "ACTIVE"}
        vpc_cni |= {**({"configurationValues": values} if values else {}), **dict(addon)}
        groups = {"main": "AL2023_x86_64_STANDARD"} if groups is None else groups
        self.regions[region][name] = {
            "cluster": cluster,
            "addons": {} if values is None else {"vpc-cni": vpc_cni},
            "node-groups": {n: {"nodegroupName": n, "amiType": ami} for n, ami in groups.items()},
            "fargate-profiles": {
                n: {"fargateProfileName": n, "selectors": [{"namespace": n}]} for n in fargate
            },
        }

    def error(self, status):
        headers = {"x-amzn-ErrorType": _CODES.get(status, "ServerException"), "Retry-After": "0"}
        # AWS refuses bad credentials with 403.
        return Reply({"message": SECRET}, 403 if status == 401 else status, headers)

    def answer(self, request):
        assert request.method == "GET"
        clusters = self.regions[region_of(request)]
        match request.path.strip("/").split("/"):
            case ["clusters"]:
                return self._listed("clusters", clusters, request)
            case ["cluster-versions"]:
                return Reply({"clusterVersions": [{"clusterVersion": "1.34"}]})
            case ["addons", "supported-versions"]:
                return _addon_versions(request.query["kubernetesVersion"])
            case ["clusters", name] if name in clusters:
                return Reply({"cluster": clusters[name]["cluster"]})
            case ["clusters", name, kind] if name in clusters:
                key = {"node-groups": "nodegroups", "fargate-profiles": "fargateProfileNames"}[kind]
                return self._listed(key, clusters[name][kind], request)
            case ["clusters", name, kind, part] if part in clusters.get(name, {}).get(kind, ()):
                key = {"addons": "addon", "node-groups": "nodegroup"}.get(kind, "fargateProfile")
                return Reply({key: clusters[name][kind][part]})
        return self.error(404)

    def _listed(self, key, names, request):
        items, token = self.page(list(names), request.query.get("nextToken"))
        return Reply({key: items, "nextToken": token})


def _addon_versions(kubernetes):
    versions = [
        {
            "addonVersion": version,
            "compatibilities": [{"clusterVersion": kubernetes, "defaultVersion": default}],
        }
        for version, default in (("v1.21.1-eksbuild.1", False), ("v1.20.4-eksbuild.2", True))
    ]
    return Reply({"addons": [{"addonName": "vpc-cni", "addonVersions": versions}]})
