"""What a change does: which findings it cures, which it brings, which connections it closes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from msgspec import Struct

from preflight.fix.render import render
from preflight.model.changes import Candidate, Edit
from preflight.model.clusters import Cluster, Cost
from preflight.model.findings import Finding, Fix, Proof
from preflight.model.options import Options
from preflight.model.resources import KubeObject

Identity: TypeAlias = tuple[str, str, str]


def identity(finding: Finding) -> Identity:
    """What stays the same about a finding when the text round it moves."""
    if finding.subject == finding.cluster:
        return finding.rule, "", ""
    return finding.rule, finding.subject, finding.origin.path


def brought(before: Iterable[Finding], after: Iterable[Finding], options: Options) -> list[Finding]:
    """The new findings that count: at the user's severities, and not waived."""
    known = set(map(identity, before))
    new = [finding for finding in after if identity(finding) not in known]
    if options.config.file:
        from preflight.rules.waivers import apply_config

        new = apply_config(new, options.config, options.today)[: len(new)]
    return [finding for finding in new if finding.waived is None]


def closed_connections(
    before: Cluster, after: Cluster, objects: Sequence[KubeObject]
) -> int | None:
    kinds = {obj.kind for obj in objects}
    if "NetworkPolicy" not in kinds or all(kind.endswith("NetworkPolicy") for kind in kinds):
        return None
    from preflight.impact.closing import count_closing

    return count_closing(before, after, objects)


class Verified(Struct, frozen=True):
    """A candidate that stood the test."""

    candidate: Candidate
    proof: Proof | None
    bites: tuple[Finding, ...] = ()
    edits: tuple[Edit, ...] = ()

    def fix(self, cost: Cost, closes: int | None = None) -> Fix:
        candidate = self.candidate
        return Fix(
            candidate.title,
            render(candidate.snippet),
            cost,
            candidate.engine,
            self.proof,
            candidate.where,
            candidate.steps,
            candidate.rollback,
            candidate.cautions,
            self.bites,
            closes,
            self.edits,
        )
