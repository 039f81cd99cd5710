"""Amazon Elastic Kubernetes Service."""

from __future__ import annotations

from collections.abc import Iterable
from types import MappingProxyType

from preflight.model.changes import Candidate, Obstacle
from preflight.model.clusters import Cluster
from preflight.model.findings import Finding
from preflight.model.resources import Computed, Resource
from preflight.model.values import known_text
from preflight.platforms.base import Platform, Site

from . import types

_WORDS = (
    *("version", "addon_version", "ami_type", "compute_config", "storage_config", "block_storage"),
    *("kubernetes_network_config", "elastic_load_balancing", "ip_family", "service_ipv4_cidr"),
    *("remote_network_config", "enabled"),
)
_COMPUTED: dict[str, Computed] = {**dict.fromkeys(_WORDS, "word"), "configuration_values": "text"}


class Eks(Platform):
    name = "eks"
    title = "EKS"
    cluster_types = frozenset({types.CLUSTER})
    ties = MappingProxyType(
        dict.fromkeys((types.ADDON, types.NODE_GROUP, types.FARGATE), "cluster_name")
    )
    other_types = frozenset({types.SCALING_GROUP})
    computed = MappingProxyType(_COMPUTED)

    def is_part(self, resource: Resource) -> bool:
        if resource.type != types.ADDON:
            return True
        return known_text(resource.values.get("addon_name")) in (types.VPC_CNI, None)

    def assess(self, site: Site) -> Cluster:
        from .assess import assess

        return assess(site)

    def fixes(
        self, site: Site, cluster: Cluster, finding: Finding
    ) -> Iterable[Candidate | Obstacle]:
        from .fixes import fixes

        return fixes(site, cluster)


PLATFORM = Eks()
