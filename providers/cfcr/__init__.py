"""Cloud Foundry Container Runtime: Kubernetes deployed by BOSH."""

from __future__ import annotations

from collections.abc import Iterable

from preflight.model.changes import Candidate, Obstacle
from preflight.model.clusters import Cluster
from preflight.model.findings import Finding
from preflight.platforms.base import Platform, Site
from preflight.readers.bosh.manifest import RESOURCE_TYPE


class Cfcr(Platform):
    name = "cfcr"
    title = "CFCR"
    cluster_types = frozenset({RESOURCE_TYPE})

    def assess(self, site: Site) -> Cluster:
        from .assess import assess

        return assess(site)

    def fixes(
        self, site: Site, cluster: Cluster, finding: Finding
    ) -> Iterable[Candidate | Obstacle]:
        from .fixes import fixes

        return fixes(site, cluster, finding)


PLATFORM = Cfcr()
