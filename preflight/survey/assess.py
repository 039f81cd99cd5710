"""Putting one site through its platform, and adding what is the same on every platform."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from preflight.model.clusters import Cluster, Install
from preflight.model.errors import InputError
from preflight.model.options import Options
from preflight.model.resources import KubeObject, Resource
from preflight.model.values import Unknown
from preflight.model.versions import Version, VersionRange, format_version, parse_version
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
    return tuple(installs)


def declared_version(cluster_id: str, options: Options) -> Version | None:
    declared = options.config.declared_kubernetes(cluster_id) or options.kubernetes
    version = parse_version(declared)
    if declared and (version is None or len(version) < 2):
        raise InputError("--kubernetes", "this is not a Kubernetes version", "Write it as 1.34")
    return version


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
        cluster = _with_caveat(cluster, f"It may not be created at all: {resource.doubt.reason}.")
    if _loses_cni(cluster, site):
        reason = "the plan removes the CNI that enforced, and installs no other"
        cluster = replace(cluster, doubt=None, reason=reason)
    if cluster.never_built:
        refusal = cluster.refusals[0]
        reason = "the platform refuses this configuration"
        cluster = replace(cluster, engine=None, doubt=None, reason=reason, origin=refusal.origin)
    return _with_unread_code(_with_declared_version(cluster, site.declared_version), site)


def _loses_cni(cluster: Cluster, site: Site) -> bool:
    """That another CNI comes from elsewhere is no fair doubt when the plan managed the last one."""
    was_installed = site.previous is not None and bool(site.previous.installs)
    enforced = cluster.previous is not None and cluster.previous.engine is not None
    awaits = cluster.awaits_cni and cluster.doubt is not None and not site.installs
    return was_installed and enforced and awaits


def _with_declared_version(cluster: Cluster, declared: Version | None) -> Cluster:
    if declared is None:
        return cluster
    number, shown = format_version(declared), cluster.versions.exact
    if shown is not None and shown[:2] != declared[:2]:
        caveat = f"The input shows its version, so the declared {number} was not used."
        return _with_caveat(cluster, caveat)
    if shown is None:
        cluster = replace(cluster, kubernetes=number, versions=VersionRange.exactly(declared))
    return _with_caveat(cluster, f"Kubernetes {number} was declared.")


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


def _with_caveat(cluster: Cluster, caveat: str) -> Cluster:
    return replace(cluster, caveats=(*cluster.caveats, caveat))
