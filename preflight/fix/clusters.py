"""Finding, for a finding on a cluster, the platform's candidates that really cure it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from preflight.fix.effects import Verified, brought, closed_connections, identity
from preflight.fix.recheck import Seat, rereads, seat_of, seated
from preflight.fix.simulate import simulated
from preflight.model.changes import AddOps, Candidate, Obstacle, SetValue
from preflight.model.clusters import Cost
from preflight.model.findings import Finding, Fix
from preflight.model.options import Options
from preflight.model.resources import Resource
from preflight.model.values import Unknown
from preflight.rules.judging import Judge, Judged
from preflight.survey.assess import Assessed
from preflight.survey.clusters import Survey, survey
from preflight.survey.inputs import Inputs

CURABLE = (
    "invalid-network-config",
    "enforcement-removed",
    "not-enforced",
    "nodes-not-enforced",
    "enforcement-unknown",
    "engine-retiring",
)
ALREADY_IN_SOURCE = "The source no longer has this fault: make the plan again."
# These findings do not come of a fix: those nodes were open before, and the cost says the rest.
_NO_NEW_ERROR, _NO_BITE = "nodes-not-enforced", "disruptive-change"


class _Trial(Struct, frozen=True):
    verified: Verified
    after: Assessed


class ClusterFixer:
    """`rechecks` bounds how many findings get their text edited; the rest are simulated."""

    def __init__(
        self, inputs: Inputs, options: Options, judge: Judge, found: Survey, rechecks: int
    ) -> None:
        self._inputs = inputs
        self._options = options
        self._judge = judge
        self._found = found
        self._rechecks = rechecks
        self._in_text: tuple[Inputs, dict[Seat, Assessed]] | None = None

    def with_fixes(self, subject: Assessed, finding: Finding, judged: Judged) -> Finding:
        if finding.rule not in CURABLE:
            return finding
        reasons: list[str] = []
        trials = self._simulated(subject, finding, judged, reasons)
        unwritten: list[str] = []
        written = self._written(subject, finding, judged, trials, unwritten)
        if written is not None:
            engine = written.verified.candidate.engine
            trials = [written, *(t for t in trials if t.verified.candidate.engine != engine)]
        if not trials:
            advice = [pool.advice for pool in subject.cluster.pools if pool.coverage == "uncovered"]
            why = (
                [*filter(None, advice), *unwritten, *reasons]
                if finding.rule != "enforcement-unknown"
                else []
            )
            return replace(finding, no_fix=_sentences(why))
        fixes = tuple(self._fix(subject, trial, first=trial is trials[0]) for trial in trials)
        return replace(finding, fixes=fixes, unwritten="" if written else _sentences(unwritten[:1]))

    def _simulated(
        self, subject: Assessed, finding: Finding, judged: Judged, reasons: list[str]
    ) -> list[_Trial]:
        trials = []
        for candidate in _candidates(subject, finding, reasons):
            if not isinstance(candidate.changes[0], AddOps):
                outcome = self._tried(candidate, finding, judged, simulated(subject, candidate))
                reasons += [outcome] if isinstance(outcome, str) else []
                trials += [] if isinstance(outcome, str) else [outcome]
        return sorted(trials, key=lambda trial: _rank(subject, trial))

    def _written(
        self,
        subject: Assessed,
        finding: Finding,
        judged: Judged,
        trials: Sequence[_Trial],
        reasons: list[str],
    ) -> _Trial | None:
        """The best candidate that can be written and still cures the finding when read back."""
        stack = subject.site.stack
        only_text = stack.kind == "bosh"
        if (stack.source or stack).reread is None or not (
            only_text or (trials and self._rechecks > 0)
        ):
            return None
        self._rechecks -= 1
        inputs, before = self._text()
        twin = before.get(seat_of(subject, self._inputs))
        if twin is None:
            reasons.append("The source that was given does not define this cluster.")
            return None
        if stack.source is not None:
            judged = self._judge.judge(twin.cluster, twin.objects)
            if twin.cluster.verdict == "enforced" and finding.rule not in {
                f.rule for f in judged.findings
            }:
                reasons.append(ALREADY_IN_SOURCE)
                return None
        for candidate in _as_written(twin, finding, trials, only_text):
            for outcome in self._read_back(twin, candidate, finding, judged, inputs, before):
                if not isinstance(outcome, str):
                    return outcome
                reasons.append(outcome)
        return None

    def _read_back(
        self,
        twin: Assessed,
        candidate: Candidate,
        finding: Finding,
        judged: Judged,
        inputs: Inputs,
        before: dict[Seat, Assessed],
    ) -> Iterator[_Trial | str]:
        for read in rereads(twin, candidate, inputs, before, self._options):
            outcome = (
                read.reason
                if isinstance(read, Obstacle)
                else self._tried(candidate, finding, judged, read.cluster)
            )
            if isinstance(read, Obstacle) or isinstance(outcome, str):
                yield str(outcome)
                continue
            trial = _Trial(
                replace(outcome.verified, proof="rechecked", edits=read.edits), outcome.after
            )
            # One line may decide for several clusters if they all need this very fix.
            if self._all_want(candidate, read.disturbed):
                yield trial
            else:
                yield f"The place that decides it also decides for {read.disturbed[0]}."

    def _all_want(self, candidate: Candidate, ids: Sequence[str]) -> bool:
        for other in (a for a in self._found.assessed if a.cluster.id in ids):
            judged = self._judge.judge(other.cluster, other.objects)
            finding = next((f for f in judged.cluster_findings if f.rule in CURABLE[:4]), None)
            trials = self._simulated(other, finding, judged, []) if finding else []
            best = trials[0].verified.candidate if trials else None
            if best is None or (best.snippet.template, best.engine, best.cost) != (
                candidate.snippet.template,
                candidate.engine,
                candidate.cost,
            ):
                return False
        return True

    def _text(self) -> tuple[Inputs, dict[Seat, Assessed]]:
        """The clusters as the text defines them, which for a plan is its source."""
        if self._in_text is None:
            inputs = self._inputs.through_source(self._inputs.stacks)
            same = inputs.stacks == self._inputs.stacks
            clusters = (
                self._found.assessed
                if same
                else survey(inputs, replace(self._options, allow_unknown=True)).assessed
            )
            self._in_text = inputs, seated(clusters, inputs)
        return self._in_text

    def _tried(
        self, candidate: Candidate, finding: Finding, before: Judged, after: Assessed
    ) -> _Trial | str:
        """The trial if the candidate stands, or the reason why it does not."""
        findings = self._judge.judge(after.cluster, after.objects).findings
        new = [f for f in brought(before.findings, findings, self._options) if f.rule != _NO_BITE]
        errors = [
            f
            for f in new
            if f.severity == "error"
            and (f.rule != _NO_NEW_ERROR or finding.rule == "engine-retiring")
        ]
        name = candidate.engine or "The change"
        if errors:
            return (
                f"{name} would bring {errors[0].rule} on {errors[0].subject}: {errors[0].message}."
            )
        if after.cluster.verdict in ("none", "unknown") or identity(finding) in map(
            identity, findings
        ):
            return f"{name} would not cure it."
        return _Trial(Verified(candidate, "simulated", tuple(new)), after)

    def _fix(self, subject: Assessed, trial: _Trial, first: bool) -> Fix:
        cost: Cost = trial.verified.candidate.cost
        after = trial.after.cluster
        if subject.cluster.exists is False:
            cost = "none"
        elif (
            after.previous is not None
            and after.engine == after.previous.engine
            and not after.replaced
        ):
            # It only takes back a change that has not been applied.
            cost = "in-place"
        closes = closed_connections(subject.cluster, after, subject.objects) if first else None
        return replace(trial.verified.fix(cost, closes), after=after)


def _candidates(subject: Assessed, finding: Finding, reasons: list[str]) -> Iterator[Candidate]:
    offered: list[Candidate | Obstacle] = []
    if subject.releases and subject.cluster.verdict == "none":
        from preflight.fix.charts import chart_candidates

        offered += chart_candidates(subject)
    for item in (*offered, *subject.platform.fixes(subject.site, subject.cluster, finding)):
        if isinstance(item, Obstacle):
            reasons.append(item.reason)
        elif item.changes and not _overwrites_unknown(item):
            yield item


def _overwrites_unknown(candidate: Candidate) -> bool:
    """An unset variable is the user's choice still to come, not a fault to write over."""
    return any(
        isinstance(change.target.values.get(*change.path), Unknown)
        for change in candidate.changes
        if isinstance(change, SetValue) and isinstance(change.target, Resource) and not change.inner
    )


def _as_written(
    twin: Assessed, finding: Finding, trials: Sequence[_Trial], all_of_them: bool
) -> list[Candidate]:
    """The candidates that stood simulation, in that order, aimed at the text's own resources."""
    own = list(_candidates(twin, finding, []))
    if all_of_them:
        return own
    stood = [trial.verified.candidate for trial in trials]
    return [
        replace(best, changes=mine.changes)
        for best in stood
        for mine in own
        if mine.engine == best.engine
    ]


def _rank(subject: Assessed, trial: _Trial) -> tuple[bool, bool, bool]:
    """Full coverage first, then keeping the cluster, then the engine that it runs today."""
    cluster, candidate = subject.cluster, trial.verified.candidate
    replaces = candidate.cost == "cluster-replaced" and cluster.exists is not False
    running = cluster.previous.engine if cluster.previous else None
    switches = running is not None and running.name != candidate.engine
    return trial.after.cluster.verdict != "enforced", replaces, switches


def _sentences(reasons: Sequence[str]) -> str:
    return " ".join(f"{reason.rstrip('.')}." for reason in dict.fromkeys(reasons))
