"""Resources that exist, as the `az` command and the REST API print them."""

from __future__ import annotations

from collections.abc import Sequence

from preflight.model.resources import Gap, Resource, Stack
from preflight.model.values import Value, known_text
from preflight.readers.arm.family import Member, related
from preflight.readers.arm.stacks import listed, resource_type


def read(name: str, documents: Sequence[Value]) -> Stack:
    """Several documents are the output of several commands, one after another."""
    items = [item for document in documents for item in listed(document)]
    members = [_member(item, kind) for item in items if (kind := resource_type(item))]
    gaps = []
    if known_text(link := documents[-1].get("nextLink")):
        message = f"{name} is one page of a longer list. Give the other pages as inputs too"
        gaps.append(Gap(name, message, link.origin, hides_resources=True))
    return Stack(name, "live", related(members), tuple(gaps))


def _member(item: Value, kind: str) -> Member:
    # /subscriptions/S/resourceGroups/G/providers/NAMESPACE/TYPE/NAME[/TYPE/NAME]
    parts = (known_text(item.get("id")) or "").split("/")
    names = parts[8::2] or (known_text(item.get("name")) or "").split("/")
    resource = Resource(kind, "/".join(names), item, item.origin, exists=True)
    group = "".join(parts[4:5])
    return Member(resource, tuple(n.lower() for n in names), group, "/".join(parts[:5]).lower())
