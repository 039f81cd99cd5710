"""Making a candidate's changes to values alone, where there is no text or no time to reread it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from preflight.fix.editors import target_of
from preflight.fix.render import render
from preflight.model.changes import AddObject, AddResource, Candidate, Change, RenameKey, SetValue
from preflight.model.overlays import with_value
from preflight.model.resources import KubeObject, Resource
from preflight.model.values import (
    Known,
    Value,
    wrap,
)
from preflight.readers import helm, kubernetes_terraform
from preflight.readers.embedded import embedded
from preflight.readers.kubernetes import objects_in
from preflight.survey.assess import Assessed, assess, installs_of


def simulated(subject: Assessed, candidate: Candidate) -> Assessed:
    """The cluster as it would be assessed after the changes."""
    site, changes = subject.site, candidate.changes
    added = [_added(change) for change in changes if isinstance(change, AddResource)]
    resource = _resource(site.resource, changes)
    if resource.exists and resource.action != "replace":
        resource = replace(
            resource, action="replace" if candidate.cost == "cluster-replaced" else "update"
        )
    targets = {t.address for t in map(target_of, changes) if isinstance(t, Resource)}
    resources = [
        resource if r is site.resource else _resource(r, changes) if r.address in targets else r
        for r in site.stack.resources
    ]
    related = [
        *(_resource(r, changes) for r in site.related),
        *(r for r in added if r.type in subject.platform.ties),
    ]
    releases = [
        *(_resource(r, changes) for r in subject.releases),
        *(r for r in added if r.type == helm.RELEASE_TYPE),
    ]
    objects = (*changed_objects(site.objects, changes), *_objects_of(added))
    site = replace(
        site,
        resource=resource,
        stack=replace(site.stack, resources=tuple(resources)),
        related=tuple(related),
        installs=installs_of(subject.cluster.id, releases, objects, site.options),
        objects=objects,
    )
    cluster = assess(subject.cluster.id, subject.platform, site)
    return replace(subject, cluster=cluster, site=site, releases=tuple(releases))


def changed_objects(objects: Sequence[KubeObject], changes: Sequence[Change]) -> list[KubeObject]:
    by_target: dict[Resource | KubeObject | None, list[Change]] = {}
    for change in changes:
        by_target.setdefault(target_of(change), []).append(change)
    return [
        new
        for obj in objects
        for new in (_object(obj, by_target[obj]) if obj in by_target else [obj])
    ]


def _object(obj: KubeObject, changes: list[Change]) -> Iterator[KubeObject]:
    body = obj.body
    for change in changes:
        if isinstance(change, SetValue):
            body = _set(body, change)
        elif isinstance(change, RenameKey):
            moved = body.get(*change.path)
            body = with_value(
                with_value(body, change.path, None), (*change.path[:-1], change.key), moved
            )
    yield from objects_in(body, obj.resource)
    for change in changes:
        if isinstance(change, AddObject):
            yield from objects_in(embedded(Known(render(change.snippet), obj.origin)))


def _resource(resource: Resource, changes: Sequence[Change]) -> Resource:
    values = resource.values
    for change in changes:
        target = target_of(change)
        if (
            isinstance(change, SetValue)
            and isinstance(target, Resource)
            and target.address == resource.address
        ):
            values = _set(values, change)
    return resource if values is resource.values else replace(resource, values=values)


def _added(change: AddResource) -> Resource:
    origin = change.beside.origin
    return Resource(
        change.type,
        f"{change.type}.{change.name}",
        wrap(change.values, origin),
        origin,
        exists=False,
    )


def _objects_of(resources: list[Resource]) -> Iterator[KubeObject]:
    for resource in resources:
        if resource.type in kubernetes_terraform.TYPES:
            objects = kubernetes_terraform.objects_of(resource)
            yield from objects if isinstance(objects, list) else ()


def _set(root: Value, change: SetValue) -> Value:
    old = root.get(*change.path)
    new = None if change.value is None else wrap(change.value, old.origin.below(*change.inner))
    if change.inner:
        new = Known("", old.origin, encodes=with_value(embedded(old), change.inner, new))
    return with_value(root, change.path, new)
