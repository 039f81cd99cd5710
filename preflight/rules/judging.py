"""Running every rule on a cluster and the objects that go to it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from preflight.model.clusters import Cluster
from preflight.model.findings import Finding, PolicyResult
from preflight.model.options import Options
from preflight.model.resources import KubeObject
from preflight.rules.clusters import cluster_findings

if TYPE_CHECKING:
    from preflight.rules.policies.judge import PolicyJudge


class Judged(Struct, frozen=True):
    cluster_findings: Sequence[Finding] = ()
    policy_findings: Sequence[Finding] = ()
    policies: Sequence[PolicyResult] = ()
    notes: Sequence[str] = ()

    @property
    def findings(self) -> list[Finding]:
        return [*self.cluster_findings, *self.policy_findings]


class Judge:
    """Keeps the parsed policies between clusters, and loads their rules only if there are any."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._policy_judge: PolicyJudge | None = None

    def judge(
        self,
        cluster: Cluster | None,
        objects: Sequence[KubeObject],
        previous_objects: Sequence[KubeObject] = (),
    ) -> Judged:
        names = _policy_names(objects)
        own = cluster_findings(cluster, names, self._options.today) if cluster else []
        if not names:
            return Judged(own)
        if self._policy_judge is None:
            from preflight.rules.policies.judge import PolicyJudge

            self._policy_judge = PolicyJudge(self._options)
        judgement = self._policy_judge.judge(cluster, objects, previous_objects)
        return Judged(own, judgement.findings, judgement.policies, judgement.notes)


def _policy_names(objects: Sequence[KubeObject]) -> list[str]:
    if not objects:
        return []
    from preflight.policy.kinds import display_name, is_policy

    return [display_name(obj) for obj in objects if is_policy(obj)]
