"""Writing a cluster's candidate into the text, in memory, and reading that text again."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from msgspec import Struct

from preflight.fix.editors import alternatives
from preflight.model.changes import Candidate, Edit, Obstacle
from preflight.model.errors import InputError
from preflight.model.options import Options
from preflight.model.resources import Stack
from preflight.survey.assess import Assessed
from preflight.survey.clusters import survey
from preflight.survey.inputs import Inputs

# A cluster across readings: the position of its input, and its address there.
Seat = tuple[int, str]


class Reread(Struct, frozen=True):
    edits: tuple[Edit, ...]
    cluster: Assessed
    # Other clusters that the same edits change.
    disturbed: tuple[str, ...]


def seat_of(assessed: Assessed, inputs: Inputs) -> Seat:
    stack = assessed.site.stack
    index = next((i for i, s in enumerate(inputs.stacks) if stack in (s, s.source)), -1)
    return index, assessed.site.resource.address


def seated(clusters: Sequence[Assessed], inputs: Inputs) -> dict[Seat, Assessed]:
    return {seat_of(assessed, inputs): assessed for assessed in clusters}


def stacks_reading(edits: Sequence[Edit], own: Stack, inputs: Inputs) -> list[Stack]:
    """A file outside a root module's own folder may be in a module that other roots call."""
    source = own.source or own
    folder = os.path.realpath(source.name)
    shared = any(os.path.realpath(os.path.dirname(edit.file)) != folder for edit in edits)
    if source.kind == "source" and shared:
        return [stack for stack in inputs.stacks if (stack.source or stack).kind == "source"]
    return [own]


def rereads(
    subject: Assessed,
    candidate: Candidate,
    inputs: Inputs,
    before: dict[Seat, Assessed],
    options: Options,
) -> Iterator[Reread | Obstacle]:
    """The outcome of each way to write the candidate. `inputs` holds no plan in place of source."""
    stack, seat = subject.site.stack, seat_of(subject, inputs)
    for edits in alternatives(candidate.changes, stack, inputs.files, options):
        if isinstance(edits, Obstacle):
            yield edits
            continue
        stacks = stacks_reading(edits, stack, inputs)
        try:
            edited = inputs.edited(inputs.files.apply(edits), stacks)
            ids = {a.cluster.id for a in before.values() if a.site.stack in stacks}
            after = seated(survey(edited, options, only=ids).assessed, edited)
        except InputError:
            continue
        if seat in after:
            others = [a for place, a in before.items() if place != seat and a.cluster.id in ids]
            disturbed = [
                a.cluster.id for a in others if _gist(a) != _gist(after.get(seat_of(a, inputs)))
            ]
            yield Reread(tuple(edits), after[seat], tuple(disturbed))


def _gist(assessed: Assessed | None) -> object:
    if assessed is None:
        return None
    cluster = assessed.cluster
    related = [resource.address for resource in assessed.site.related]
    return (
        cluster.verdict,
        cluster.engine,
        cluster.reason,
        cluster.network,
        len(cluster.refusals),
        related,
    )
