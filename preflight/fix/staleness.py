"""Telling that a plan was made before its source was mended."""

from __future__ import annotations

from msgspec.structs import replace

from preflight.fix.trials import Trials
from preflight.model.errors import InputError
from preflight.model.findings import Finding
from preflight.model.options import Options
from preflight.model.resources import Stack
from preflight.survey.assess import Assessed, assess
from preflight.survey.clusters import survey
from preflight.survey.inputs import Inputs, wanted_types

ALREADY_IN_SOURCE = "The source no longer has this fault: make the plan again."
_OTHER_VARIABLES = (
    "The source has this fault only with the plan's variables. Make the plan again, or give the "
    "--var-file that it was made with."
)


class Staleness:
    def __init__(self, inputs: Inputs, options: Options, trials: Trials) -> None:
        self._inputs = inputs
        self._options = replace(options, allow_unknown=True)
        self._trials = trials
        self._alone: dict[Stack, dict[str, Assessed]] = {}

    def reason(self, planned: Assessed, written: Assessed, finding: Finding) -> str:
        """Why the source needs no edit for this finding of the plan. Empty if it does."""
        if self._is_ahead(written, planned, finding):
            return ALREADY_IN_SOURCE
        plan = planned.site.stack
        if plan not in self._alone:
            self._alone[plan] = self._without_variables(plan)
        alone = self._alone[plan].get(planned.site.resource.address)
        return _OTHER_VARIABLES if alone and self._is_ahead(alone, planned, finding) else ""

    def _is_ahead(self, written: Assessed, planned: Assessed, finding: Finding) -> bool:
        rules = {found.rule for found in self._trials.judged(written).cluster_findings}
        if written.cluster.verdict in ("none", "unknown") or finding.rule in rules:
            return False
        # No source shows that a change is refused, so the plan is taken without its past.
        now = assess(planned.cluster.id, planned.platform, replace(planned.site, previous=None))
        outcomes = {(c.verdict, c.engine and c.engine.name) for c in (now, written.cluster)}
        return len(outcomes) > 1 or bool(now.refusals)

    def _without_variables(self, plan: Stack) -> dict[str, Assessed]:
        from preflight.readers.hcl.root import read_root

        if plan.source is None or not plan.variables:
            return {}
        try:
            root = read_root(plan.source.name, wanted_types(), self._options, self._inputs.files)
            clusters = survey(replace(self._inputs, stacks=(root,)), self._options).assessed
        except InputError:
            return {}
        return {assessed.site.resource.address: assessed for assessed in clusters}
