"""Version numbers, and ranges for those that the input only bounds."""

from __future__ import annotations

import re
from typing import TypeAlias

from msgspec import Struct

from preflight.model.errors import InputError

Version: TypeAlias = tuple[int, ...]

_NUMBER = re.compile(r"\s*v?([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})(?:$|[-+_.\s])")


def parse_version(text: str | None) -> Version | None:
    """`v1.14.0-eksbuild.3` is (1, 14, 0); `latest` is None."""
    match = _NUMBER.match(text or "")
    return tuple(map(int, match[1].split("."))) if match else None


def declared_kubernetes(text: str) -> Version:
    """The version that --kubernetes gives. A major version alone tells nothing."""
    version = parse_version(text)
    if version is None or len(version) < 2:
        raise InputError("--kubernetes", "this is not a Kubernetes version", "Write it as 1.34")
    return version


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


def constraint_range(constraints: str) -> VersionRange:
    """The bounds of Terraform constraints such as `>= 3.80, < 4.0` or `~> 4.74`."""
    lows, highs = [], []
    for operator, number in re.findall(r"(~>|[<>!]?=?)\s*v?([0-9][0-9.]*)", constraints):
        version = parse_version(number)
        if version is None or operator == "!=":
            continue
        if operator not in ("<", "<="):
            lows.append(version)
        if operator == "<":
            highs.append(_just_below(version))
        elif operator in ("", "=", "<=") or (operator == "~>" and len(version) > 1):
            highs.append(version[:-1] if operator == "~>" else version)
    lowest = min(highs, key=lambda high: (*high, 10**9), default=None)
    return VersionRange(max(lows, default=None), lowest)


def _just_below(version: Version) -> Version:
    while len(version) > 1 and version[-1] == 0:
        version = version[:-1]
    return (*version[:-1], version[-1] - 1)
