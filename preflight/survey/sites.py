"""Gathering, for each cluster resource, everything in the input that belongs to it."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from preflight.model.resources import Gap, KubeObject, Resource, Stack
from preflight.model.values import Unknown
from preflight.model.wording import abridged
from preflight.platforms import registry
from preflight.platforms.base import Platform
from preflight.platforms.ties import Owners, Tie
from preflight.readers import helm, kubernetes_terraform


class Gathered(Struct, eq=False):
    resource: Resource
    stack: Stack
    platform: Platform
    related: list[Resource] = field(default_factory=list)
    releases: list[Resource] = field(default_factory=list)
    objects: list[KubeObject] = field(default_factory=list)


class Gathering:
    def __init__(self, stacks: Sequence[Stack]) -> None:
        self.clusters: dict[Resource, Gathered] = {}
        # Objects that Terraform sends to a cluster outside the input.
        self.loose: list[KubeObject] = []
        self.gaps: list[Gap] = []
        for stack in stacks:
            for resource in stack.resources:
                platform = None if resource.data_source else registry.platform_of(resource, stack)
                if platform is not None:
                    self.clusters[resource] = Gathered(resource, stack, platform)
        for stack in stacks:
            # A stack with no cluster of its own may equip those of the other inputs.
            own = [c for c in self.clusters.values() if c.stack is stack]
            candidates = own or list(self.clusters.values())
            for platform in registry.platforms():
                clusters = [c.resource for c in candidates if c.platform is platform]
                self._tie_parts(stack, platform, clusters)
            self._tie_contents(stack, [c.resource for c in candidates])

    def _tie_parts(self, stack: Stack, platform: Platform, clusters: list[Resource]) -> None:
        tied = stack.of_type(*platform.ties)
        parts = [r for r in tied if r not in self.clusters and platform.is_part(r)]
        if not parts:
            return
        owners = Owners(stack, platform.cluster_types, clusters)
        for part in parts:
            tie = owners.by_attribute(part, platform.ties[part.type])
            for owner in tie.owners:
                self.clusters[owner].related.append(_doubted(part, tie))
            if not tie.owners and part.action != "no-op" and (gap := platform.stray(part)):
                self.gaps.append(gap)

    def _tie_contents(self, stack: Stack, clusters: list[Resource]) -> None:
        contents = stack.of_type(helm.RELEASE_TYPE, *kubernetes_terraform.TYPES)
        if not contents:
            return
        owners = Owners(stack, registry.cluster_types(), clusters)
        unread = []
        for resource in contents:
            tie = owners.by_provider(resource)
            resource = _doubted(resource, tie)
            if resource.type == helm.RELEASE_TYPE:
                for owner in tie.owners:
                    self.clusters[owner].releases.append(resource)
                continue
            objects = kubernetes_terraform.objects_of(resource)
            if isinstance(objects, Unknown):
                unread.append((resource, objects))
                continue
            for owner in tie.owners:
                self.clusters[owner].objects += objects
            if not tie.owners:
                self.loose += objects
        if unread:
            self.gaps.append(_unread_gap(unread))


def _doubted(resource: Resource, tie: Tie) -> Resource:
    return replace(resource, doubt=tie.doubt) if tie.doubt else resource


def _unread_gap(unread: list[tuple[Resource, Unknown]]) -> Gap:
    first, why = unread[0]
    holders = abridged([resource.address for resource, _ in unread], 1)
    message = f"the Kubernetes objects of {holders} were not read: {why.reason}"
    return Gap(first.address, f"{message}. If they hold policies, give them as files", first.origin)
