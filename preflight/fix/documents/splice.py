"""Turning settings on one parsed document into splices of its text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from preflight.fix.documents.layout import Layout, entry_start, span
from preflight.fix.documents.style import style_of
from preflight.fix.splices import Splice
from preflight.model.changes import Edit
from preflight.model.values import (
    Absent,
    Key,
    Path,
    Value,
    is_list,
    is_map,
    known_elements,
    known_entries,
    plain,
)

_ANCHOR = re.compile(r"(?<![^\s\[{,])&([\w-]+)")


class NotEditableError(Exception):
    """Why the text cannot be edited, as a sentence that says what to do."""


class _Inside(dict[Key, Any]):
    """Changes within a value, by key or index; any other entry is a whole new value."""


def set_values(root: Value, settings: Iterable[tuple[Path, Any]], text: str) -> list[Edit]:
    """Edits that set each path under `root`, a value parsed from `text`, to plain data.

    Missing parents are created, None removes, and an index equal to a list's length appends.
    """
    changes = _Inside()
    for path, value in settings:
        _record(changes, ("", *path), value)
    splicer = _Splicer(root, text)
    return merged(root.origin.file, splicer.change(root, changes[""], False) if changes else ())


def rename_key(root: Value, path: Path, key: str, text: str) -> list[Edit]:
    splicer, node = _Splicer(root, text), root
    for step in path:
        splicer.check_inside(node, node.get(step))
        node = node.get(step)
    if node.origin.key_span is None or key in known_entries(root.get(*path[:-1])):
        raise NotEditableError(f"{key} is there already, and the two must be merged.")
    start, end = node.origin.key_span
    return [Edit(root.origin.file, start, end, style_of(root, text).scalar(key, text[start:end]))]


def merged(file: str, splices: Iterable[Splice]) -> list[Edit]:
    """Splices that touch become one edit, so that their order holds."""
    edits: list[Edit] = []
    for start, end, text in sorted(splices, key=lambda splice: splice[:2]):
        if edits and edits[-1].end >= start:
            last = edits.pop()
            start, end, text = last.start, max(end, last.end), last.text + text
        edits.append(Edit(file, start, end, text))
    return [edit for edit in edits if edit.text or edit.end > edit.start]


def _record(changes: Any, path: Path, value: Any) -> None:
    for depth, key in enumerate(path[:-1], 1):
        inner = changes.get(key)
        if not isinstance(inner, _Inside):
            if inner is not None:
                changes[key] = _overlaid(inner, path[depth:], value)
                return
            inner = changes[key] = _Inside()
        changes = inner
    changes[path[-1]] = value


def _overlaid(data: Any, path: Path, value: Any) -> Any:
    """A setting inside a value that an earlier setting gave whole."""
    if not path:
        return value
    key = path[0]
    if isinstance(key, str):
        entries = dict(data or {})
        return {**entries, key: _overlaid(entries.get(key), path[1:], value)}
    items = list(data or [])
    items[key : key + 1] = [_overlaid(next(iter(items[key:]), None), path[1:], value)]
    return items


def _new(change: Any) -> Any:
    """The value that a change makes out of nothing."""
    if isinstance(change, _Inside):
        made = {key: new for key, item in change.items() if (new := _new(item)) is not None}
        if any(isinstance(key, int) for key in made):
            return [made[key] for key in sorted(made)]
        return made or None
    if isinstance(change, Mapping):
        return {key: _new(item) for key, item in change.items() if item is not None}
    return [_new(item) for item in change] if isinstance(change, list | tuple) else change


def children_of(node: Value) -> Mapping[Key, Value]:
    pairs: list[tuple[Key, Value]] = [
        *enumerate(known_elements(node)),
        *known_entries(node).items(),
    ]
    return dict(pairs)


def _as_inside(node: Value, value: Any) -> Any:
    """A whole value that only extends or alters what is there is written as that difference."""
    old = children_of(node)
    if is_map(node) and isinstance(value, Mapping) and old.keys() & value.keys():
        return _Inside({**dict.fromkeys(old), **value})
    if is_list(node) and isinstance(value, list | tuple) and 0 < len(old) <= len(value):
        return _Inside(enumerate(value))
    return value


class _Splicer:
    def __init__(self, root: Value, text: str) -> None:
        if root.origin.span is None:
            raise not_written(root)
        self._text = text
        self._layout = Layout(text, style_of(root, text))

    def change(self, node: Value, change: Any, in_brackets: bool) -> Iterator[Splice]:
        if not isinstance(change, _Inside):
            if repr(plain(node)) == repr(change):
                return
            change = change if self._is_alias(node) else _as_inside(node, change)
        if isinstance(change, _Inside) and not isinstance(node, Absent):
            yield from self._within(node, change, in_brackets)
        elif (new := _new(change)) is not None:
            yield from self._replace(node, new, in_brackets)

    def check_inside(self, node: Value, child: Value | None = None) -> None:
        """An edit here must change this place and no other."""
        start, end = span(node)
        inner = child.origin.span if child else None
        if self._is_alias(node) or (inner and not start <= inner[0] <= end):
            raise NotEditableError(
                f"{node.origin.place} takes the value from a YAML alias, so an edit would change "
                "other places too. Write it out there first"
            )
        self._check_unshared(node, self._layout.first_token(node))

    def _within(self, node: Value, changes: _Inside, in_brackets: bool) -> Iterator[Splice]:
        self.check_inside(node)
        if is_map(node) and list(changes) == [0] and isinstance(changes[0], _Inside):
            changes = changes[0]
        if not all(is_list(node) if isinstance(key, int) else is_map(node) for key in changes):
            raise NotEditableError(f"{node.origin.place} has another shape than the fix needs")
        children, bracketed = children_of(node), self._layout.is_bracketed(node)
        removed = []
        for key in (key for key in changes if key in children):
            self.check_inside(node, children[key])
            if changes[key] is None:
                self._check_unshared(children[key], span(children[key])[1])
                removed.append(children[key])
            else:
                yield from self.change(children[key], changes[key], bracketed or in_brackets)
        added = _new(_Inside({key: item for key, item in changes.items() if key not in children}))
        if not removed and not added:
            return
        start, end = span(node)
        own = sorted((c for c in children.values() if start <= span(c)[0] <= end), key=entry_start)
        if len(removed) == len(children):
            yield from self._replace(node, added or ({} if is_map(node) else []), in_brackets)
        elif len(removed) == len(own) and (removed or bracketed):
            raise NotEditableError(f"{node.origin.place} is a YAML merge. Write it out first")
        else:
            arrange = self._layout.in_brackets if bracketed else self._layout.in_block
            yield from arrange(node, own, removed, added)

    def _replace(self, node: Value, value: Any, in_brackets: bool) -> Iterator[Splice]:
        self._check_unshared(node, span(node)[1])
        return self._layout.replace(node, value, in_brackets)

    def _is_alias(self, node: Value) -> bool:
        return self._text.startswith("*", *span(node))

    def _check_unshared(self, node: Value, end: int) -> None:
        for anchor in _ANCHOR.finditer(self._text, span(node)[0], end):
            if re.compile(rf"\*{anchor[1]}(?![\w-])").search(self._text, anchor.end()):
                raise NotEditableError(
                    f"{node.origin.place} is a YAML anchor that other places use, so an edit would "
                    "change them too."
                )


def not_written(value: Value) -> NotEditableError:
    place = f" at {value.origin.place}" if value.origin.file else ""
    return NotEditableError(f"The value{place} is computed or held inside text.")
