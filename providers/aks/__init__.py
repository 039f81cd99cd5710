"""Azure Kubernetes Service, in azurerm's names or in ARM's."""

from __future__ import annotations

from collections.abc import Iterable
from types import MappingProxyType

from preflight.model.changes import Candidate, Obstacle
from preflight.model.clusters import Cluster
from preflight.model.findings import Finding
from preflight.model.resources import Resource, Stack
from preflight.platforms.base import Platform, Site

from . import types


class Aks(Platform):
    name = "aks"
    title = "AKS"
    cluster_types = frozenset({types.CLUSTER, types.AUTOMATIC, types.AZAPI, types.ARM_CLUSTER})
    ties = MappingProxyType(
        {
            types.POOL: "kubernetes_cluster_id",
            types.AZAPI: "parent_id",
            types.AZAPI_UPDATE: "resource_id",
            types.ARM_POOL: "parent",
        }
    )
    computed = MappingProxyType(
        dict.fromkeys(
            (
                *("network_profile", "network_policy", "network_data_plane", "ebpf_data_plane"),
                *("ip_versions", "pod_cidr", "pod_cidrs", "service_cidr", "service_cidrs"),
                *(
                    "kubernetes_version",
                    "orchestrator_version",
                    "os_sku",
                    "node_provisioning_profile",
                ),
            ),
            "word",
        )
    )

    def is_cluster(self, resource: Resource, stack: Stack) -> bool:
        return resource.type != types.AZAPI or types.azapi_type(resource) == types.ARM_CLUSTER

    def is_part(self, resource: Resource) -> bool:
        expected = {types.AZAPI: types.ARM_POOL, types.AZAPI_UPDATE: types.ARM_CLUSTER}
        return (
            resource.type not in expected or types.azapi_type(resource) == expected[resource.type]
        )

    def assess(self, site: Site) -> Cluster:
        from .assess import assess

        return assess(site)

    def fixes(
        self, site: Site, cluster: Cluster, finding: Finding
    ) -> Iterable[Candidate | Obstacle]:
        from .fixes import fixes

        return fixes(site, cluster)


PLATFORM = Aks()
