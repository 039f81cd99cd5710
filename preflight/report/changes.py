"""Which lines differ between two texts, in time that grows with their length only."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import pairwise

from msgspec import Struct

from preflight.fix.splices import common_start

# Above this many lines, difflib is quick only if it passes over the most common ones.
_EXACT_LINES = 2000


class Change(Struct, frozen=True):
    """The old lines from `start` to `end` become `new`."""

    start: int
    end: int
    new: list[str]


def changes(old: list[str], new: list[str], can_show: Callable[[str], bool]) -> list[Change]:
    """An insertion that fits in several places goes before a line that can be shown."""
    found = list(_changes(old, new))
    limits = [change.start for change in found[1:]] + [len(old)]
    pairs = zip(found, limits, strict=False)
    return [_placed(change, old, limit, can_show) for change, limit in pairs]


def _changes(old: list[str], new: list[str]) -> Iterator[Change]:
    """Re-aligned lines come out as changes of their own, so that they can be left out."""
    a, b = ([re.sub(r"(?<=\S) +=", " =", line) for line in lines] for lines in (old, new))
    for (i, j), (end, new_end) in pairwise([(-1, -1), *_matches(a, b), (len(a), len(b))]):
        if i >= 0 and old[i] != new[j]:
            yield Change(i, i + 1, [new[j]])
        if end > i + 1 or new_end > j + 1:
            yield Change(i + 1, end, new[j + 1 : new_end])


def _matches(a: list[str], b: list[str]) -> Iterator[tuple[int, int]]:
    """Lines that stand once in each text cut it into stretches short enough for difflib."""
    for (i, j), (end, new_end) in pairwise([(-1, -1), *_anchors(a, b), (len(a), len(b))]):
        if i >= 0:
            yield i, j
        if end > i + 1 and new_end > j + 1:
            pairs = _matches_between(a[i + 1 : end], b[j + 1 : new_end])
            yield from ((i + 1 + x, j + 1 + y) for x, y in pairs)


def _matches_between(a: list[str], b: list[str]) -> Iterator[tuple[int, int]]:
    tail = common_start(a[::-1], b[::-1])
    end, new_end = len(a) - tail, len(b) - tail
    head = common_start(a[:end], b[:new_end])
    yield from ((at, at) for at in range(head))
    if head < min(end, new_end):
        matcher = SequenceMatcher(None, a[head:end], b[head:new_end], end - head > _EXACT_LINES)
        for i, j, size in matcher.get_matching_blocks():
            yield from ((head + i + at, head + j + at) for at in range(size))
    yield from ((end + at, new_end + at) for at in range(tail))


def _anchors(a: list[str], b: list[str]) -> list[tuple[int, int]]:
    """The longest run, in order, of the lines that stand once in each."""
    in_a, in_b = Counter(a), Counter(b)
    places = {line: j for j, line in enumerate(b) if in_a[line] == in_b[line] == 1}
    pairs = [(i, places[line]) for i, line in enumerate(a) if line in places]
    ends: list[int] = []
    lengths = []
    for _, j in pairs:
        lengths.append(bisect_left(ends, j))
        ends[lengths[-1] : lengths[-1] + 1] = [j]
    run, wanted = [], len(ends) - 1
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == wanted:
            run.append(pair)
            wanted -= 1
    return run[::-1]


def _placed(change: Change, old: list[str], limit: int, can_show: Callable[[str], bool]) -> Change:
    """Of equal places, one where a new block or document starts whole, else the last."""
    places = [change]
    while change.start == change.end < limit and change.new[0] == old[change.start]:
        change = Change(change.start + 1, change.end + 1, [*change.new[1:], change.new[0]])
        places.append(change)
    if len(places) == 1:
        return change

    def merit(place: Change) -> tuple[bool, bool]:
        starts_whole = place.new[0].strip() in ("", "---")
        return place.end == len(old) or can_show(old[place.end]), starts_whole

    return max(reversed(places), key=merit)
