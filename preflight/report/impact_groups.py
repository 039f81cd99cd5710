"""Folding many connections into a few lines."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from preflight.impact.model import Closing, Flow, Role
from preflight.model.wording import abridged
from preflight.policy.addresses import parse_cidr

Key = TypeVar("Key", bound=Hashable)

ROLES: dict[Role, str] = {
    "dns": "DNS",
    "api-server": "the API server",
    "identity": "workload identity",
}
_NAMED = 4


def end_names(flow: Flow | Closing) -> tuple[str, str]:
    """For people. A CIDR that leaves out narrower ones says so."""
    if flow.role is not None:
        return flow.source, f"{ROLES[flow.role]} ({flow.destination})"
    if not flow.excepts:
        return flow.source, flow.destination
    if parse_cidr(flow.source):
        return f"the rest of {flow.source}", flow.destination
    return flow.source, f"the rest of {flow.destination}"


class Folded(NamedTuple, Generic[Key]):
    """Each source to each target but itself."""

    sources: list[str]
    targets: list[str]
    key: Key

    @property
    def size(self) -> int:
        return len(self.sources) * len(self.targets) - len({*self.sources} & {*self.targets})


def fold(items: Iterable[tuple[str, str, Key]]) -> list[Folded[Key]]:
    """Connections with one key, as sources times targets."""
    sources: dict[tuple[str, Key], list[str]] = {}
    for source, target, key in items:
        sources.setdefault((target, key), []).append(source)
    # "All to all" gives each target other sources, until the target itself is counted in.
    with_self = Counter(
        (frozenset([*found, target]), key) for (target, key), found in sources.items()
    )
    rows: dict[tuple[frozenset[str], Key], Folded[Key]] = {}
    for (target, key), found in sources.items():
        if with_self[frozenset([*found, target]), key] > 1:
            found = sorted({*found, target}, key=lambda name: (name[0].isdigit(), name))
        rows.setdefault((frozenset(found), key), Folded(found, [], key)).targets.append(target)
    return list(rows.values())


def summary(names: Sequence[str], workloads: frozenset[str], others: Sequence[str]) -> str:
    """The names, or a phrase for them where they are all the workloads that they can be."""
    inside = [name for name in names if name in workloads]
    if len(inside) > _NAMED and len({*inside, *others} & workloads) == len(workloads):
        every = "every workload" if len(inside) == len(workloads) else "every other workload"
        names = [every, *(name for name in names if name not in workloads)]
    if len(names) > _NAMED + 1:
        return abridged(names, _NAMED)
    return ", ".join(names)


def arrow(sources: Sequence[str], targets: Sequence[str], workloads: frozenset[str]) -> str:
    return f"{summary(sources, workloads, targets)} → {summary(targets, workloads, sources)}"
