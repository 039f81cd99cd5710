"""Wording that every format for people shares."""

from __future__ import annotations

from collections import Counter

from preflight.model.clusters import Cost, Verdict
from preflight.model.findings import SEVERITIES, Proof, Report
from preflight.model.wording import plural

VERDICTS: dict[Verdict, str] = {
    "enforced": "enforced",
    "partial": "partly enforced",
    "none": "not enforced",
    "unknown": "unknown",
}
COSTS: dict[Cost, str] = {
    "none": "none, as the cluster is not built yet",
    "in-place": "an update in place",
    "nodes-replaced": "none if the cluster is not built yet; if it exists, its nodes are replaced",
    "cluster-replaced": "none if the cluster is not built yet; if it exists, it is replaced",
}
PROOFS: dict[Proof | None, str] = {
    "rechecked": "rechecked, by reading the edited text again",
    "simulated": "simulated on the values; check again once it is made",
    None: "not verified",
}
_COSTS_IF_BUILT: dict[Cost, str] = {
    "nodes-replaced": "the cluster's nodes are replaced",
    "cluster-replaced": "the cluster is replaced",
}


def cost(cost: Cost, exists: bool | None) -> str:
    return _COSTS_IF_BUILT.get(cost, COSTS[cost]) if exists else COSTS[cost]


def tally(report: Report) -> str:
    counts = Counter("waived" if f.waived else f.severity for f in report.findings)
    parts = [plural(counts[name], name) for name in SEVERITIES if counts[name]]
    if counts["waived"]:
        parts.append(f"{counts['waived']} waived")
    return ", ".join(parts) or "no findings"
