"""`fix`: edit in memory until nothing more can be mended, then read the whole input once more."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from preflight.api.checking import check_inputs, judge_all
from preflight.fix.applying import apply_edits
from preflight.fix.clusters import with_trials
from preflight.fix.policies import PolicyFixer
from preflight.fix.recheck import Seat, seated
from preflight.fix.staleness import ALREADY_IN_SOURCE
from preflight.fix.trials import Trials
from preflight.fix.writer import Case, Writer, Written
from preflight.model.findings import Finding, Report
from preflight.model.options import Options
from preflight.model.resources import Overlay, Stack
from preflight.readers import kubernetes_terraform
from preflight.readers.files import Files
from preflight.rules.judging import Judge
from preflight.survey.clusters import settled, survey
from preflight.survey.inputs import Inputs, read_inputs

# Each round mends one finding of every policy, and one fix can uncover the next.
_POLICY_ROUNDS = 100


class Patch(Struct, frozen=True):
    files: Files
    # The new text of each changed file.
    texts: Overlay
    # Findings whose first fix is in `texts`.
    mended: tuple[Finding, ...]
    # Whether Terraform would replace a cluster after one of those fixes.
    replacing: bool
    # Findings whose fix was left out for that reason.
    held_back: tuple[Finding, ...]
    # Plans that do not show what their source now says.
    stale: tuple[str, ...]
    # The edited input, checked again.
    after: Report


def fix(paths: Sequence[str], options: Options, allow_replace: bool = True) -> Patch:
    files = Files()
    given = read_inputs(paths, options, files)
    mending = _Mending(given, settled(options, given), allow_replace)
    # A policy's own error can be what stops a cluster's fix, and an engine wakes warnings.
    mending.mend_policies()
    mending.mend_clusters()
    mending.mend_policies()
    # A file that was read by several names is written once.
    overlay = mending.inputs.files.overlay
    names = {os.path.realpath(name): name for name in sorted(overlay, reverse=True)}
    return Patch(
        files,
        {name: overlay[name] for name in names.values()},
        tuple(mending.mended),
        mending.replacing,
        tuple(mending.held_back),
        tuple(given.stacks[index].name for index in sorted(mending.stale)),
        mending.report(),
    )


class _Mending:
    def __init__(self, inputs: Inputs, options: Options, allow_replace: bool) -> None:
        self.inputs = inputs
        self.mended: list[Finding] = []
        self.replacing = False
        self.held_back: list[Finding] = []
        # Positions of the plans for which their source now stands.
        self.stale: set[int] = set()
        self._given = inputs
        self._options = options
        self._allow_replace = allow_replace
        self._judge = Judge(options)
        self._changed: set[Seat] = set()
        self._unwritten: dict[tuple[str, str], str] = {}

    def mend_policies(self) -> None:
        for _ in range(_POLICY_ROUNDS):
            found = survey(self.inputs, self._options)
            judged = judge_all(found, self._judge)
            batch = PolicyFixer(self.inputs, self._options, self._judge, found, judged).writable()
            if not batch:
                return
            self.mended += batch
            self.inputs = apply_edits(self.inputs, [e for f in batch for e in f.fixes[0].edits])

    def mend_clusters(self) -> None:
        clusters = survey(self.inputs, self._options).assessed
        trials = Trials(self._judge, self._options)
        writer = Writer(self.inputs, self._options, clusters, trials)
        waiting = [case for seat in writer.subjects for case in writer.cases(seat)]
        waiting = [case for case in waiting if writer.can_try(case)]
        while waiting:
            case, *waiting = waiting
            outcome = writer.write(case)
            if isinstance(outcome, Written):
                done = self._take(writer, outcome, waiting)
                waiting = [other for other in waiting if other.seat not in done.cured]
            elif outcome.reason == ALREADY_IN_SOURCE:
                self._changed.add(case.seat)
            else:
                self._unwritten[case.finding.rule, case.finding.subject] = outcome.reason
        self._move_to_sources(writer.draft.inputs if self._changed else self.inputs)

    def _take(self, writer: Writer, written: Written, others: Sequence[Case]) -> Written:
        case, trial = written.lead
        stack = case.subject.site.stack
        replaces = trial.replaces and (stack.source or stack).kind == "source"
        written = writer.with_likes(written, others)
        findings = [with_trials(c.subject, c.finding, [t]) for c, t in written.cured.values()]
        if replaces and not self._allow_replace:
            self.held_back += findings
            return written
        self.mended += findings
        self.replacing |= replaces
        self._changed.update(written.cured)
        writer.draft = written.draft
        return written

    def _move_to_sources(self, edited: Inputs) -> None:
        """A plan cannot be edited, so its source stands for it wherever that is to change."""
        stacks = []
        places = {index for index, _ in self._changed}
        for index, (given, text) in enumerate(zip(self.inputs.stacks, edited.stacks, strict=True)):
            text = text.source or text
            if given.source is not None and index not in places and not self._has_policy_fix(given):
                text = replace(given, source=text)
            elif given.source is not None:
                self.stale.add(index)
            stacks.append(text)
        self.inputs = replace(edited, stacks=tuple(stacks))

    def _has_policy_fix(self, plan: Stack) -> bool:
        if not plan.of_type(*kubernetes_terraform.TYPES):
            return False
        alone = Inputs(self.inputs.files, (plan,)).through_source([plan])
        found = survey(alone, replace(self._options, allow_unknown=True))
        judged = judge_all(found, self._judge)
        return bool(PolicyFixer(alone, self._options, self._judge, found, judged).writable())

    def report(self) -> Report:
        report = check_inputs(self.inputs, self._options)
        findings = self._with_planned(report) if self.stale else report.findings
        return replace(report, findings=tuple(map(self._with_obstacle, findings)))

    def _with_obstacle(self, finding: Finding) -> Finding:
        """`check` tries to write only its first few fixes."""
        reason = self._unwritten.get((finding.rule, finding.subject), "") if finding.fixes else ""
        return replace(finding, unwritten=finding.unwritten or reason)

    def _with_planned(self, report: Report) -> Iterator[Finding]:
        """On a cluster that was not edited the plan still knows best: a refused change, a value."""
        stacks = [
            replace(given, source=now) if index in self.stale else now
            for index, (given, now) in enumerate(
                zip(self._given.stacks, self.inputs.stacks, strict=True)
            )
        ]
        planned = replace(self.inputs, stacks=tuple(stacks))
        as_written, as_planned = self._unedited(self.inputs), self._unedited(planned)
        yield from (f for f in report.findings if f.subject not in as_written)
        findings = check_inputs(planned, self._options).findings
        yield from (f for f in findings if f.subject in as_planned)

    def _unedited(self, inputs: Inputs) -> set[str]:
        clusters = seated(survey(inputs, self._options).assessed, inputs)
        return {
            assessed.cluster.id
            for seat, assessed in clusters.items()
            if seat[0] in self.stale and seat not in self._changed
        }
