"""Resources as they are today: a shown state, a state file, or a plan's `prior_state`."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from preflight.model.resources import Resource
from preflight.model.values import Origin
from preflight.readers import addresses
from preflight.readers.plan import schema
from preflight.readers.plan.links import StateLinks
from preflight.readers.plan.values import Marked, resource_values


def listed(values: schema.StateValues | None) -> Iterator[schema.StateResource]:
    pending = [values.root_module] if values and values.root_module else []
    while pending:
        module = pending.pop()
        yield from (entry for entry in module.resources or () if entry.deposed_key is None)
        pending += reversed(module.child_modules or ())


def shown_resources(
    entries: list[schema.StateResource], types: Collection[str], file: str
) -> list[Resource]:
    wanted = [entry for entry in entries if entry.type in types]
    known = [entry.address for entry in wanted]
    return [
        _resource(
            entry,
            entry.address,
            Marked(schema.untyped(entry.values), schema.untyped(entry.sensitive_values)),
            StateLinks(entry.address, schema.decoded(entry.depends_on, list[str]) or [], known),
            file,
        )
        for entry in wanted
    ]


def file_resources(document: schema.Document, types: Collection[str], file: str) -> list[Resource]:
    found: list[Resource] = []
    known: list[str] = []
    for entry in schema.decoded(document.resources, list[schema.RawResource]) or ():
        if entry.type not in types:
            continue
        mode = "data" if entry.mode == "data" else ""
        name = ".".join(filter(None, (entry.module, mode, entry.type, entry.name)))
        for instance in schema.decoded(entry.instances, list[schema.RawInstance]) or ():
            if instance.deposed is None:
                known.append(addresses.keyed(name, addresses.quote_key(instance.index_key)))
                marked = Marked(
                    instance.attributes, _sensitive(instance.sensitive_attributes or [])
                )
                links = StateLinks(known[-1], instance.dependencies or [], known)
                found.append(_resource(entry, known[-1], marked, links, file))
    return found


def _sensitive(paths: list[Any]) -> dict[str, bool]:
    """Marks the whole top-level attribute that holds a sensitive part."""
    firsts = [path[0] for path in paths if isinstance(path, list) and path]
    return {str(step.get("value")): True for step in firsts if isinstance(step, dict)}


def _resource(
    entry: schema.StateResource | schema.RawResource,
    address: str,
    marked: Marked,
    links: StateLinks,
    file: str,
) -> Resource:
    values = resource_values(marked, file)
    data_source = entry.mode == "data"
    return Resource(entry.type, address, values, Origin(file), data_source, True, links=links)
