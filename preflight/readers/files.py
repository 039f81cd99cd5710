"""Reading and decoding files. No other code turns bytes into text."""

from __future__ import annotations

import codecs
import os
import sys
from collections.abc import Iterable
from typing import BinaryIO

from msgspec import Struct

from preflight.model import limits
from preflight.model.changes import Edit
from preflight.model.errors import InputError
from preflight.model.resources import Overlay

STDIN = "-"
STDIN_NAME = "<stdin>"

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class Encoding(Struct, frozen=True):
    name: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.name, "surrogateescape")


def detect_encoding(raw: bytes) -> Encoding:
    for mark, name in _MARKS:
        if raw.startswith(mark):
            return Encoding(name, mark)
    if len(raw) >= 4 and raw[0] and raw[2] and not raw[1] and not raw[3]:
        return Encoding("utf-16-le")
    if len(raw) >= 4 and raw[1] and raw[3] and not raw[0] and not raw[2]:
        return Encoding("utf-16-be")
    return Encoding()


def decode(raw: bytes, name: str) -> tuple[str, Encoding]:
    """The text without its byte order mark and with its line ends untouched."""
    encoding = detect_encoding(raw)
    try:
        return raw[len(encoding.mark) :].decode(encoding.name), encoding
    except UnicodeDecodeError:
        if encoding != Encoding() or b"\0" in raw:
            raise InputError(name, "this is not text", "Save it as UTF-8") from None
    # A legacy code page differs from UTF-8 only in comments and descriptions, since names and
    # settings are ASCII. Latin-1 takes any byte and writes it back unchanged.
    return raw.decode("latin-1"), Encoding("latin-1")


class Files:
    """Reads each file once, so that pipes work and a fix knows what it was computed from."""

    def __init__(self, stdin: BinaryIO | None = None) -> None:
        self._stdin = stdin
        self._raw: dict[str, bytes] = {}
        self._decoded: dict[str, tuple[str, Encoding]] = {}
        self.overlay: Overlay = {}

    def edited(self, overlay: Overlay) -> Files:
        """A view in which these files have this text. Nothing is written."""
        view = Files(self._stdin)
        view._raw, view._decoded = self._raw, self._decoded
        view.overlay = {**self.overlay, **overlay}
        return view

    def raw(self, name: str) -> bytes:
        """The bytes as first read, whatever the overlay holds."""
        if name not in self._raw:
            self._raw[name] = self._load(name)
        return self._raw[name]

    def was_read(self, name: str) -> bool:
        return name in self._raw

    def names(self) -> list[str]:
        """Every file read so far."""
        return list(self._raw)

    def read_any_in(self, folder: str, suffixes: tuple[str, ...]) -> bool:
        real = os.path.realpath(folder)
        chosen = (name for name in self._raw if name.endswith(suffixes))
        return any(os.path.realpath(os.path.dirname(name)) == real for name in chosen)

    def is_text(self, name: str) -> bool:
        raw = self.raw(name)
        return detect_encoding(raw) != Encoding() or b"\0" not in raw

    def text(self, name: str) -> str:
        return self.overlay[name] if name in self.overlay else self._decode(name)[0]

    def encoding(self, name: str) -> Encoding:
        return self._decode(name)[1] if self.was_read(name) else Encoding()

    def utf8(self, name: str) -> bytes:
        """UTF-8 without a mark. Spares a large plan the round trip through text."""
        raw = self.raw(name)
        if detect_encoding(raw) == Encoding() and (raw.isascii() or _is_utf8(raw)):
            return raw
        return decode(raw, name)[0].encode()

    def apply(self, edits: Iterable[Edit]) -> dict[str, str]:
        """The text of each edited file. Edits must not overlap; equal ones count once."""
        by_file: dict[str, list[Edit]] = {}
        for edit in dict.fromkeys(edits):
            by_file.setdefault(edit.file, []).append(edit)
        return {name: _splice(self._text_or_new(name), group) for name, group in by_file.items()}

    def _text_or_new(self, name: str) -> str:
        return self.text(name) if self.was_read(name) or name in self.overlay else ""

    def _decode(self, name: str) -> tuple[str, Encoding]:
        if name not in self._decoded:
            raw = self.raw(name)
            if len(raw) > limits.FILE_BYTES:
                raise _too_large(name, limits.FILE_BYTES)
            self._decoded[name] = decode(raw, name)
        return self._decoded[name]

    def _load(self, name: str) -> bytes:
        try:
            if name == STDIN_NAME:
                return _read_limited(self._stdin or sys.stdin.buffer, name)
            with open(name, "rb") as stream:
                size = os.fstat(stream.fileno()).st_size
                if size > limits.PLAN_BYTES:
                    raise _too_large(name, limits.PLAN_BYTES)
                return stream.read() if size else _read_limited(stream, name)
        except FileNotFoundError:
            raise InputError(name, "there is no such file", "Check the path") from None
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "not a usable path"
            advice = "Check the path and its permissions"
            raise InputError(name, f"it cannot be read ({cause})", advice) from None


def _read_limited(stream: BinaryIO, name: str) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(2**22):
        size += len(chunk)
        if size > limits.PLAN_BYTES:
            raise _too_large(name, limits.PLAN_BYTES)
        chunks.append(chunk)
    return b"".join(chunks)


def _is_utf8(raw: bytes) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(raw), 2**22):
            decoder.decode(raw[start : start + 2**22])
    except UnicodeDecodeError:
        return False
    return True


def _too_large(name: str, limit: int) -> InputError:
    return InputError(name, f"it is larger than the limit of {limit >> 20} MB", "Split the input")


def _splice(text: str, edits: list[Edit]) -> str:
    parts, position = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        parts += [text[position : edit.start], edit.text]
        position = max(position, edit.end)
    return "".join([*parts, text[position:]])
