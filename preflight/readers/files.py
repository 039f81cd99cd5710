"""Reading and decoding files. No other code turns bytes into text."""

from __future__ import annotations

import codecs
import io
import os
import sys
from collections.abc import Iterable, Iterator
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
_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd")
_CHUNK = 2**22
_OPENING = 2**13


class Encoding(Struct, frozen=True):
    name: str = "utf-8"
    mark: bytes = b""
    # Every line ends in a lone carriage return. The text has line feeds in their place.
    returns: bool = False

    def encode(self, text: str) -> bytes:
        text = text.replace("\n", "\r") if self.returns else text
        return self.mark + text.encode(self.name, "surrogateescape")


def detect_encoding(raw: bytes) -> Encoding:
    for mark, name in _MARKS:
        if raw.startswith(mark):
            return Encoding(name, mark)
    # With no mark, the first two characters tell: in every format read here they are ASCII.
    zeros = "".join("x" if byte else "0" for byte in raw[:8])
    for start, name in (
        ("x0x0", "16-le"),
        ("0x0x", "16-be"),
        ("x000x000", "32-le"),
        ("000x000x", "32-be"),
    ):
        if zeros.startswith(start):
            return Encoding(f"utf-{name}")
    return Encoding()


def decode(raw: bytes, name: str) -> tuple[str, Encoding]:
    """The text without its byte order mark. Each character keeps its offset."""
    encoding = detect_encoding(raw)
    try:
        text = str(memoryview(raw)[len(encoding.mark) :], encoding.name)
    except UnicodeDecodeError:
        if encoding.name != "utf-8":
            raise _not_text(raw, name) from None
        # A legacy code page differs from UTF-8 only in comments and descriptions, since names and
        # settings are ASCII. Latin-1 takes any byte and writes it back unchanged.
        encoding = Encoding("latin-1", encoding.mark)
        text = str(memoryview(raw)[len(encoding.mark) :], encoding.name)
    if "\0" in text or raw.startswith(_ARCHIVES) or _has_single_bytes(raw, encoding):
        raise _not_text(raw, name)
    if "\n" not in text and "\r" in text:
        return text.replace("\r", "\n"), Encoding(encoding.name, encoding.mark, returns=True)
    return text, encoding


def _has_single_bytes(raw: bytes, encoding: Encoding) -> bool:
    """UTF-8 that was appended to a UTF-16 file decodes without an error, as Chinese."""
    return encoding.name.startswith("utf-16") and b"apiVersion" in raw


def _not_text(raw: bytes, name: str) -> InputError:
    if raw.startswith(_ARCHIVES):
        return InputError(name, "this is a compressed file", "Unpack it first")
    if raw.startswith(b"\0GITCRYPT"):
        return InputError(name, "it is encrypted", "Run `git-crypt unlock`")
    if b"apiVersion" in raw and b"\0a\0" in raw:
        cause = "it mixes UTF-8 and UTF-16, as after appending with PowerShell's >>"
        return InputError(name, cause, "Save all of it as UTF-8")
    return InputError(name, "this is not text", "Save it as UTF-8")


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

    def is_text(self, name: str) -> bool:
        raw = self.raw(name)
        return detect_encoding(raw) != Encoding() or b"\0" not in raw

    def opening(self, name: str) -> str:
        """Roughly how a regular file starts, whatever it holds. Empty if it cannot be read."""
        try:
            with open(name, "rb") as stream:
                raw = stream.read(_OPENING)
        except OSError:
            return ""
        encoding = detect_encoding(raw)
        return raw[len(encoding.mark) :].decode(encoding.name, "replace")

    def forget(self, name: str) -> None:
        """Free a file that turned out to be none of ours."""
        self._raw.pop(name, None)
        self._decoded.pop(name, None)

    def text(self, name: str) -> str:
        return self.overlay[name] if name in self.overlay else self._decode(name)[0]

    def encoding(self, name: str) -> Encoding:
        return self._decode(name)[1] if self.was_read(name) else Encoding()

    def utf8(self, name: str) -> bytes:
        """UTF-8 without a mark. Spares a large plan the round trip through text."""
        raw = self.raw(name)
        encoding = detect_encoding(raw)
        if encoding == Encoding() and (raw.isascii() or _is_utf8(raw)):
            return raw
        if len(raw) <= limits.FILE_BYTES:
            return decode(raw, name)[0].encode()
        if len(raw) > limits.COPIED_BYTES:
            raise _too_large(name, limits.COPIED_BYTES, "Save it as UTF-8 with no byte order mark")
        copy = io.BytesIO()
        copy.writelines(text.encode() for text in _pieces(raw, encoding, "replace"))
        return copy.getvalue()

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
                if self._stdin is None and sys.stdin is None:
                    raise InputError(name, "standard input is closed", "Name a file")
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
    copy = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        copy.write(chunk)
        if copy.tell() > limits.COPIED_BYTES:
            raise _too_large(name, limits.COPIED_BYTES, "Save it in a file, and name that")
    return copy.getvalue()


def _pieces(raw: bytes, encoding: Encoding, errors: str) -> Iterator[str]:
    """One wide character makes Python store a whole text in four bytes a character."""
    starts = range(len(encoding.mark), len(raw), _CHUNK)
    return codecs.iterdecode((raw[at : at + _CHUNK] for at in starts), encoding.name, errors)


def _is_utf8(raw: bytes) -> bool:
    try:
        return all(_pieces(raw, Encoding(), "strict"))
    except UnicodeDecodeError:
        return False


def _too_large(name: str, limit: int, advice: str = "Split the input") -> InputError:
    return InputError(name, f"it is larger than the limit of {limit >> 20} MB", advice)


def _splice(text: str, edits: list[Edit]) -> str:
    parts, position = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        parts += [text[position : edit.start], edit.text]
        position = max(position, edit.end)
    return "".join([*parts, text[position:]])
