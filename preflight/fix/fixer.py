"""Giving the findings of a check their fixes."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from preflight.fix.clusters import ClusterFixer
from preflight.model.findings import Finding
from preflight.model.options import Options
from preflight.rules.judging import Judge, Judged
from preflight.survey.assess import Assessed
from preflight.survey.clusters import Survey
from preflight.survey.inputs import Inputs

if TYPE_CHECKING:
    from preflight.fix.policies import PolicyFixer

# A recheck reads a root module and judges all its clusters again. For a large failing fleet that
# would be quadratic, so `check` simulates the rest; `fix` rechecks every one.
_RECHECKS = 10


class Fixer:
    def __init__(self, inputs: Inputs, options: Options, judge: Judge, found: Survey) -> None:
        self._arguments = inputs, options, judge, found
        self._clusters = ClusterFixer(*self._arguments, _RECHECKS)

    def with_fixes(self, subject: Assessed | None, judged: Judged) -> list[Finding]:
        own = [
            self._clusters.with_fixes(subject, f, judged)
            for f in judged.cluster_findings
            if subject
        ]
        if any(finding.candidates for finding in judged.policy_findings):
            return [*own, *self._policies.with_fixes(subject, judged)]
        return [*own, *judged.policy_findings]

    @cached_property
    def _policies(self) -> PolicyFixer:
        from preflight.fix.policies import PolicyFixer

        return PolicyFixer(*self._arguments)
