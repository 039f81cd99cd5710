"""`fix`: edit in memory until nothing more can be mended, then read the whole input once more."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct

from preflight.api.checking import check_inputs
from preflight.fix.clusters import ALREADY_IN_SOURCE, CURABLE, ClusterFixer
from preflight.fix.policies import PolicyFixer, apply_edits
from preflight.fix.recheck import stacks_reading
from preflight.model.findings import Finding, Report
from preflight.model.options import Options
from preflight.model.resources import Overlay
from preflight.readers.files import Files
from preflight.rules.judging import Judge
from preflight.rules.waivers import apply_config
from preflight.survey.assess import Assessed
from preflight.survey.clusters import settled, survey
from preflight.survey.inputs import Inputs, read_inputs

# Each round mends one finding of every policy, and one fix can uncover the next.
_POLICY_ROUNDS = 25


class Patch(Struct, frozen=True):
    files: Files
    # The new text of each changed file.
    texts: Overlay
    # Findings whose first fix is in `texts`.
    mended: tuple[Finding, ...]
    # Findings whose fix was left out because Terraform would replace the cluster.
    held_back: tuple[Finding, ...]
    # The edited input, checked again.
    after: Report


def fix(paths: Sequence[str], options: Options, allow_replace: bool = True) -> Patch:
    files = Files()
    inputs = read_inputs(paths, options, files)
    mending = _Mending(inputs, settled(options, inputs), allow_replace)
    mending.run()
    texts = dict(mending.inputs.files.overlay)
    after = check_inputs(mending.final_inputs(), options)
    return Patch(files, texts, tuple(mending.mended), tuple(mending.held_back.values()), after)


class _Mending:
    def __init__(self, inputs: Inputs, options: Options, allow_replace: bool) -> None:
        self.inputs = inputs
        self.mended: list[Finding] = []
        self.held_back: dict[str, Finding] = {}
        self._options = options
        self._allow_replace = allow_replace
        self._judge = Judge(options)
        self._settled: set[str] = set()
        # Positions of the plans that no longer show what their source says.
        self._stale: set[int] = set()

    def run(self) -> None:
        # A policy's own error can be what stops a cluster's fix, and an engine wakes warnings.
        self._mend_policies()
        self._mend_clusters()
        self.inputs = self.inputs.through_source([self.inputs.stacks[i] for i in self._stale])
        self._mend_policies()

    def final_inputs(self) -> Inputs:
        edited = [stack for stack in self.inputs.stacks if stack.kind == "source"]
        return self.inputs.edited({}, edited if self.mended else ())

    def _counts(self, findings: Sequence[Finding]) -> list[Finding]:
        """A waived finding is the user's decision, and is left alone."""
        configured = apply_config(findings, self._options.config, self._options.today)
        return [finding for finding in configured[: len(findings)] if finding.waived is None]

    def _mend_clusters(self) -> None:
        while self._mend_a_cluster():
            pass

    def _mend_a_cluster(self) -> bool:
        found = survey(self.inputs, self._options)
        fixer = ClusterFixer(
            self.inputs, self._options, self._judge, found, len(found.assessed) * len(CURABLE)
        )
        for subject in found.assessed:
            if subject.cluster.id in self._settled:
                continue
            self._settled.add(subject.cluster.id)
            judged = self._judge.judge(subject.cluster, subject.objects)
            for finding in self._wanted(judged.cluster_findings):
                if self._take(subject, fixer.with_fixes(subject, finding, judged)):
                    return True
        return False

    def _wanted(self, findings: Sequence[Finding]) -> Iterator[Finding]:
        for finding in self._counts(findings):
            # Moving off an engine that still works re-images nodes, so it needs asking for.
            if finding.rule != "engine-retiring" or self._options.fix_engine:
                yield finding

    def _take(self, subject: Assessed, finding: Finding) -> bool:
        stack = next((s for s in self.inputs.stacks if subject.site.stack in (s, s.source)), None)
        edits = finding.fixes[0].edits if finding.fixes else ()
        if stack is None or not (edits or finding.unwritten == ALREADY_IN_SOURCE):
            return False
        by_terraform = (stack.source or stack).kind == "source"
        if (
            edits
            and by_terraform
            and finding.fixes[0].cost == "cluster-replaced"
            and not self._allow_replace
        ):
            self.held_back.setdefault(subject.cluster.id, finding)
            return False
        self._stale.add(self.inputs.stacks.index(stack))
        if edits:
            self.mended.append(finding)
            stacks = stacks_reading(edits, stack, self.inputs)
            self.inputs = self.inputs.edited(self.inputs.files.apply(edits), stacks)
        return bool(edits)

    def _mend_policies(self) -> None:
        for _ in range(_POLICY_ROUNDS):
            batch = self._policy_batch()
            if not batch:
                return
            self.mended += batch
            self.inputs = apply_edits(
                self.inputs, [e for finding in batch for e in finding.fixes[0].edits]
            )

    def _policy_batch(self) -> list[Finding]:
        """One writable fix a policy, for the first cluster that has any."""
        found = survey(self.inputs, self._options)
        fixer = PolicyFixer(self.inputs, self._options, self._judge, found)
        for subject in [*found.assessed, *([None] if found.loose else [])]:
            objects = subject.objects if subject else found.loose
            judged = self._judge.judge(subject.cluster if subject else None, objects)
            batch: dict[str, Finding] = {}
            for finding in self._counts(fixer.with_fixes(subject, judged)):
                if finding.fixes and finding.fixes[0].edits:
                    batch.setdefault(finding.subject, finding)
            if batch:
                return list(batch.values())
        return []
