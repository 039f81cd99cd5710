"""Putting one site through its platform, and adding what is the same on every platform."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from preflight.model.clusters import Cluster, Install
from preflight.model.options import Options
from preflight.model.resources import KubeObject, Resource
from preflight.model.values import Unknown
from preflight.model.versions import (
    Version,
    VersionRange,
    declared_kubernetes,
    format_version,
)
from preflight.platforms.base import Platform, Site


class Assessed(Struct, frozen=True, eq=False):
    cluster: Cluster
    platform: Platform
    site: Site
    releases: tuple[Resource, ...] = ()

    @property
    def objects(self) -> tuple[KubeObject, ...]:
        return (*self.site.objects, *self.cluster.objects)

    @property
    def previous_objects(self) -> tuple[KubeObject, ...]:
        return self.site.previous.objects if self.site.previous else ()


def installs_of(
    cluster_id: str, releases: Sequence[Resource], objects: Sequence[KubeObject], options: Options
) -> tuple[Install, ...]:
    installs: list[Install] = []
    if any(obj.kind in ("HelmRelease", "Application") for obj in objects):
        from preflight.readers.gitops import releases_in

        releases = [*releases, *releases_in(objects)]
    if releases:
        from preflight.engines.charts import install_in

        installs += filter(None, (install_in(release, objects) for release in releases))
    if objects:
        from preflight.engines.manifests import installs_in

        installs += installs_in(objects)
    if declared := options.config.declared_engine(cluster_id) or options.engine:
        from preflight.engines.catalog import parse_engine
        from preflight.engines.installs import declared_install

        by = options.config.file if options.config.declared_engine(cluster_id) else "--engine"
        installs.append(declared_install(parse_engine(declared, by), by))
    return tuple(_unless_contradicted(install, installs) for install in installs)


def _unless_contradicted(install: Install, installs: Sequence[Install]) -> Install:
    """One object that two files or overlays define differently: either may be the one applied."""
    rivals = (other for other in installs if other.by == install.by)
    rivals = (other for other in rivals if other.engine.name == install.engine.name)
    off = next((other for other in rivals if other.enforces is not True), None)
    if off is None or install.enforces is not True:
        return install
    reason = "the input defines it more than once, and not every one enforces"
    remedy = "Name only the files or the overlay that this cluster gets"
    return replace(install, enforces=Unknown(reason, off.origin, remedy))


def declared_version(cluster_id: str, options: Options) -> Version | None:
    declared = options.config.declared_kubernetes(cluster_id) or options.kubernetes
    return declared_kubernetes(declared) if declared else None


def assess(cluster_id: str, platform: Platform, site: Site) -> Cluster:
    resource = site.resource
    cluster = replace(
        platform.assess(site),
        id=cluster_id,
        title=platform.title,
        exists=resource.exists,
        replaced=resource.action == "replace",
        previous=assess(cluster_id, platform, site.previous) if site.previous else None,
    )
    if resource.doubt is not None:
        cluster = cluster.with_caveat(f"It may not be created at all: {resource.doubt.reason}.")
    cluster = _with_lost_install(cluster, site)
    if cluster.never_built:
        refusal = cluster.refusals[0]
        reason = "the platform refuses this configuration"
        cluster = replace(cluster, engine=None, doubt=None, reason=reason, origin=refusal.origin)
    return _with_unread_code(_with_declared_version(cluster, site.declared_version), site)


def _with_lost_install(cluster: Cluster, site: Site) -> Cluster:
    """Where the plan destroys the engine, that is the reason, and no CNI is awaited elsewhere."""
    engine = cluster.previous.engine if cluster.previous else None
    if site.previous is None or engine is None or site.installs or cluster.engine is not None:
        return cluster
    lost = [i for i in site.previous.installs if i.engine.name == engine.name]
    if not lost or (cluster.doubt is not None and not cluster.awaits_cni):
        return cluster
    return replace(cluster, doubt=None, reason=f"{lost[0].by} is removed", origin=lost[0].origin)


def _with_declared_version(cluster: Cluster, declared: Version | None) -> Cluster:
    if declared is None:
        return cluster
    number, shown = format_version(declared), cluster.versions.exact
    if shown is not None and shown[:2] != declared[:2]:
        caveat = f"The input shows its version, so the declared {number} was not used."
        return cluster.with_caveat(caveat)
    if shown is None:
        cluster = replace(cluster, kubernetes=number, versions=VersionRange.exactly(declared))
    return cluster.with_caveat(f"Kubernetes {number} was declared.")


def _with_unread_code(cluster: Cluster, site: Site) -> Cluster:
    undecided = cluster.doubt is not None and not cluster.awaits_cni
    if cluster.engine is not None or cluster.refusals or undecided:
        return cluster
    for gap in site.stack.gaps:
        if site.resource.address in gap.could_equip:
            reason = f"{gap.subject} was not read and could install an engine"
            remedy = "Run `terraform get` and check again"
            return cluster.doubted(Unknown(reason, gap.origin, remedy))
    return cluster
