"""Telling an omitted attribute from one that is known only at apply.

A plan marks both as unknown when the provider may compute the attribute. `configuration` tells
them apart, except that it leaves out dynamic blocks and the definitions of locals.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

from preflight.model.resources import Computed
from preflight.model.values import Absent, Origin, Path, Unknown
from preflight.model.versions import parse_version
from preflight.readers import addresses
from preflight.readers.plan import schema
from preflight.readers.plan.configuration import Attribute, Configuration, Local, references
from preflight.readers.plan.links import type_of, upstream

_REMEDY = "Give it a value that is known at plan time, or apply what it depends on first"
_MISSING = object()

# A word such as "calico" is never made of an id or a generated name. It can come from a data
# source, or from a resource that carries arbitrary values.
_CARRIER_TYPES = frozenset({"terraform_data", "null_resource", "random_shuffle", "random_integer"})
_CARRIER_NAMES = re.compile(r"(\w+_)?(values?|outputs?|content|data)|secret_string|rendered")
_IDENTIFIER = re.compile(r"(\w+_)?(ids?|arns?|name|json|self_link|email|location|certificates)")


class Unknowns:
    def __init__(
        self,
        document: schema.Document,
        config: Configuration,
        computed: Mapping[str, Computed],
        unknown_of: Callable[[str], Any],
    ) -> None:
        self._document = document
        self._config = config
        self._computed = computed
        self._unknown_of = unknown_of
        self._upstream: dict[str, set[str]] = {}

    def explain(
        self, address: str, path: Path, origin: Origin, maybe_block: bool
    ) -> Absent | Unknown:
        """What the unknown mark at `path` stands for."""
        cause = self._cause(address, path, maybe_block)
        if cause is None:
            return Absent(origin)
        return Unknown(f"{origin.path} is known only after apply{cause}", origin, _REMEDY)

    def _cause(self, address: str, path: Path, maybe_block: bool) -> str | None:
        if self._config.resource(address) is None:
            return ""
        expression, inside_dynamic = _expression_at(self._config.expressions(address), path)
        hidden = inside_dynamic or (expression is _MISSING and maybe_block)
        if not hidden and (expression is _MISSING or "constant_value" in expression):
            return None
        kind = self._computed.get(str(path[-1]))
        if kind is None:
            return ""
        place = self._config.place(address)
        if hidden:
            ends: list[Attribute | Local] = [Local(place.module)]
        else:
            ends = list(self._config.follow(references(expression), place))
        source = next(self._unknown_sources(address, ends, kind, str(path[0])), None)
        if source is None:
            return None
        verb = "may depend" if source.indirect else "depends"
        return f": it {verb} on {source.address}{source.name and '.'}{source.name}"

    def _unknown_sources(
        self, address: str, ends: list[Attribute | Local], kind: Computed, setting: str
    ) -> Iterator[Attribute]:
        for end in ends:
            is_text = kind == "text" and not (isinstance(end, Local) and end.in_repetition)
            for source in [end] if isinstance(end, Attribute) else self._in_scope(end.module):
                plausible = not source.indirect or _could_feed(source, is_text, setting)
                if plausible and self._is_unknown(source) and not self._follows(source, address):
                    yield source

    def _in_scope(self, module: str) -> Iterator[Attribute]:
        """Whatever a local or a dynamic block of this module could refer to."""
        yield from (used for used in self._used if used.address.startswith(module))
        if not module:
            return
        call, outer = self._config.call(module)
        ends = list(self._config.follow(references(call.expressions), outer))
        for end in dict.fromkeys(ends):
            if isinstance(end, Attribute):
                yield Attribute(end.address, end.name, indirect=True)
            elif not end.module.startswith(module):
                yield from self._in_scope_above(end.module, module)

    def _in_scope_above(self, other: str, module: str) -> Iterator[Attribute]:
        if module.startswith(other):
            return self._in_scope(other)
        return (used for used in self._used if used.address.startswith(other))

    @cached_property
    def _used(self) -> list[Attribute]:
        """The attributes that feed any change, through locals and dynamic blocks too."""
        version = parse_version(self._document.terraform_version)
        if self._document.relevant_attributes is None and (version is None or version < (1, 2)):
            changes = self._document.resource_changes or ()
            return [Attribute(change.address, "", indirect=True) for change in changes]
        found = []
        for relevant in self._document.relevant_attributes or ():
            module, resource, key = addresses.split_instance(relevant.resource)
            instances = self._config.instances(module, resource)
            name = next((step for step in relevant.attribute or () if isinstance(step, str)), "")
            chosen = [relevant.resource] if key is not None else instances.values()
            found += [Attribute(address, name, indirect=True) for address in chosen]
        return found

    def _is_unknown(self, source: Attribute) -> bool:
        marks = self._unknown_of(source.address)
        if source.name and isinstance(marks, dict):
            marks = marks.get(source.name)
        return _any_true(marks)

    def _follows(self, source: Attribute, address: str) -> bool:
        """What waits for a resource cannot also feed it."""
        if not source.indirect:
            return False
        if source.address not in self._upstream:
            self._upstream[source.address] = upstream(self._config, source.address)[0]
        same_block = (
            addresses.split_instance(source.address)[:2] == addresses.split_instance(address)[:2]
        )
        return same_block or address in self._upstream[source.address]


def _could_feed(source: Attribute, is_text: bool, setting: str) -> bool:
    if is_text:
        # Free text often embeds ids. A role's ARN has an argument of its own beside it.
        return not source.name.endswith("arn")
    if type_of(source.address) in _CARRIER_TYPES or source.name == setting:
        return True
    if addresses.split_instance(source.address)[1].startswith("data."):
        return not _IDENTIFIER.fullmatch(source.name)
    return bool(_CARRIER_NAMES.fullmatch(source.name))


def _expression_at(expressions: Any, path: Path) -> tuple[Any, bool]:
    """The expression that gives `path`, and whether it lies inside a block that is not listed."""
    node = expressions
    for depth, key in enumerate(path):
        if depth and isinstance(node, dict) and ("references" in node or "constant_value" in node):
            return node, False
        if isinstance(node, dict) and key in node:
            node = node[key]
        elif isinstance(node, list) and isinstance(key, int) and key < len(node):
            node = node[key]
        else:
            return _MISSING, depth < len(path) - 1
    # Listed blocks beside a dynamic one of the same name can be unknown as a whole.
    return (node, False) if isinstance(node, dict) else (_MISSING, True)


def _any_true(marks: Any) -> bool:
    if isinstance(marks, dict):
        return any(map(_any_true, marks.values()))
    return any(map(_any_true, marks)) if isinstance(marks, list) else marks is True
