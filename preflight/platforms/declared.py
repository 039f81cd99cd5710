"""The cluster that --engine and --kubernetes stand for when the input holds none."""

from __future__ import annotations

from preflight.model.clusters import Cluster
from preflight.model.network import Network
from preflight.model.values import Unknown
from preflight.platforms.base import Platform, Site

DECLARED = "declared"


class Declared(Platform):
    name = DECLARED
    title = "declared"
    cluster_types = frozenset({DECLARED})

    def assess(self, site: Site) -> Cluster:
        from preflight.engines.installs import with_installs

        doubt = Unknown("no engine was declared", remedy="Name it with --engine")
        network = Network(ip_families=frozenset())
        cluster = Cluster(
            DECLARED, self.name, doubt.reason, doubt=doubt, awaits_cni=True, network=network
        )
        return with_installs(cluster, site.installs)
