"""An object on its way through a build, and choosing objects as a patch's target does."""

from __future__ import annotations

import re
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from preflight.model.resources import KubeObject
from preflight.model.values import Known, Path, Value, known_entries, known_text

_REQUIREMENT = re.compile(
    r"\s*(?P<not>!?)\s*(?P<key>[\w./-]+)\s*"
    r"(?:(?P<test>[=!]?=)\s*(?P<value>[\w.-]*)|(?P<set>in|notin)\s*\((?P<values>[^)]*)\))?\s*(?:,|$)"
)
_MATCH_SECONDS = 1


class BuildError(Exception):
    """A clause on why kustomize would refuse a step. It holds no text of the input."""


class Item(Struct, frozen=True, eq=False):
    # The object as its file has it.
    written: KubeObject
    body: Value
    # Each (namespace, name) that it had earlier. A patch may still call it by one of them.
    former: tuple[tuple[str, str], ...] = ()
    # A generated ConfigMap whose name gets a hash of its content.
    hashed: bool = False

    @property
    def id(self) -> tuple[str, str]:
        return id_of(self.body)

    @property
    def ids(self) -> tuple[tuple[str, str], ...]:
        return (*self.former, self.id)

    def changed(self, body: Value) -> Item:
        former = self.former if id_of(body) == self.id else self.ids
        return replace(self, body=body, former=former)

    def with_value(self, path: Path, value: Value) -> Item:
        return self.changed(put(self.body, path, value))


def id_of(body: Value) -> tuple[str, str]:
    metadata = body.get("metadata")
    namespace = known_text(metadata.get("namespace")) or "default"
    return namespace, known_text(metadata.get("name")) or ""


def put(holder: Value, path: Path, value: Value) -> Value:
    """A copy with the value at a path of keys. Entries are copied, since steps pile up."""
    if not path:
        return value
    key = str(path[0])
    entries = {**known_entries(holder), key: put(holder.get(key), path[1:], value)}
    return Known(entries, holder.origin)


def is_target(item: Item, target: Value) -> bool:
    written = item.written
    kinds = {"kind": written.kind, "group": written.group, "version": written.version}
    if not all(_fits(target.get(key), text) for key, text in kinds.items()):
        return False
    metadata, ends = item.body.get("metadata"), (item.ids[0], item.id)
    return (
        any(_fits(target.get("namespace"), namespace) for namespace, _ in ends)
        and any(_fits(target.get("name"), name) for _, name in ends)
        and _selected(target.get("labelSelector"), known_entries(metadata.get("labels")))
        and _selected(target.get("annotationSelector"), known_entries(metadata.get("annotations")))
    )


def _fits(pattern: Value, text: str) -> bool:
    written = known_text(pattern)
    if written is None or re.fullmatch(r"[\w-]+", written):
        return written in (None, text)
    import regex  # type: ignore[import-untyped]

    try:
        return regex.fullmatch(written, text, timeout=_MATCH_SECONDS) is not None
    except (regex.error, TimeoutError):
        raise BuildError("a target is not a usable regular expression") from None


def _selected(selector: Value, labels: Mapping[str, Value]) -> bool:
    text, position = (known_text(selector) or "").strip(), 0
    while position < len(text):
        part = _REQUIREMENT.match(text, position)
        if part is None:
            raise BuildError("a target's selector is malformed")
        position = part.end()
        found = part["key"] in labels
        if found and (part["test"] or part["set"]):
            wanted = (part["value"] or part["values"] or "").split(",")
            found = (known_text(labels[part["key"]]) or "") in map(str.strip, wanted)
        if found == bool(part["not"] or part["test"] == "!=" or part["set"] == "notin"):
            return False
    return True
