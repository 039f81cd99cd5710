"""SARIF 2.1.0, within the subset that GitHub's code scanning takes."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from preflight.model.about import VERSION
from preflight.model.findings import FailOn, Finding, Report
from preflight.model.values import Origin
from preflight.report import prose
from preflight.rules.catalog import RULES, page

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def render(report: Report, fail_on: FailOn = "error") -> str:
    rules = sorted({finding.rule for finding in report.findings})
    built = prose.built(report)
    notifications = [
        {"level": "note", "message": _message([line])} for line in prose.overview(report)
    ]
    run = {
        "tool": {
            "driver": {
                "name": "preflight",
                "semanticVersion": VERSION,
                "rules": [_rule(name) for name in rules],
            }
        },
        "columnKind": "unicodeCodePoints",
        "invocations": [
            {
                "executionSuccessful": True,
                "exitCode": int(report.fails(fail_on)),
                "toolExecutionNotifications": notifications,
            }
        ],
        "results": [
            _result(finding, rules.index(finding.rule), fingerprint, built)
            for finding, fingerprint in zip(report.findings, _fingerprints(report), strict=True)
        ],
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(name: str) -> dict[str, Any]:
    rule, manual = RULES[name], _literal(page(name))
    return {
        "id": name,
        "name": name.title().replace("-", ""),
        "shortDescription": {"text": f"{rule.summary}."},
        # GitHub takes no more here.
        "fullDescription": {"text": " ".join(manual.partition("\n\n")[0].split())[:1000]},
        "help": {"text": manual, "markdown": manual},
        "defaultConfiguration": {"level": rule.severity},
        "properties": {"tags": ["security", "kubernetes", "network-policy"]},
    }


def _result(finding: Finding, rule_index: int, fingerprint: str, built: set[str]) -> dict[str, Any]:
    first, *others = prose.places(finding.origin) or [finding.origin]
    subject = {"fullyQualifiedName": finding.subject, "kind": "resource"}
    result: dict[str, Any] = {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        # GitHub ignores `suppressions`, so a waived error would still block the merge.
        "level": "note" if finding.waived else finding.severity,
        "message": _message(prose.finding_lines(finding, built)),
        "locations": [{"physicalLocation": _physical(first), "logicalLocations": [subject]}],
        "relatedLocations": [
            {
                "id": number,
                "physicalLocation": _physical(step),
                "message": _message([f"The value comes through {prose.place(step)}"]),
            }
            for number, step in enumerate(others, 1)
        ],
        # GitHub reads only the second. Left to itself it would hash the line, and a plan is
        # one line that changes with every run.
        "partialFingerprints": {
            "preflight/v1": fingerprint,
            "primaryLocationLineHash": fingerprint,
        },
        "suppressions": [],
        "properties": {
            "severity": finding.severity,
            "cluster": finding.cluster,
            "effect": finding.effect,
        },
    }
    if finding.waived:
        justification = prose.waiver(finding.waived)
        result["suppressions"] = [
            {"kind": "external", "status": "accepted", "justification": justification}
        ]
    return result


def _fingerprints(report: Report) -> Iterable[str]:
    """They hold no line and no wording, so they outlast edits and releases."""
    seen: Counter[str] = Counter()
    for finding in report.findings:
        identity = json.dumps([finding.rule, finding.cluster, finding.subject, finding.origin.path])
        seen[identity] += 1
        yield f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}:{seen[identity]}"


def _physical(origin: Origin) -> dict[str, Any]:
    """GitHub drops a result that has no file and line, so those that lack them get stand-ins."""
    region = {"startLine": origin.line or 1, "endLine": origin.line or 1}
    if origin.line and origin.column:
        region["startColumn"] = origin.column
    return {"artifactLocation": {"uri": _uri(origin.file)}, "region": region}


def _uri(file: str) -> str:
    path = PurePath(os.path.normpath(file.strip("<>") or "no-file"))
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))


def _message(lines: Iterable[str]) -> dict[str, str]:
    # "[text](target)" is a link even in SARIF's plain text.
    return {"text": _literal("\n".join(lines)).replace("](", "] (")}


def _literal(text: str) -> str:
    """A single brace starts a placeholder."""
    return text.replace("{", "{{").replace("}", "}}")
