"""The protocol buffer wire format, as far as it is needed to find and frame fields."""

from collections.abc import Iterator
from typing import NamedTuple

from graphaudit._formats.files.storage import Source
from graphaudit._model.errors import DamagedFileError
from graphaudit._model.errors import WireError as WireError

VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5
_LONGEST_HEADER = 20
_WINDOW = 4096
_SINGLE_BYTES = [bytes([value]) for value in range(128)]


class Field(NamedTuple):
    number: int
    wire_type: int
    start: int  # of the tag
    body: int  # of the value
    end: int


def encode_varint(value: int) -> bytes:
    if 0 <= value < 128:
        return _SINGLE_BYTES[value]
    value &= (1 << 64) - 1
    encoded = bytearray()
    while value > 127:
        encoded.append(value & 127 | 128)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def decode_varint(data: bytes, position: int) -> tuple[int, int]:
    """The value and the position after it. Raises IndexError if the data ends first."""
    value = shift = 0
    while shift < 70:
        byte = data[position]
        position += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, position
        shift += 7
    raise WireError("a number is longer than ten bytes")


def tag(number: int, wire_type: int) -> bytes:
    return encode_varint(number << 3 | wire_type)


def delimited(number: int, body: bytes) -> bytes:
    if number < 16 and len(body) < 128:
        return _SINGLE_BYTES[number << 3 | DELIMITED] + _SINGLE_BYTES[len(body)] + body
    return tag(number, DELIMITED) + encode_varint(len(body)) + body


def extended(encoded: bytes | bytearray, more: bytes) -> bytearray:
    """A delimited field with a longer body. Its length gets a fixed width, so that it can then grow in place."""
    field = decode_field(bytes(encoded[:_LONGEST_HEADER]), 0)
    key = tag(field.number, DELIMITED)
    if not isinstance(encoded, bytearray):
        encoded = bytearray(key + bytes(5) + encoded[field.body :])
    encoded += more
    length = len(encoded) - len(key) - 5
    encoded[len(key) : len(key) + 5] = [*(length >> shift & 127 | 128 for shift in (0, 7, 14, 21)), length >> 28]
    return encoded


def integer(number: int, value: int) -> bytes:
    return tag(number, VARINT) + encode_varint(value)


def decode_field(data: bytes, position: int, base: int = 0) -> Field:
    """The field whose tag is at `position`; `data` starts at offset `base` of its file."""
    key, body = decode_varint(data, position)
    wire_type = key & 7
    if not 8 <= key < 1 << 32:
        raise WireError("a field has an impossible number")
    if wire_type == DELIMITED:
        length, body = decode_varint(data, body)
        end = body + length
    elif wire_type == VARINT:
        end = decode_varint(data, body)[1]
    elif wire_type in (FIXED64, FIXED32):
        end = body + (8 if wire_type == FIXED64 else 4)
    else:
        raise WireError("a field has an unknown type")
    return Field(key >> 3, wire_type, base + position, base + body, base + end)


def field_in(source: Source, data: bytes, base: int, position: int, end: int) -> Field:
    """The field at `position` of a message that ends at `end`; `data` is what the file holds from `base` on."""
    try:
        field = decode_field(data, position - base, base)
    except IndexError:
        raise _overrun(source, position, end, end + 1) from None
    except WireError as error:
        raise DamagedFileError(source.path, f"corrupt at byte {position:,}: {error}") from None
    if field.end > end:
        raise _overrun(source, position, end, field.end)
    return field


def walk(source: Source, start: int, end: int) -> Iterator[Field]:
    """The fields of the message in [start, end), without reading their bodies."""
    data, base, position = b"", start, start
    while position < end:
        if position + _LONGEST_HEADER > base + len(data) < end:
            data, base = source.read(position, min(_WINDOW, end - position)), position
        field = field_in(source, data, base, position, end)
        yield field
        position = field.end


def _overrun(source: Source, position: int, end: int, needed: int) -> DamagedFileError:
    if end == source.size:
        return source.truncated(needed)
    return DamagedFileError(
        source.path, f"corrupt at byte {position:,}: a field is longer than the message that holds it"
    )
