"""The clusters as the text defines them, which for a plan is its source, edit after edit."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from preflight.fix.applying import apply_edits
from preflight.model.changes import Edit
from preflight.model.errors import InputError
from preflight.model.options import Options
from preflight.survey.assess import Assessed
from preflight.survey.clusters import survey
from preflight.survey.inputs import Inputs

# A cluster across readings: the position of its input, and its address there.
Seat: TypeAlias = tuple[int, str]


def seated(clusters: Sequence[Assessed], inputs: Inputs) -> dict[Seat, Assessed]:
    places = {s: i for i, stack in enumerate(inputs.stacks) for s in (stack, stack.source)}
    return {(places.get(a.site.stack, -1), a.site.resource.address): a for a in clusters}


class Draft(Struct, frozen=True):
    inputs: Inputs
    options: Options
    clusters: Mapping[Seat, Assessed]

    @classmethod
    def of(cls, inputs: Inputs, options: Options, clusters: Sequence[Assessed]) -> Draft:
        """`clusters` are those of `inputs`."""
        text, options = inputs.through_source(inputs.stacks), replace(options, allow_unknown=True)
        if text.stacks != inputs.stacks:
            clusters = survey(text, options).assessed
        return cls(text, options, seated(clusters, text))

    def edited(self, edits: Sequence[Edit]) -> Draft | None:
        """None if the edited text cannot be read."""
        try:
            inputs = apply_edits(self.inputs, edits)
            kept = self._untouched(inputs, edits)
            ids = {a.cluster.id for seat, a in self.clusters.items() if seat not in kept}
            read = seated(survey(inputs, self.options, only=ids).assessed, inputs)
        except InputError:
            return None
        return Draft(inputs, self.options, {**kept, **read})

    def _untouched(self, inputs: Inputs, edits: Sequence[Edit]) -> dict[Seat, Assessed]:
        if any(edit.file in inputs.objects_by_file for edit in edits):
            return {}
        stacks = set(inputs.stacks)
        return {seat: a for seat, a in self.clusters.items() if a.site.stack in stacks}

    def changed_in(self, other: Draft) -> Collection[Seat]:
        pairs = ((seat, mine, other.clusters.get(seat)) for seat, mine in self.clusters.items())
        return [seat for seat, a, b in pairs if a is not b and (not b or _gist(a) != _gist(b))]


def _gist(assessed: Assessed) -> object:
    cluster = assessed.cluster
    related = [resource.address for resource in assessed.site.related]
    refusals = [refusal.message for refusal in cluster.refusals]
    return cluster.verdict, cluster.engine, cluster.reason, cluster.network, refusals, related
