"""Places in a text, for the editors of every format and for the diff."""

from __future__ import annotations

from typing import TypeAlias

# The text from the first offset to the second becomes the string.
Splice: TypeAlias = tuple[int, int, str]


def line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def common_start(one: list[str], other: list[str]) -> int:
    """How many lines at the start are the same."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
