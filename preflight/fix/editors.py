"""Choosing the editor that can write a candidate's changes, if there is text to edit."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from preflight.fix.render import render
from preflight.model.changes import AddObject, AddOps, AddResource, Change, Edit, Obstacle
from preflight.model.options import Options
from preflight.model.resources import KubeObject, Resource, Stack
from preflight.platforms.fetched import is_fetched
from preflight.readers.files import Files


def target_of(change: Change) -> Resource | KubeObject | None:
    if isinstance(change, AddOps):
        return None
    if isinstance(change, AddResource):
        return change.beside
    return change.after if isinstance(change, AddObject) else change.target


def alternatives(
    changes: Sequence[Change], stack: Stack | None, files: Files, options: Options
) -> Iterator[list[Edit] | Obstacle]:
    """Each way to write the changes, best first. Nothing where the input has no text to edit."""
    if isinstance(changes[0], AddOps):
        yield _ops_file(changes[0], files, options)
        return
    targets = [target_of(change) for change in changes]
    if any(isinstance(target, Resource) and is_fetched(target) for target in targets):
        return
    if all(isinstance(target, KubeObject) and target.resource is None for target in targets):
        stack = None
    elif stack is None or stack.reread is None:
        return
    if stack is not None and stack.kind == "source":
        from preflight.fix.hcl.editor import edits
    else:
        from preflight.fix.documents import edits
    for found in edits(changes, stack, files):
        # Standard input and process substitution are read like files, but cannot be written.
        if isinstance(found, Obstacle) or all(_is_writable(edit.file, files) for edit in found):
            yield found


def _is_writable(name: str, files: Files) -> bool:
    return not files.was_read(name) or (os.path.isfile(name) and not name.startswith("/dev/"))


def _ops_file(change: AddOps, files: Files, options: Options) -> list[Edit] | Obstacle:
    from preflight.readers.bosh.manifest import DEFAULT_OPS_OUT

    name = options.ops_out or DEFAULT_OPS_OUT
    if files.was_read(name) or name in files.overlay:
        return Obstacle(f"{name} is already in use; name another ops file with --ops-out.")
    return [Edit(name, 0, 0, render(change.snippet))]
