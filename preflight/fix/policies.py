"""Verifying the fixes that policy rules propose, many in one reading so that cost stays linear."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice, zip_longest

from msgspec.structs import replace

from preflight.fix.editors import alternatives, target_of
from preflight.fix.effects import Verified, brought, identity
from preflight.fix.simulate import changed_objects
from preflight.model.changes import AddObject, Change, Edit, Obstacle
from preflight.model.errors import InputError
from preflight.model.findings import Finding
from preflight.model.options import Options
from preflight.model.resources import KubeObject, Stack
from preflight.rules.judging import Judge, Judged
from preflight.survey.assess import Assessed
from preflight.survey.clusters import Survey, survey
from preflight.survey.inputs import Inputs

# A reading tries one fix on each policy, so this many findings of one policy get theirs.
_READINGS = 4


class PolicyFixer:
    def __init__(self, inputs: Inputs, options: Options, judge: Judge, found: Survey) -> None:
        self._inputs = inputs
        self._options = options
        self._judge = judge
        self._loose = found.loose
        self._edited: dict[tuple[Edit, ...], Inputs] = {}

    def with_fixes(self, subject: Assessed | None, judged: Judged) -> list[Finding]:
        findings = list(judged.policy_findings)
        by_policy: dict[str, list[int]] = {}
        verified: dict[int, Verified] = {}
        for index, finding in enumerate(findings):
            if finding.candidates and finding.candidates[0].changes:
                by_policy.setdefault(finding.subject, []).append(index)
            elif finding.candidates:
                verified[index] = Verified(finding.candidates[0], None)
        for batch in islice(zip_longest(*by_policy.values()), _READINGS):
            verified.update(self._verified(subject, findings, [i for i in batch if i is not None]))
        cost_free = subject is not None and subject.cluster.exists is False
        for index, found in verified.items():
            findings[index] = replace(
                findings[index], fixes=(found.fix("none" if cost_free else "in-place"),)
            )
        return findings

    def _verified(
        self, subject: Assessed | None, findings: list[Finding], batch: list[int]
    ) -> dict[int, Verified]:
        edits = {index: found for index in batch if (found := self._edits(findings[index]))}
        after = (
            self._reread(subject, [edit for found in edits.values() for edit in found])
            if edits
            else None
        )
        written = self._standing(findings, list(edits), after) if after is not None else {}
        results = {
            i: replace(found, proof="rechecked", edits=edits[i]) for i, found in written.items()
        }
        if rest := [index for index in batch if index not in results]:
            changes = [change for index in rest for change in findings[index].candidates[0].changes]
            objects = changed_objects(subject.objects if subject else self._loose, changes)
            judged = self._judge.judge(subject.cluster if subject else None, objects)
            results.update(self._standing(findings, rest, judged.policy_findings))
        return results

    def _edits(self, finding: Finding) -> tuple[Edit, ...]:
        changes = _as_written(finding.candidates[0].changes)
        if not changes:
            return ()
        target = target_of(changes[0])
        stack = self._stack_of(target) if isinstance(target, KubeObject) else None
        file = target.origin.file if target else None
        if stack is None and file not in self._inputs.objects_by_file:
            return ()
        found = alternatives(changes, stack, self._inputs.files, self._options)
        return tuple(next((edits for edits in found if not isinstance(edits, Obstacle)), ()))

    def _stack_of(self, obj: KubeObject) -> Stack | None:
        if obj.resource is None:
            return None
        sources = [stack for stack in self._inputs.stacks if stack.kind == "source"]
        values = obj.resource.values
        return next((s for s in sources if any(r.values is values for r in s.resources)), None)

    def _reread(self, subject: Assessed | None, edits: list[Edit]) -> Sequence[Finding] | None:
        try:
            if tuple(edits) not in self._edited:
                self._edited[tuple(edits)] = apply_edits(self._inputs, edits)
            found = survey(
                self._edited[tuple(edits)],
                self._options,
                only=[subject.cluster.id] if subject else [],
            )
        except InputError:
            return None
        if subject is None:
            return self._judge.judge(None, found.loose).policy_findings
        return next(
            (self._judge.judge(a.cluster, a.objects).policy_findings for a in found.assessed), None
        )

    def _standing(
        self, before: list[Finding], tried: list[int], after: Sequence[Finding]
    ) -> dict[int, Verified]:
        """The fixes whose finding is gone, and whose policy has no new error."""
        remaining = set(map(identity, after))
        subjects = {before[index].subject for index in tried}
        new: dict[str, list[Finding]] = {}
        for finding in brought(before, after, self._options):
            new.setdefault(finding.subject if finding.subject in subjects else "", []).append(
                finding
            )
        # A new error on some other object cannot be laid at one fix's door, so none stands.
        if any(finding.severity == "error" for finding in new.get("", ())):
            return {}
        standing = {}
        for index in tried:
            finding = before[index]
            own = tuple(new.get(finding.subject, ()))
            if identity(finding) not in remaining and all(f.severity != "error" for f in own):
                standing[index] = Verified(finding.candidates[0], "simulated", own)
        return standing


def _as_written(changes: Sequence[Change]) -> list[Change]:
    """Aimed at the files' own objects. Empty if one of them cannot be edited there."""
    aimed = []
    for change in changes:
        target = target_of(change)
        if not isinstance(target, KubeObject) or target.written is None:
            aimed.append(change)
        elif target.editable is None:
            return []
        else:
            field = "after" if isinstance(change, AddObject) else "target"
            aimed.append(replace(change, **{field: target.editable}))
    return aimed


def apply_edits(inputs: Inputs, edits: Sequence[Edit]) -> Inputs:
    """Terraform source is read again only if more than plain manifests were edited."""
    overlay = inputs.files.apply(edits)
    in_source = any(name not in inputs.objects_by_file for name in overlay)
    return inputs.edited(overlay, [s for s in inputs.stacks if in_source and s.kind == "source"])
