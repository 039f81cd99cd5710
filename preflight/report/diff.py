"""Edited files as a unified diff that `git apply` takes and that holds no secret."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher

from msgspec import Struct, field

from preflight.fix import secrecy
from preflight.model.resources import Overlay
from preflight.readers.files import Files

_CONTEXT = 3


class Diff(Struct):
    text: bytes = b""
    # What the user must know to apply it.
    remarks: list[str] = field(default_factory=list)


class _Change(Struct, frozen=True):
    """The old lines from `start` to `end` become `new`."""

    start: int
    end: int
    new: list[str]


def unified_diff(texts: Overlay, files: Files) -> Diff:
    diff = Diff()
    sources = (files.text(name) for name in files.names() if name.endswith((".tf", ".tofu")))
    sensitive = {
        name
        for source in sources
        if "true" in source
        for name in secrecy.sensitive_variables(source)
    }
    for name in sorted(texts):
        _add_file(diff, name, texts[name], files, sensitive)
    diff.remarks = list(dict.fromkeys(diff.remarks))
    return diff


def _add_file(diff: Diff, name: str, text: str, files: Files, sensitive: Collection[str]) -> None:
    encoding, is_new = files.encoding(name), not files.was_read(name)
    if encoding.returns or encoding.name.startswith(("utf-16", "utf-32")):
        form = "has lone CR line ends" if encoding.returns else f"is in {encoding.name.upper()}"
        diff.remarks.append(f"{name} {form}, which a diff cannot hold: use --write.")
        return
    mark = encoding.mark.decode(encoding.name)
    old = [] if is_new else _lines(mark + files.text(name))
    changes = list(_changes(old, _lines(mark + text)))
    shown = [change for change in changes if not _could_leak(old, change, sensitive)]
    if len(shown) < len(changes):
        if not all(_only_spacing(old, change) for change in changes if change not in shown):
            diff.remarks.append(
                f"{name} is left out of the diff, since a line that changes could hold a secret: use --write."
            )
            return
        diff.remarks.append(
            f"The diff does not re-align lines of {name} that could hold a secret: run `terraform fmt` after it."
        )
    path = os.path.relpath(os.path.realpath(name), os.path.realpath(".")).replace(os.sep, "/")
    if path.startswith("../"):
        diff.remarks.append(
            f"`git apply` does not reach {path}: run this from a folder above it, or use --write."
        )
    header = f"--- {'/dev/null' if is_new else _quoted('a/' + path)}\n+++ {_quoted('b/' + path)}\n"
    body = "".join(_hunks(old, shown, diff))
    diff.text += os.fsencode(header) + body.encode(encoding.name, "surrogateescape")


def _could_leak(old: list[str], change: _Change, sensitive: Collection[str]) -> bool:
    new = "".join(change.new)
    return any(
        secrecy.is_suspect(old[at], sensitive)
        or secrecy.keeps_free_text(old[at], new, old[max(at - 50, 0) : at])
        for at in range(change.start, change.end)
    )


def _lines(text: str) -> list[str]:
    """Split as git does: at line feeds only."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _changes(old: list[str], new: list[str]) -> Iterator[_Change]:
    """Re-aligned lines come out as changes of their own, so that they can be left out."""
    squeezed = [[re.sub(r"(?<=\S) +=", " =", line) for line in lines] for lines in (old, new)]
    matcher = SequenceMatcher(None, squeezed[0], squeezed[1], autojunk=len(old) > 2000)
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            yield _Change(start, end, new[new_start:new_end])
            continue
        for at, line in enumerate(new[new_start:new_end], start):
            if line != old[at]:
                yield _Change(at, at + 1, [line])


def _only_spacing(old: list[str], change: _Change) -> bool:
    return "".join(old[change.start : change.end]).split() == "".join(change.new).split()


def _hunks(old: list[str], changes: list[_Change], diff: Diff) -> Iterator[str]:
    shift = 0
    for group in _grouped(old, changes):
        start = group[0].start - _reach(
            old[max(group[0].start - _CONTEXT, 0) : group[0].start][::-1]
        )
        end = group[-1].end + _reach(old[group[-1].end : group[-1].end + _CONTEXT])
        # With no context after it, git takes a hunk to be at the end of the file.
        if end == group[-1].end < len(old):
            diff.remarks.append(
                "Context that could hold a secret is left out: apply with `git apply --unidiff-zero`."
            )
        growth = sum(len(change.new) - (change.end - change.start) for change in group)
        yield f"@@ -{_range(start, end - start)} +{_range(start + shift, end - start + growth)} @@\n"
        yield from _body(old, group, start, end)
        shift += growth


def _grouped(old: list[str], changes: list[_Change]) -> list[list[_Change]]:
    groups: list[list[_Change]] = []
    for change in changes:
        between = old[groups[-1][-1].end : change.start] if groups else None
        if between is not None and len(between) <= 2 * _CONTEXT and _reach(between) == len(between):
            groups[-1].append(change)
        else:
            groups.append([change])
    return groups


def _body(old: list[str], group: list[_Change], at: int, end: int) -> Iterator[str]:
    added: list[str] = []
    for change in group:
        if change.start > at:
            yield from (*_marked("+", added), *_marked(" ", old[at : change.start]))
            added = []
        yield from _marked("-", old[change.start : change.end])
        added += change.new
        at = change.end
    yield from (*_marked("+", added), *_marked(" ", old[at:end]))


def _marked(sign: str, lines: list[str]) -> list[str]:
    return [
        sign + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")
        for line in lines
    ]


def _reach(lines: list[str]) -> int:
    return next(
        (index for index, line in enumerate(lines) if not secrecy.is_harmless(line)), len(lines)
    )


def _range(start: int, length: int) -> str:
    return f"{start + 1 if length else start},{length}"


def _quoted(path: str) -> str:
    if path.isprintable() and not re.search(r'["\\]', path):
        return f"{path}\t" if " " in path else path
    escaped = "".join(
        chr(b) if 32 <= b < 127 and chr(b) not in '"\\' else f"\\{b:03o}" for b in os.fsencode(path)
    )
    return f'"{escaped}"'
