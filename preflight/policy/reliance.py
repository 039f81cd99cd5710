"""Namespace labels that a selector relies on and that may not be there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from preflight.model.network import Network
from preflight.policy.inventory import Inventory
from preflight.policy.model import Direction, Peer, Policy, Rule
from preflight.policy.namespaces import DNS_NAMESPACE, ENGINE_NAME_LABELS, NAME_LABELS, is_system
from preflight.policy.selectors import NAME_LABEL, Labels, Requirement, Selector
from preflight.policy.stand_ins import DNS_LABEL

Cause = Literal["too-old", "not-set", "not-kept", "lacking"]

_NAMES_A_NAMESPACE = re.compile(r"(?:.*[-./_])?(?:name|namespace|ns)", re.IGNORECASE)


class Reliance(Struct, frozen=True):
    """too-old: the version has no name label. not-set: the platform does not set it on its own
    namespace. not-kept: the user sets it there. lacking: the input's Namespace is without it."""

    cause: Cause
    requirement: Requirement
    # Those that are meant; none where the requirement names no namespace.
    namespaces: tuple[str, ...]
    selector: Selector
    direction: Direction | None = None
    rule: Rule | None = None


class LabelAudit:
    def __init__(self, inventory: Inventory, network: Network, has_name_label: bool | None) -> None:
        self._written = inventory.namespace_labels
        self._network = network
        self._has_name_label = has_name_label
        self._system = {n: labels for n, labels in self._written.items() if is_system(n, network)}
        promised = [label for found in network.system_labels.values() for label in found.items()]
        self._carried = {
            label for found in self._written.values() for label in found.values.items()
        }
        self._carried.update(promised)

    def reliances(self, policy: Policy) -> Iterator[Reliance]:
        places: list[tuple[Selector | None, Direction | None, Rule | None, Peer | None]] = [
            (peer.namespaces, direction, rule, peer) for direction, rule, peer in policy.peers()
        ]
        for selector, direction, rule, peer in [(policy.namespaces, None, None, None), *places]:
            if selector is None:
                continue
            for requirement in selector.walk():
                if found := self._judge(requirement, selector, peer):
                    yield Reliance(found[0], requirement, found[1], selector, direction, rule)

    def _judge(
        self, requirement: Requirement, selector: Selector, peer: Peer | None
    ) -> tuple[Cause, tuple[str, ...]] | None:
        key = requirement.key
        if key in ENGINE_NAME_LABELS and (peer is None or peer.opaque):
            return None
        if key == NAME_LABEL:
            return self._too_old(requirement)
        aimed = self._aimed_at(requirement, selector, peer)
        system = [name for name in aimed if is_system(name, self._network)]
        unpromised = [
            name for name in system if key not in self._network.system_labels.get(name, {})
        ]
        if unset := [name for name in unpromised if self._lacks(name, requirement)]:
            return "not-set", tuple(unset)
        if unpromised and self._network.manages_system_labels:
            return "not-kept", tuple(unpromised)
        own = [name for name in aimed if name in self._written and name not in system]
        lacking = [name for name in own if self._lacks(name, requirement)]
        return ("lacking", tuple(lacking)) if lacking else None

    def _too_old(self, requirement: Requirement) -> tuple[Cause, tuple[str, ...]] | None:
        if self._has_name_label is not False:
            return None
        if not requirement.values:
            carried = any(key == NAME_LABEL for key, _ in self._carried)
            return None if carried else ("too-old", ())
        names = [name for name in requirement.values if (NAME_LABEL, name) not in self._carried]
        return ("too-old", tuple(names)) if names else None

    def _lacks(self, name: str, requirement: Requirement) -> bool:
        positive = Requirement(requirement.key, requirement.operator, requirement.values)
        return positive.matches(self._written.get(name, Labels())) is False

    def _aimed_at(
        self, requirement: Requirement, selector: Selector, peer: Peer | None
    ) -> list[str]:
        """The namespaces that the author evidently expects to carry the label."""
        key = requirement.key
        positive = Requirement(key, requirement.operator, requirement.values)
        found = [name for name, labels in self._system.items() if positive.matches(labels)]
        # A value that is a namespace's name means that namespace, unless others carry it.
        names = bool(_NAMES_A_NAMESPACE.fullmatch(key))
        for value in requirement.values if requirement.operator == "in" else ():
            unclaimed = (key, value) not in self._carried and (names or not requirement.negated)
            labelled = key in self._written.get(value, Labels()).values
            if unclaimed and (names or not labelled):
                found.append(value)
        if not requirement.negated and requirement in selector.requirements:
            pinned = selector.pinned(*NAME_LABELS) or ()
            found += pinned if len(pinned) == 1 else ()
            elsewhere = pinned or any((key, value) in self._carried for value in requirement.values)
            if not (found or elsewhere) and peer and _wants_kube_dns(peer):
                found.append(DNS_NAMESPACE)
        return list(dict.fromkeys(found))


def _wants_kube_dns(peer: Peer) -> bool:
    return peer.pods is not None and peer.pods.pinned(DNS_LABEL[0]) == (DNS_LABEL[1],)
