"""kind: its own config file, and the `kind_cluster` resource of the tehcyx/kind provider."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import ClassVar

from preflight.model.changes import Candidate, Obstacle
from preflight.model.clusters import Cluster
from preflight.model.findings import Finding
from preflight.model.resources import Computed, Resource
from preflight.model.values import Value, known_text, shown
from preflight.platforms.base import Platform, Site


class Kind(Platform):
    name = "kind"
    title = "kind"
    cluster_types = frozenset({"kind_cluster", "kind-config"})
    computed: ClassVar[Mapping[str, Computed]] = {"node_image": "word"}
    tools = ("kind",)

    def recognise(self, document: Value) -> Resource | None:
        group = (known_text(document.get("apiVersion")) or "").partition("/")[0]
        if group not in ("kind.x-k8s.io", "kind.sigs.k8s.io"):
            return None
        name = shown(document.get("name"), document.origin.file)
        return Resource("kind-config", name, document, document.origin)

    def assess(self, site: Site) -> Cluster:
        from .assess import assess

        return assess(site)

    def fixes(
        self, site: Site, cluster: Cluster, finding: Finding
    ) -> Iterable[Candidate | Obstacle]:
        from .fixes import fixes

        return fixes(site, finding)


PLATFORM = Kind()
