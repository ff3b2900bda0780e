"""The scalar values of the protocol buffer text format."""

import codecs
import math
import re
import struct
from collections.abc import Iterator

from graphaudit._formats.files.storage import Source
from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.messages import ENUMS
from graphaudit._formats.protobuf.schema import FieldSpec

CHUNK = 256 * 1024
# A quote after exactly one backslash is escaped for sure; the others need a closer look.
_CLOSING_QUOTE = {quote: re.compile(b"%c(?<![^\\\\]\\\\%c)" % (quote, quote)) for quote in b"\"'"}
_RARE_ESCAPE = re.compile(
    rb"((?:\\u[0-9a-fA-F]{4})+)|\\(?:U([0-9a-fA-F]{8})|x([0-9a-fA-F])(?![0-9a-fA-F])|(\?)|.)", re.DOTALL
)
_RARE_LETTERS = [re.compile(rb"%s(?<=\\.)" % letter) for letter in (b"u", b"U", b"x", rb"\?")]
_HALF_A_PAIR = re.compile(rb"\\u[dD][89abAB][0-9a-fA-F]{2}")
_GAP = re.compile(rb"(?:\s|#[^\n]*\n)*")
_LONGEST_ESCAPE, _LONGEST_GAP = 10, 4096
_BOOLS = {b"true": 1, b"True": 1, b"t": 1, b"1": 1, b"false": 0, b"False": 0, b"f": 0, b"0": 0}


def closing_quote(data: bytes, start: int, quote: int) -> int:
    """Where the literal whose text begins at `start` ends, or -1."""
    for match in _CLOSING_QUOTE[quote].finditer(data, start):
        if not _is_escaped(data, match.start(), start):
            return match.start()
    return -1


def _is_escaped(data: bytes, position: int, start: int = 0) -> bool:
    before = position
    while before > start and data[before - 1] == ord("\\"):
        before -= 1
    return (position - before) % 2 == 1


def _has_rare_escape(text: bytes) -> bool:
    """Several times faster than a search for all at once, which would stop at every backslash."""
    return any(_is_escaped(text, match.start()) for letter in _RARE_LETTERS for match in letter.finditer(text))


def unescape(text: bytes) -> bytes:
    """TensorFlow writes only the escapes that Python's decoder shares; other tools use a few more."""
    if b"\\" not in text:
        return text
    if _has_rare_escape(text):
        text = _RARE_ESCAPE.sub(_common_escape, text)
    return bytes(codecs.escape_decode(text)[0])  # type: ignore[arg-type,unused-ignore]


def _common_escape(match: re.Match[bytes]) -> bytes:
    if match[1] or match[2]:
        units = bytes.fromhex((match[1] or b"").replace(b"\\u", b"").decode())
        text = chr(int(match[2], 16)) if match[2] else units.decode("utf-16-be", "surrogatepass")
        return b"".join(b"\\%03o" % byte for byte in text.encode(errors="surrogatepass"))
    return b"\\x0" + match[3] if match[3] else match[4] or match[0]


class LongLiteral:
    """Streams the bytes of the literal whose opening quote is at `offset`, and of any that follow it at once.

    `end` is then past the last closing quote.
    """

    def __init__(self, source: Source, offset: int) -> None:
        self._source = source
        self._offset = offset
        self.end = offset

    def __iter__(self) -> Iterator[bytes]:
        start = self._offset
        while self._source.read_up_to(start, 1) in (b'"', b"'"):
            yield from self._one(start)
            gap = _GAP.match(self._source.read_up_to(self.end, _LONGEST_GAP))
            start = self.end + (gap.end() if gap else 0)

    def _one(self, start: int) -> Iterator[bytes]:
        quote = self._source.read(start, 1)[0]
        position = start + 1
        while True:
            data = self._source.read_up_to(position, CHUNK)
            close = closing_quote(data, 0, quote)
            if close >= 0:
                self.end = position + close + 1
                yield unescape(data[:close])
                return
            if len(data) < CHUNK:
                raise self._source.truncated(self._source.size + 1)
            cut = _before_last_escape(data)
            self._source.done(cut)
            position += cut
            yield unescape(data[:cut])


def _before_last_escape(data: bytes) -> int:
    """A place near the end where `data` can be cut without splitting an escape."""
    last = data.rfind(b"\\", len(data) - _LONGEST_ESCAPE)
    if last < 0:
        return len(data)
    run_start = len(data[:last].rstrip(b"\\"))
    cut = last - (last - run_start) % 2
    pair = cut - len(rb"\ud800")
    return pair if pair > 0 and _HALF_A_PAIR.match(data, pair) and not _is_escaped(data, pair) else cut


def encode_word(field: FieldSpec, word: bytes) -> bytes | None:
    """The wire form of a number, flag or enum name; None for a name that the schema lacks."""
    if field.type in ("float", "double"):
        text = word.decode().lower()
        number = float(text if text.endswith("inf") else text.removesuffix("f"))
        if field.type == "double":
            return wire.tag(field.number, wire.FIXED64) + struct.pack("<d", number)
        try:
            packed = struct.pack("<f", number)
        except OverflowError:
            packed = struct.pack("<f", math.copysign(math.inf, number))
        return wire.tag(field.number, wire.FIXED32) + packed
    if field.type == "bool" and word in _BOOLS:
        return wire.integer(field.number, _BOOLS[word])
    if field.type in ENUMS and word[:1].isalpha():
        value = ENUMS[field.type].get(word.decode())
        return None if value is None else wire.integer(field.number, value)
    if field.type not in ENUMS and "int" not in field.type:
        raise ValueError(word)
    digits = word.lstrip(b"+-")
    is_octal = len(digits) > 1 and digits.startswith(b"0") and digits.isdigit()
    return wire.integer(field.number, int(word, 8 if is_octal else 0))
