"""A plan given with its source: the plan's values, and the source's lines.

The source also settles what a plan leaves out: locals, dynamic blocks and write-only arguments.
It never overrules a value that the plan holds.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping

from msgspec.structs import replace

from preflight.model.errors import InputError
from preflight.model.options import Options
from preflight.model.resources import Links, Resource, Stack
from preflight.model.values import (
    Absent,
    Known,
    Unknown,
    Value,
    is_list,
    known_elements,
    known_text,
)
from preflight.platforms.registry import cluster_types
from preflight.readers.files import Files
from preflight.readers.hcl.root import read_root
from preflight.readers.plan.unknowns import Guessed


def with_sources(
    stacks: list[Stack], roots: list[str], types: Collection[str], options: Options, files: Files
) -> list[Stack]:
    """The stacks with each plan joined to its root module, and the other root modules."""
    joined, used = [], set()
    for stack in stacks:
        sources = []
        if stack.kind == "plan":
            read = [read_root(root, types, options, files, stack.variables) for root in roots]
            sources = _sources_of(stack, read)
        if len(sources) == 1:
            used.add(sources[0].name)
            stack = _grafted(stack, sources[0])
        joined.append(stack)
    return joined + [read_root(root, types, options, files) for root in roots if root not in used]


def _sources_of(plan: Stack, roots: list[Stack]) -> list[Stack]:
    """Environments share addresses, so names must agree too; then the plan's folder decides."""
    planned = {r.address: r for r in (*(plan.before or plan).resources, *plan.resources)}
    fitting = []
    for root in roots:
        pairs = [(r, planned[r.address]) for r in root.resources if r.address in planned]
        names = [{_name(a), _name(b)} - {None} for a, b in pairs if a.type in cluster_types()]
        unread = not root.resources and any(gap.hides_resources for gap in root.gaps)
        if (pairs and all(len(pair) < 2 for pair in names)) or (unread and _holds(root, plan)):
            fitting.append(root)
    return [root for root in fitting if _holds(root, plan)] or fitting


def _holds(root: Stack, plan: Stack) -> bool:
    return os.path.realpath(root.name) == os.path.realpath(os.path.dirname(plan.name))


def _name(resource: Resource) -> str | None:
    return known_text(resource.values.get("name"))


def _grafted(plan: Stack, source: Stack) -> Stack:
    written = {resource.address: resource for resource in source.resources}
    resources = [
        _joined(resource, written[resource.address]) if resource.address in written else resource
        for resource in plan.resources
    ]
    versions = {**plan.provider_versions, **source.provider_versions}
    return replace(plan, resources=tuple(resources), source=source, provider_versions=versions)


def _joined(planned: Resource, written: Resource) -> Resource:
    return replace(
        planned,
        values=_graft(planned.values, written.values),
        origin=written.origin,
        links=_BothLinks(planned.links, written.links),
    )


class _BothLinks(Links):
    def __init__(self, planned: Links, written: Links) -> None:
        self._planned = planned
        self._written = written

    def targets(self, attribute: str, types: Collection[str]) -> frozenset[str]:
        return self._narrowed(lambda links: links.targets(attribute, types))

    def provider_targets(self, types: Collection[str]) -> frozenset[str]:
        return self._narrowed(lambda links: links.provider_targets(types))

    def provider_settings(self) -> Value:
        return self._planned.provider_settings()

    def dependencies(self, types: Collection[str]) -> frozenset[str] | None:
        return self._planned.dependencies(types)

    def _narrowed(self, ask: Callable[[Links], frozenset[str]]) -> frozenset[str]:
        planned = ask(self._planned)
        try:
            written = planned if len(planned) == 1 else ask(self._written)
        except InputError:
            return planned
        return (planned & written) or planned or written


def _graft(planned: Value, written: Value) -> Value:
    origin = written.origin if written.origin.line else planned.origin
    if origin.path != planned.origin.path and isinstance(written, Unknown):
        origin = replace(origin, path=planned.origin.path)
    origin = replace(origin, sensitive=origin.sensitive or planned.origin.sensitive)
    if isinstance(planned, Guessed):
        # The source is there now, so the plan's remedy of adding it is spent.
        planned = Absent() if isinstance(written, Absent) else replace(planned, remedy="")
    if not isinstance(planned, Known):
        return replace(planned, origin=origin)
    if isinstance(planned.data, Mapping):
        return Known(_Grafted(planned.data, written), origin)
    if is_list(planned):
        items = enumerate(known_elements(planned))
        return Known([_graft(item, written.get(index)) for index, item in items], origin)
    return Known(planned.data, origin)


class _Grafted(Mapping[str, Value]):
    def __init__(self, planned: Mapping[str, Value], written: Value) -> None:
        self._planned = planned
        self._written = written

    def __getitem__(self, key: str) -> Value:
        planned = self._planned[key]
        try:
            written = self._written.get(key)
            is_write_only = key.endswith("_wo") and isinstance(planned, Absent)
            return written if is_write_only else _graft(planned, written)
        except InputError:
            # The plan proves that Terraform could evaluate it; only the line is lost.
            return planned

    def __iter__(self) -> Iterator[str]:
        return iter(self._planned)

    def __len__(self) -> int:
        return len(self._planned)
