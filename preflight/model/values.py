"""A value is known, absent or unknown, and knows where it came from.

A written `null` is Absent: every format read here treats it as "not set". Mappings and
sequences may be lazy, so ask for the parts you need and do not walk a whole resource.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

Key: TypeAlias = str | int
Path: TypeAlias = tuple[Key, ...]
Span: TypeAlias = tuple[int, int]


class Origin(Struct, frozen=True, gc=False):
    """A place in the input. For a mapping's entry, line and column are those of its key."""

    file: str = ""
    line: int | None = None
    column: int | None = None
    path: str = ""
    # Character offsets into the decoded text, for edits. None where nothing is written.
    span: Span | None = None
    key_span: Span | None = None
    # The next step towards where the value was decided: a module input, a tfvars line.
    via: Origin | None = None
    sensitive: bool = False

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def chain(self) -> Iterator[Origin]:
        step: Origin | None = self
        while step is not None:
            yield step
            step = step.via

    def below(self, *keys: Key) -> Origin:
        """The place of something that is not written here but would be inside it."""
        path = self.path
        for key in keys:
            path = join_path(path, key)
        return replace(self, path=path, span=None, key_span=None)


NOWHERE = Origin()


def join_path(path: str, key: Key) -> str:
    if isinstance(key, int):
        return f"{path}[{key}]"
    return f"{path}.{key}" if path else key


class Known(Struct, frozen=True):
    data: str | bool | int | float | Sequence[Value] | Mapping[str, Value]
    origin: Origin = NOWHERE
    # For text made by jsonencode or yamlencode: the structure, with its own origins.
    encodes: Value | None = None

    def get(self, *path: Key) -> Value:
        """Step inside. Index 0 of a mapping is the mapping: a block may be written either way."""
        value: Value = self
        for position, key in enumerate(path):
            if not isinstance(value, Known):
                return value.get(*path[position:])
            value = value._child(key)
        return value

    def _child(self, key: Key) -> Value:
        data = self.data
        # The abstract check is slow, and nearly every mapping is a dict.
        if type(data) is dict or isinstance(data, Mapping):
            found = data.get(key) if isinstance(key, str) else self if key == 0 else None
            if found is not None:
                return found
        elif isinstance(key, int) and is_list(self) and key < len(known_elements(self)):
            return known_elements(self)[key]
        return Absent(self.origin.below(key))


class Absent(Struct, frozen=True):
    origin: Origin = NOWHERE

    def get(self, *path: Key) -> Value:
        return Absent(self.origin.below(*path)) if path else self


class Unknown(Struct, frozen=True):
    # A clause that names what is missing, with no value in it: "var.policy is not set".
    reason: str
    origin: Origin = NOWHERE
    # A sentence on how to supply it.
    remedy: str = ""
    # For encoded text of which only parts are unknown: the structure, known parts included.
    encodes: Value | None = None

    def get(self, *path: Key) -> Value:
        return self


Value: TypeAlias = Known | Absent | Unknown


def is_map(value: Value) -> bool:
    return isinstance(value, Known) and isinstance(value.data, Mapping)


def is_list(value: Value) -> bool:
    if not isinstance(value, Known):
        return False
    return isinstance(value.data, Sequence) and not isinstance(value.data, str)


def is_sensitive(value: Value) -> bool:
    return any(step.sensitive for step in value.origin.chain())


def text(value: Value) -> str | Unknown | None:
    """A scalar as text. Empty text is None, since providers store "not set" that way."""
    if not isinstance(value, Known):
        return value if isinstance(value, Unknown) else None
    data = value.data
    if isinstance(data, bool):
        return "true" if data else "false"
    if isinstance(data, str | int | float):
        return str(data) or None
    return Unknown(f"{value.origin.path or 'a setting'} is not a single value", value.origin)


def flag(value: Value) -> bool | Unknown | None:
    """A boolean, or the text of one. Anything else is unknown and never guessed."""
    found = text(value)
    if not isinstance(found, str):
        return found
    if found.lower() in ("true", "false"):
        return found.lower() == "true"
    return Unknown(f"{value.origin.path or 'a setting'} is neither true nor false", value.origin)


def elements(value: Value) -> Sequence[Value] | Unknown:
    """The items of a list or of a repeated block; a lone mapping is a list of one."""
    if isinstance(value, Unknown):
        return value
    return (value,) if is_map(value) else known_elements(value)


# The known_* readers treat unknown as absent. Use them only where that cannot decide a verdict.
def known_text(value: Value) -> str | None:
    found = text(value)
    return found if isinstance(found, str) else None


def known_elements(value: Value) -> Sequence[Value]:
    if isinstance(value, Known) and isinstance(value.data, Sequence):
        return () if isinstance(value.data, str) else value.data
    return ()


def known_entries(value: Value) -> Mapping[str, Value]:
    return value.data if isinstance(value, Known) and isinstance(value.data, Mapping) else {}


def shown(value: Value, otherwise: str) -> str:
    """A name or network setting for use in a message, unless it is marked sensitive."""
    found = known_text(value)
    return otherwise if found is None or is_sensitive(value) else found


def plain(value: Value) -> Any:
    """Ordinary Python data, with None for absent parts and Unknown left in place."""
    if not isinstance(value, Known):
        return value if isinstance(value, Unknown) else None
    if isinstance(value.data, Mapping):
        return {key: plain(item) for key, item in value.data.items()}
    if is_list(value):
        return [plain(item) for item in known_elements(value)]
    return value.data


def wrap(data: Any, origin: Origin = NOWHERE) -> Value:
    """The reverse of `plain`, for data that has no lines, such as an API's reply."""
    if isinstance(data, Known | Absent | Unknown):
        return data
    if data is None:
        return Absent(origin)
    if isinstance(data, Mapping):
        return Known({str(k): wrap(v, origin.below(str(k))) for k, v in data.items()}, origin)
    if isinstance(data, list | tuple):
        return Known([wrap(item, origin.below(i)) for i, item in enumerate(data)], origin)
    return Known(data if isinstance(data, str | bool | int | float) else str(data), origin)


def folded_path(value: Value, *path: Key) -> Path:
    """`path` spelt as the input spells it, for formats whose keys ignore case."""
    spelt: list[Key] = []
    for key in path:
        if isinstance(key, str):
            key = next(
                (k for k in reversed([*known_entries(value)]) if k.lower() == key.lower()), key
            )
        spelt.append(key)
        value = value.get(key)
    return tuple(spelt)


def get_folded(value: Value, *path: Key) -> Value:
    return value.get(*folded_path(value, *path))
