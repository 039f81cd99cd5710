"""What `preflight fix` says beside its diff: each fix with its cost, and what is left."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from preflight.api.fixing import Patch
from preflight.model.findings import Finding
from preflight.report import prose, words
from preflight.report.terminal import Style, printable
from preflight.report.text import finding_lines, fix_lines, wrapped


def unmended(patch: Patch) -> list[Finding]:
    """Errors that are still there, but for those whose fix can only be a snippet."""
    held = {finding.cluster for finding in patch.held_back}
    return [
        finding
        for finding in patch.after.findings
        if finding.fails("error")
        and (
            not finding.fixes
            or finding.unwritten
            or finding.fixes[0].edits
            or finding.cluster in held
        )
    ]


def explain(patch: Patch, remarks: list[str], written: bool, style: Style) -> str:
    exists = {cluster.id: cluster.exists for cluster in patch.after.clusters}
    held = {(finding.rule, finding.cluster) for finding in patch.held_back}
    blocks = [list(_mended(f, exists.get(f.cluster or ""), written, style)) for f in patch.mended]
    for finding in patch.after.findings:
        if finding.fails("error") or (finding.fixes and finding.waived is None):
            lines = list(
                finding_lines(_with_reason(finding), exists.get(finding.cluster or ""), style)
            )
            if (finding.rule, finding.cluster) in held:
                lines.append(
                    "  Not written: Terraform would replace the cluster if it exists. Add --allow-replace."
                )
            blocks.append(lines)
    blocks.append(
        [line for text in (*remarks, _summary(patch, written)) for line in wrapped(printable(text))]
    )
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _with_reason(finding: Finding) -> Finding:
    if finding.fixes or finding.no_fix:
        return finding
    if finding.rule == "enforcement-unknown":
        return replace(
            finding, no_fix="Nothing is known to be wrong until what is missing is given."
        )
    return replace(
        finding, no_fix="No edit is sure to keep what its author meant; change it by hand."
    )


def _mended(finding: Finding, exists: bool | None, written: bool, style: Style) -> Iterator[str]:
    label = f"{'fixed' if written else 'fixes'}[{finding.rule}]"
    yield f"{style(label, 'green', 'bold')} {style(prose.about(finding), 'bold')}"
    yield from fix_lines(finding.fixes[0], exists, style, snippet=False)


def _summary(patch: Patch, written: bool) -> str:
    errors = [finding for finding in patch.after.findings if finding.fails("error")]
    left = len(unmended(patch))
    parts = []
    if patch.texts:
        files = words.plural(len(patch.texts), "file")
        names = ", ".join(sorted(patch.texts)[:5])
        parts.append(
            f"Wrote {files}: {names}."
            if written
            else f"The patch changes {files}; --write applies it."
        )
    if len(errors) > left:
        parts.append(
            "The input has no text to edit: make the change above by hand and check again, or "
            "give the source too."
        )
    if left:
        parts.append(f"{words.plural(left, 'error')} {'is' if left == 1 else 'are'} not mended.")
    return " ".join(parts) or "Nothing to change."
