"""OpenStack Magnum. The cluster's template decides."""

from __future__ import annotations

from collections.abc import Iterable
from types import MappingProxyType

from preflight.model.changes import Candidate, Obstacle
from preflight.model.clusters import Cluster
from preflight.model.findings import Finding
from preflight.model.resources import Resource, Stack
from preflight.platforms.base import Platform, Site

from . import types


class Magnum(Platform):
    name = "magnum"
    title = "Magnum"
    cluster_types = frozenset({types.CLUSTER})
    other_types = frozenset({types.TEMPLATE})
    computed = MappingProxyType(
        dict.fromkeys(("network_driver", "cluster_distro", "labels"), "word")
    )
    tools = (types.CLUSTER_API, types.CAPI_HELM)

    def is_cluster(self, resource: Resource, stack: Stack) -> bool:
        from .read import runs_kubernetes

        return runs_kubernetes(resource, stack)

    def assess(self, site: Site) -> Cluster:
        from .assess import assess

        return assess(site)

    def fixes(
        self, site: Site, cluster: Cluster, finding: Finding
    ) -> Iterable[Candidate | Obstacle]:
        from .fixes import fixes

        return fixes(site)


PLATFORM = Magnum()
