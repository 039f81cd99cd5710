"""A decoded plan or state as a stack of the resources that matter."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from preflight.model.errors import InputError
from preflight.model.resources import Action, Computed, Gap, Resource, Stack
from preflight.model.values import Origin, Value
from preflight.model.versions import constraint_range
from preflight.readers.plan import schema, state
from preflight.readers.plan.configuration import Configuration, Module
from preflight.readers.plan.decode import MAKE_A_PLAN, is_plan
from preflight.readers.plan.links import ConfiguredLinks
from preflight.readers.plan.unknowns import Unknowns
from preflight.readers.plan.values import Marked, resource_values


def read_stack(
    document: schema.Document, name: str, types: Collection[str], computed: Mapping[str, Computed]
) -> Stack:
    try:
        if is_plan(document):
            return _Plan(document, name, computed).stack(types)
        return _state(document, name, types)
    except (msgspec.MsgspecError, RecursionError):
        cause = "this is not the format that Terraform writes"
        raise InputError(name, cause, f"Make it again with `{MAKE_A_PLAN}`") from None


def _state(document: schema.Document, name: str, types: Collection[str]) -> Stack:
    if document.values is not None:
        resources = state.shown_resources(list(state.listed(document.values)), types, name)
    else:
        resources = state.file_resources(document, types, name)
    note = f"{name} is a state, not a plan: it describes today, not what the next apply will do."
    return Stack(name, "state", tuple(resources), notes=(note,))


class _Plan:
    def __init__(
        self, document: schema.Document, name: str, computed: Mapping[str, Computed]
    ) -> None:
        self._document = document
        self._name = name
        self._changes = {c.address: c for c in document.resource_changes or () if not c.deposed}
        self._prior = list(state.listed((document.prior_state or schema.State()).values))
        self._untouched = [entry for entry in self._prior if entry.address not in self._changes]
        instances = [*self._changes, *(entry.address for entry in self._untouched)]
        self._config = Configuration(document, instances)
        self._unknowns = Unknowns(document, self._config, computed, self._unknown_of)
        self._decoded: dict[str, schema.Change] = {}

    def stack(self, types: Collection[str]) -> Stack:
        wanted = {kind for kind in {c.type for c in self._changes.values()} if kind in types}
        prior = {r.address: r for r in state.shown_resources(self._prior, types, self._name)}
        kept = [self._linked(r) for r in prior.values() if r.address not in self._changes]
        before, after = list(kept), list(kept)
        for entry in self._changes.values():
            if entry.type in wanted:
                old, new = self._both_sides(entry, prior.get(entry.address))
                before += [old] if old else []
                after += [new] if new else []
        providers = self._config.providers.values()
        return Stack(
            self._name,
            "plan",
            tuple(after),
            gaps=self._gaps(types),
            before=Stack(self._name, "plan", tuple(before)),
            variables=self._variables(),
            provider_versions={
                provider.name: constraint_range(provider.version_constraint)
                for provider in providers
                if provider.version_constraint
            },
        )

    def _change(self, address: str) -> schema.Change:
        if address not in self._decoded:
            raw = self._changes[address].change
            self._decoded[address] = msgspec.json.decode(raw, type=schema.Change)
        return self._decoded[address]

    def _unknown_of(self, address: str) -> Any:
        return self._change(address).after_unknown if address in self._changes else None

    def _linked(self, resource: Resource) -> Resource:
        if self._config.resource(resource.address) is None:
            return resource
        return replace(resource, links=ConfiguredLinks(self._config, resource.address))

    def _both_sides(
        self, entry: schema.ResourceChange, prior: Resource | None
    ) -> tuple[Resource | None, Resource | None]:
        change = self._change(entry.address)
        values = resource_values(Marked(change.before, change.before_sensitive), self._name)
        old = Resource(
            entry.type, entry.address, values, Origin(self._name), entry.mode == "data", True
        )
        old = self._linked(replace(old, links=prior.links) if prior else old)
        if change.actions == ["delete"]:
            return old, None
        if change.actions == ["forget"]:
            # Terraform lets go of it, and it lives on as it is.
            return old, replace(old, action="no-op")
        marked = Marked(change.after or {}, change.after_sensitive, change.after_unknown)
        new = replace(
            old,
            values=resource_values(
                marked, self._name, partial(self._unknowns.explain, entry.address)
            ),
            exists=change.before is not None,
            action=_action(change.actions),
            replace_paths=tuple(map(tuple, change.replace_paths or ())),
        )
        return old if change.before is not None else None, new

    def _gaps(self, types: Collection[str]) -> tuple[Gap, ...]:
        complete = self._document.complete
        if complete is None:
            # OpenTofu and Terraform before 1.8 do not say; what they left out shows it.
            left_out = any(entry.mode == "managed" for entry in self._untouched)
            complete = not left_out and not self._unplanned(self._config.root, "", types)
        if complete:
            return ()
        message = (
            f"{self._name} is a partial plan (-target, or deferred changes): what it leaves out "
            "was taken as it is today. Check a whole plan too"
        )
        return (Gap(self._name, message, Origin(self._name)),)

    def _unplanned(self, module: Module, prefix: str, types: Collection[str]) -> bool:
        """Whether a resource that is not repeated, and so must be in a whole plan, is missing."""
        for config in module.resources.values():
            if config.mode == "managed" and config.type in types:
                counted = config.count_expression, config.for_each_expression
                if (
                    not any(map(schema.present, counted))
                    and prefix + config.address not in self._changes
                ):
                    return True
        return any(
            self._unplanned(module.child(name), f"{prefix}module.{name}.", types)
            for name, call in module.calls.items()
            if call.count_expression is None and call.for_each_expression is None
        )

    def _variables(self) -> dict[str, Value]:
        declared = self._config.root.variables
        return {
            name: resource_values(
                Marked(variable.value, name not in declared or declared[name].sensitive), self._name
            )
            for name, variable in (self._document.variables or {}).items()
        }


def _action(actions: list[str]) -> Action:
    if "create" in actions:
        return "create" if len(actions) == 1 else "replace"
    return "update" if "update" in actions else "no-op"
