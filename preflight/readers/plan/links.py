"""What a planned resource refers to."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from preflight.model.resources import Links
from preflight.readers import addresses
from preflight.readers.plan import schema
from preflight.readers.plan.configuration import Attribute, Configuration, Local, Place, references


def type_of(address: str) -> str:
    return addresses.split_instance(address)[1].removeprefix("data.").partition(".")[0]


class ConfiguredLinks(Links):
    def __init__(self, config: Configuration, address: str) -> None:
        self._config = config
        self._address = address

    def targets(self, attribute: str, types: Collection[str]) -> frozenset[str]:
        return self._nearest(self._inputs(self._address, attribute), types)

    def provider_targets(self, types: Collection[str]) -> frozenset[str]:
        resource = self._config.resource(self._address)
        provider = self._config.providers.get(resource.provider_config_key) if resource else None
        if provider is None:
            return frozenset()
        # A module that configures a provider cannot be repeated, so its address has no keys.
        place = Place(f"{provider.module_address}." if provider.module_address else "")
        return self._nearest(self._config.follow(references(provider.expressions), place), types)

    def dependencies(self, types: Collection[str]) -> frozenset[str] | None:
        found, hidden = upstream(self._config, self._address)
        return None if hidden else frozenset(other for other in found if type_of(other) in types)

    def _inputs(self, address: str, attribute: str) -> Iterator[Attribute | Local]:
        """What feeds an attribute; for a computed one, what feeds the resource."""
        expressions = self._config.expressions(address)
        if address != self._address and attribute not in expressions:
            refs = references(expressions)
        else:
            refs = references(expressions.get(attribute))
        return self._config.follow(refs, self._config.place(address))

    def _nearest(self, ends: Iterable[Attribute | Local], types: Collection[str]) -> frozenset[str]:
        seen: set[tuple[str, str]] = set()
        while step := {(e.address, e.name) for e in ends if isinstance(e, Attribute)} - seen:
            if found := frozenset(address for address, _ in step if type_of(address) in types):
                return found
            seen |= step
            ends = [end for address, name in step for end in self._inputs(address, name)]
        return frozenset()


def upstream(config: Configuration, address: str) -> tuple[set[str], bool]:
    """Everything a resource is seen to wait for, and whether a local value may hide more."""
    found: set[str] = set()
    pending, hidden = [address], False
    while pending:
        for end in _waits_for(config, pending.pop()):
            hidden = hidden or isinstance(end, Local)
            if isinstance(end, Attribute) and end.address not in found:
                found.add(end.address)
                pending.append(end.address)
    return found, hidden


def _waits_for(config: Configuration, address: str) -> Iterator[Attribute | Local]:
    place = config.place(address)
    yield from config.follow([*references(config.expressions(address)), *place.repetition], place)
    resource = config.resource(address)
    listed = schema.decoded(resource.depends_on, list[str]) if resource else None
    yield from _depends_on(config, listed or [], place.module)
    module = place.module
    while module:
        call, outer = config.call(module)
        yield from _depends_on(config, call.depends_on or [], outer.module)
        module = outer.module


def _depends_on(config: Configuration, refs: list[str], module: str) -> Iterator[Attribute | Local]:
    for ref in refs:
        if ref.startswith("module."):
            inside = f"{module}{ref}"
            yield from (Attribute(a, "") for a in config.within((f"{inside}.", f"{inside}[")))
        else:
            yield from config.follow([ref], Place(module))


class StateLinks(Links):
    """A resource with no configuration: the state's dependencies are all that ties it."""

    def __init__(self, address: str, depends_on: list[str], known: list[str]) -> None:
        self._module = addresses.module_of(address)
        self._depends_on = frozenset(depends_on)
        self._known = known

    def targets(self, attribute: str, types: Collection[str]) -> frozenset[str]:
        return self.provider_targets(types)

    def provider_targets(self, types: Collection[str]) -> frozenset[str]:
        found = [
            address
            for address in self._known
            if type_of(address) in types and addresses.without_keys(address) in self._depends_on
        ]
        return frozenset(addresses.nearest(self._module, found))
