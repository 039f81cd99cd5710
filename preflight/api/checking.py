"""`check`: from inputs to a report with verified fixes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from preflight.model.findings import SEVERITIES, Finding, PolicyResult, Report
from preflight.model.options import Options
from preflight.model.resources import Stack
from preflight.readers.files import Files
from preflight.rules.catalog import RULES
from preflight.rules.clusters import gap_finding
from preflight.rules.judging import Judge, Judged
from preflight.survey.assess import Assessed
from preflight.survey.clusters import Survey, settled, survey
from preflight.survey.inputs import Inputs, read_inputs


def check(
    inputs: Iterable[str | os.PathLike[str]] | str | os.PathLike[str],
    options: Options | None = None,
    files: Files | None = None,
) -> Report:
    """Check files and folders as `preflight check` does. Raises InputError if it cannot."""
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    options = options or Options()
    return check_inputs(
        read_inputs([os.fspath(path) for path in paths], options, files or Files()), options
    )


def check_stacks(stacks: Iterable[Stack], inputs: Sequence[str], options: Options) -> Report:
    """Check clusters that came from somewhere other than a file, with the policies in `inputs`."""
    read = read_inputs(inputs, options, Files()) if inputs else Inputs(Files())
    return check_inputs(replace(read, stacks=(*stacks, *read.stacks)), options)


def check_inputs(inputs: Inputs, options: Options, with_fixes: bool = True) -> Report:
    if options.resolve:
        from preflight.api.resolving import resolved

        inputs = resolved(inputs, options)
    options = settled(options, inputs)
    found = survey(inputs, options)
    judge = Judge(options)
    judged = judge_all(found, judge)
    results = judged.values()
    findings = [finding for result in results for finding in result.findings]
    if with_fixes and findings:
        from preflight.fix import fixer

        findings = fixer.with_fixes(inputs, options, judge, found, judged)
    findings += map(gap_finding, found.gaps)
    policies = _merged(policy for result in results for policy in result.policies)
    notes = dict.fromkeys(note for result in results for note in result.notes)
    return Report(
        tuple(assessed.cluster for assessed in found.assessed),
        policies,
        configured(findings, options),
        (*found.notes, *notes, *_notes(found, policies)),
        _closed_by_plan(found.assessed),
    )


def judge_all(found: Survey, judge: Judge) -> dict[Assessed | None, Judged]:
    """None stands for the objects that go to no cluster."""
    judged: dict[Assessed | None, Judged] = {
        subject: judge.judge(subject.cluster, subject.objects, subject.previous_objects)
        for subject in found.assessed
    }
    if found.loose:
        judged[None] = judge.judge(None, found.loose)
    return judged


def configured(findings: Iterable[Finding], options: Options) -> tuple[Finding, ...]:
    """Each finding once, at the severity that the user chose, with waivers applied, in order."""
    distinct: dict[tuple[object, ...], Finding] = {}
    for found in findings:
        if options.allow_unknown and found.rule == "enforcement-unknown":
            found = replace(found, severity="warning")
        distinct.setdefault(
            (found.rule, found.cluster, found.subject, found.message, found.origin), found
        )
    chosen = list(distinct.values())
    if options.config.file or options.config.waivers or options.config.severities:
        from preflight.rules.waivers import apply_config

        chosen = apply_config(chosen, options.config, options.today)
    rules = list(RULES)
    return tuple(
        sorted(
            chosen,
            key=lambda f: (
                f.waived is not None,
                SEVERITIES.index(f.severity),
                rules.index(f.rule),
                f.cluster or "",
                f.subject,
                f.origin.path,
                f.message,
            ),
        )
    )


def _merged(results: Iterable[PolicyResult]) -> tuple[PolicyResult, ...]:
    by_id: dict[str, PolicyResult] = {}
    for result in results:
        if first := by_id.get(result.id):
            result = replace(
                first,
                features=tuple(sorted({*first.features, *result.features})),
                status={**first.status, **result.status},
                previous_status={**first.previous_status, **result.previous_status},
            )
        by_id[result.id] = result
    return tuple(by_id[name] for name in sorted(by_id))


def _notes(found: Survey, policies: Sequence[PolicyResult]) -> list[str]:
    unplaced = any(not policy.status for policy in policies)
    if found.assessed:
        return [
            "Some policies go to no cluster of the input; their enforcement was not checked."
        ] * unplaced
    if policies:
        return [
            "No cluster is in the input, so enforcement was not checked. Add the cluster's "
            "definition, or declare one with --engine and --kubernetes."
        ]
    return ["No cluster and no policy is in the input, so enforcement was not checked."]


def _closed_by_plan(clusters: Sequence[Assessed]) -> dict[str, int]:
    counts = {}
    for assessed in clusters:
        after, before = assessed.cluster, assessed.cluster.previous
        if before is not None and assessed.objects and after.engine not in (None, before.engine):
            from preflight.fix.effects import closed_connections

            if (count := closed_connections(before, after, assessed.objects)) is not None:
                counts[after.id] = count
    return counts
