"""Patterns for ids and paths. Only `*` is special, since ids hold brackets, dots and quotes."""

from __future__ import annotations


def matches(pattern: str, name: str) -> bool:
    """Whether the whole name fits; `*` stands for any text."""
    if "*" not in pattern:
        return pattern == name
    first, *middle, last = pattern.split("*")
    if not name.startswith(first):
        return False
    position = len(first)
    for part in middle:
        position = name.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return len(name) - len(last) >= position and name.endswith(last)


def matches_path(pattern: str, path: str, *, or_parent: bool = False) -> bool:
    """`*` stays within one name, and `**` stands for any number of folders.

    No wildcard matches `..`, so a pattern reaches outside its folder only by saying so.
    """
    names = _names(path)
    reached = {0}
    for part in _names(pattern):
        if part == "**":
            starts = [at for at in reached if ".." not in names[at:]]
            reached = set(range(min(starts), len(names) + 1)) if starts else set()
        else:
            reached = {at + 1 for at in reached if at < len(names) and _fits(part, names[at])}
    if or_parent:
        return any(".." not in names[at:] for at in reached)
    return len(names) in reached


def split_folder(name: str) -> tuple[str | None, str]:
    """`envs/prod:module.aks` is ("envs/prod", "module.aks"). A colon in a key splits nothing."""
    colon = name.partition("[")[0].rfind(":")
    return (name[:colon], name[colon + 1 :]) if colon >= 0 else (None, name)


def _names(path: str) -> list[str]:
    return [name for name in path.split("/") if name not in ("", ".")]


def _fits(part: str, name: str) -> bool:
    return part == name if name == ".." else matches(part, name)
