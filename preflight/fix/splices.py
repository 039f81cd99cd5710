"""What the editors of every format share: offsets into a text."""

from __future__ import annotations

from typing import TypeAlias

# The text from the first offset to the second becomes the string.
Splice: TypeAlias = tuple[int, int, str]


def line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1
