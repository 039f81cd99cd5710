"""Markdown for a pull-request comment: the verdicts, then the findings with their fixes folded."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from preflight.model.clusters import WORST_FIRST, Cluster
from preflight.model.findings import SEVERITIES, FailOn, Finding, Fix, Report
from preflight.model.wording import plural
from preflight.report import prose, words
from preflight.report.markup import code, fenced, html_text, text

# GitHub refuses a comment over 65,536 characters. This leaves room for a bot's own lines.
LIMIT = 60_000
# Lets a bot find its earlier comment and update it.
MARKER = "<!-- preflight -->"

_RESERVE = 300
_MARKS = {"enforced": "✅", "partial": "⚠️", "none": "❌", "unknown": "❓"}


def render(report: Report, fail_on: FailOn = "error") -> str:
    outcome = "failed" if report.fails(fail_on) else "passed"
    blocks = [MARKER, f"## preflight {outcome}: {words.tally(report)}"]
    blocks += _table(report.clusters, LIMIT // 3)
    blocks.append("\n".join(_fit(_remarks(report), LIMIT // 10, "note")))
    blocks += _findings(report, LIMIT - _size(blocks))
    return "\n\n".join(block for block in blocks if block) + "\n"


def _table(clusters: Sequence[Cluster], room: int) -> list[str]:
    if not clusters:
        return []
    changes = any(cluster.previous for cluster in clusters)
    titles = ["Cluster", "Platform", *(["Before", "After"] if changes else ["Verdict"]), "Why"]
    worst_first = sorted(clusters, key=lambda cluster: WORST_FIRST.index(cluster.verdict))
    rows = [_row(_cells(cluster, changes)) for cluster in worst_first]
    return ["\n".join([_row(titles), _row(["---"] * len(titles)), *_fit(rows, room, "cluster")])]


def _cells(cluster: Cluster, changes: bool) -> list[str]:
    platform = f"{cluster.title or cluster.platform} {cluster.kubernetes or ''}"
    unbuilt = "not built" if cluster.exists is False else "not known"
    before = [_state(cluster.previous) if cluster.previous else unbuilt] if changes else []
    return [code(cluster.id), text(platform), *before, _state(cluster), text(cluster.reason)]


def _state(cluster: Cluster) -> str:
    return f"{_MARKS[cluster.verdict]} {text(prose.state(cluster))}"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _remarks(report: Report) -> list[str]:
    return _items(report.notes) + [
        f"- {code(cluster.id)}: {text(remark)}"
        for cluster in report.clusters
        for remark in prose.cluster_remarks(cluster, report)
    ]


def _findings(report: Report, room: int) -> list[str]:
    """Gravest first. Where room is short, naming every finding comes before explaining any."""
    ordered = sorted(report.findings, key=lambda f: (bool(f.waived), SEVERITIES.index(f.severity)))
    brief = [_heading(finding) for finding in ordered]
    spare = room - _size(brief) - _RESERVE
    if spare < 0:
        return _fit(brief, room, "finding")
    blocks: list[str] = []
    built = prose.built(report)
    for at, finding in enumerate(ordered):
        body = _body(finding, finding.cluster in built)
        spare -= _size(body)
        if spare < 0:
            return [*blocks, *brief[at:], _left_out(f"the details of the last {len(brief) - at}")]
        blocks += [brief[at], *body]
    return blocks


def _heading(finding: Finding) -> str:
    label = f"waived {finding.severity}" if finding.waived else finding.severity
    about = code(prose.about(finding))
    return f"**{label}** {code(finding.rule)} {about}: {text(finding.message)}"


def _body(finding: Finding, exists: bool) -> list[str]:
    trail = " via ".join(code(prose.place(step)) for step in prose.places(finding.origin))
    items = [*([f"- At {trail}"] if trail else []), *_items(prose.remarks(finding))]
    return ["\n".join(items), *(_fix(fix, exists) for fix in finding.fixes)]


def _fix(fix: Fix, exists: bool) -> str:
    parts = [
        f"<details><summary>{html_text(prose.fix_title(fix))}</summary>",
        text(f"{fix.where[:1].upper()}{fix.where[1:]}:") if fix.where else "",
        fenced(prose.snippet_lines(fix)),
        "\n".join(_items(prose.fix_remarks(fix, exists))),
        "</details>",
    ]
    return "\n\n".join(part for part in parts if part)


def _items(sentences: Iterable[str]) -> list[str]:
    return [f"- {text(sentence)}" for sentence in sentences]


def _fit(blocks: list[str], room: int, noun: str) -> list[str]:
    """As many as fit, and a line that counts the rest."""
    room -= _RESERVE
    for at, block in enumerate(blocks):
        room -= _size([block])
        if room < 0:
            return [*blocks[:at], "\n" + _left_out(plural(len(blocks) - at, f"more {noun}"))]
    return blocks


def _left_out(what: str) -> str:
    return f"_Left out to fit a comment: {what}. The text and JSON formats hold everything._"


def _size(blocks: Iterable[str]) -> int:
    """In bytes, which are never fewer than characters, however those are counted."""
    return sum(len(block.encode(errors="replace")) + 2 for block in blocks)
