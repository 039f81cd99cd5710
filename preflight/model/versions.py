"""Version numbers, and ranges for those that the input only bounds."""

from __future__ import annotations

import re
from typing import TypeAlias

from msgspec import Struct

Version: TypeAlias = tuple[int, ...]

_NUMBER = re.compile(r"\s*v?([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})(?:$|[-+_.\s])")


def parse_version(text: str | None) -> Version | None:
    """`v1.14.0-eksbuild.3` is (1, 14, 0); `latest` is None."""
    match = _NUMBER.match(text or "")
    return tuple(map(int, match[1].split("."))) if match else None


def format_version(version: Version) -> str:
    return ".".join(map(str, version))


class VersionRange(Struct, frozen=True):
    """Both ends are included and may be open. A high end of (1, 17) includes 1.17.9."""

    low: Version | None = None
    high: Version | None = None

    @classmethod
    def exactly(cls, version: Version | None) -> VersionRange:
        return cls(version, version)

    @property
    def exact(self) -> Version | None:
        return self.low if self.low == self.high else None

    def at_least(self, version: Version) -> bool | None:
        """None where the range has versions on both sides."""
        if self.low is not None and self.low + (0,) * (len(version) - len(self.low)) >= version:
            return True
        if self.high is not None and self.high < version[: len(self.high)]:
            return False
        return None
