"""Every pair of ends that a policy bears on, with what each of some views allows between them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from preflight.impact.ends import Ranges
from preflight.impact.questions import Scope
from preflight.impact.views import Matrix, View
from preflight.policy.evaluate import Bounds, End
from preflight.policy.model import Direction
from preflight.policy.workloads import Workload

# The ends, the CIDRs that an outside end leaves out, and the bounds in each of two views.
Pair: TypeAlias = tuple[End, End, tuple[str, ...], Bounds, Bounds]


class Pairs:
    def __init__(self, first: View, second: View) -> None:
        self._first, self._second = first, second
        self._pods = first.outcome.inventory.workloads
        self._ranges = Ranges(first.outcome, (first, second))

    def borne(self, end: End, direction: Direction) -> bool:
        if not isinstance(end, Workload):
            return False
        return self._first.bears_on(end, direction) or self._second.bears_on(end, direction)

    def count(self) -> int:
        """About how many pairs of workloads `among_workloads` gives."""
        leaving = sum(self.borne(pod, "egress") for pod in self._pods)
        entering = sum(self.borne(pod, "ingress") for pod in self._pods)
        return leaving * len(self._pods) + (len(self._pods) - leaving) * entering

    def within(self, scope: Scope) -> Iterator[Pair]:
        sources: Sequence[End] = self._pods if scope.sources is None else scope.sources
        targets: Sequence[End] = self._pods if scope.destinations is None else scope.destinations
        if scope.sources is None and scope.destinations is None:
            yield from self.among_workloads()
        else:
            asked = len(sources) == len(targets) == 1 and None not in (
                scope.sources,
                scope.destinations,
            )
            for source in sources:
                for target in targets:
                    borne = self.borne(source, "egress") or self.borne(target, "ingress")
                    if asked or (borne and source is not target):
                        yield self._pair(source, target)
        for pod in sources if scope.destinations is None else ():
            if isinstance(pod, Workload) and self.borne(pod, "egress"):
                yield from (
                    self._pair(pod, r.end, r.excepts) for r in self._ranges.of(pod, "egress")
                )
        for pod in targets if scope.sources is None else ():
            if isinstance(pod, Workload) and self.borne(pod, "ingress"):
                yield from (
                    self._pair(r.end, pod, r.excepts) for r in self._ranges.of(pod, "ingress")
                )

    def among_workloads(self) -> Iterator[Pair]:
        first = Matrix(self._first)
        second = first if self._second is self._first else Matrix(self._second)
        guarded = [pod for pod in self._pods if self.borne(pod, "ingress")]
        for source in self._pods:
            targets = self._pods if self.borne(source, "egress") else guarded
            one = first.from_one(source, targets)
            other = one if second is first else second.from_one(source, targets)
            for target, left, right in zip(targets, one, other, strict=True):
                if target is not source:
                    yield source, target, (), left, right

    def _pair(self, source: End, target: End, excepts: tuple[str, ...] = ()) -> Pair:
        first = self._first.between(source, target)
        return source, target, excepts, first, self._second.between(source, target)
