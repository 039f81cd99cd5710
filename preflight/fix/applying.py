"""Making edits in memory, and reading again whatever holds the edited files."""

from __future__ import annotations

import os
from bisect import bisect_left, insort
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from preflight.model.changes import Edit
from preflight.model.resources import Overlay, Stack
from preflight.readers import helm, kubernetes_terraform
from preflight.readers.files import Files
from preflight.readers.hcl.suffixes import TERRAFORM_SUFFIXES
from preflight.survey.inputs import Inputs

if TYPE_CHECKING:
    from preflight.readers.hcl.root import Tree


def apply_edits(inputs: Inputs, edits: Sequence[Edit]) -> Inputs:
    overlay = _overlay(edits, inputs.files)
    stacks = {s for s in inputs.stacks if _may_read(s.source or s, overlay, inputs)}
    return inputs.edited(overlay, stacks)


def _overlay(edits: Sequence[Edit], files: Files) -> Overlay:
    """A file that was read by several names, as through a link, changes under all of them."""
    names: dict[str, list[str]] = {}
    real = {name: os.path.realpath(name) for name in {*files.names(), *(e.file for e in edits)}}
    for name in sorted(real):
        names.setdefault(real[name], []).append(name)
    texts = files.apply(replace(edit, file=names[real[edit.file]][0]) for edit in edits)
    return {alias: text for name, text in texts.items() for alias in names[real[name]]}


def _may_read(stack: Stack, names: Collection[str], inputs: Inputs) -> bool:
    if stack.kind == "document":
        return stack.name in names
    others = [name for name in names if name not in inputs.objects_by_file]
    if stack.kind != "source":
        return bool(others)
    # Terraform may deploy a manifest that is also an input of its own.
    if len(others) < len(names) and stack.of_type(*kubernetes_terraform.TYPES, helm.RELEASE_TYPE):
        return True
    if not all(name.endswith(TERRAFORM_SUFFIXES) for name in others):
        return True
    folders = {module.config.folder for module in cast("Tree", stack.syntax).modules}
    edited = {os.path.abspath(os.path.dirname(name)) for name in others}
    return not edited.isdisjoint(map(os.path.abspath, folders))


class Claims:
    """Stretches of text that edits have taken, so that only those that fit are made together."""

    def __init__(self) -> None:
        self._edits: set[Edit] = set()
        self._spans: dict[str, list[tuple[int, int]]] = {}

    def take(self, edits: Iterable[Edit]) -> bool:
        """All of them or none. An edit that is already taken counts once, so it fits."""
        new = [edit for edit in edits if edit not in self._edits]
        if any(map(self._overlaps, new)):
            return False
        self._edits.update(new)
        for edit in new:
            insort(self._spans.setdefault(edit.file, []), (edit.start, edit.end))
        return True

    def _overlaps(self, edit: Edit) -> bool:
        spans = self._spans.get(edit.file, [])
        at = bisect_left(spans, (edit.start, edit.end))
        near = spans[max(at - 1, 0) : at + 1]
        return any(start < edit.end and edit.start < end for start, end in near)
