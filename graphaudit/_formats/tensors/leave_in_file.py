"""Swaps the values of a large tensor for a note of their hash and their place in the file."""

from itertools import islice

from graphaudit._formats.files.hashing import digest_bytes, digest_range
from graphaudit._formats.files.storage import Source
from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.schema import parse
from graphaudit._formats.tensors.describe import LARGE_MESSAGE, RAW_CONTENT, WHOLE_TENSOR, describe, note, shape_of
from graphaudit._model.dtypes import element_count

_DTYPE, _SHAPE, _VERSION, _CONTENT, _STRING_VALUE = 1, 2, 3, 4, 8
# Each step leads from a NodeDef towards its tensor: attribute, value, tensor.
_PATH_TO_TENSOR = (5, 2, 8)
# Walking is slow. What comes after this many fields of a message is taken as a whole.
_FIELDS_WALKED = 1024


def _large_field(data: bytes, position: int, end: int, number: int) -> tuple[int, int, int] | None:
    """Its tag, its body and its end. Whatever is unusual or damaged is left to protobuf's parser."""
    wanted = number << 3 | wire.DELIMITED
    try:
        while position + LARGE_MESSAGE < end and (key := data[position]) & 0x87 in (wire.VARINT, wire.DELIMITED):
            value, body = data[position + 1], position + 2
            if value > 127:
                value, body = wire.decode_varint(data, position + 1)
            if key == wanted and LARGE_MESSAGE <= value <= end - body:
                return position, body, body + value
            position = body + value if key & wire.DELIMITED else body
    except wire.WireError:
        pass
    return None


def slim_in_memory(data: bytes, start: int, end: int, base: int, depth: int = 0) -> bytes:
    """The NodeDef in [start, end) of `data`, which starts at offset `base` of its file."""
    is_tensor = depth == len(_PATH_TO_TENSOR)
    number = _CONTENT if is_tensor else _PATH_TO_TENSOR[depth]
    found = _large_field(data, start, end, number)
    if found is None:
        return _slim_list(data[start:end], base + start) if is_tensor else data[start:end]
    key, body, after = found
    if not is_tensor:
        slim = wire.delimited(number, slim_in_memory(data, body, after, base, depth + 1))
    elif after < end and parse("TensorProto", data[after:end]).tensor_content:
        # Of a field that is written twice, the last counts.
        return data[start:end]
    else:
        digest = digest_bytes(memoryview(data)[body:after])
        slim = note(digest, after - body, base + body, after - body, RAW_CONTENT)
    return data[start:key] + slim + data[after:end]


def _slim_list(encoded: bytes, offset: int) -> bytes:
    tensor = parse("TensorProto", encoded)
    if tensor.tensor_content:
        return encoded
    *_, stored, logical, digest = describe(tensor)
    header: bytes = type(tensor)(dtype=tensor.dtype, tensor_shape=tensor.tensor_shape).SerializeToString()
    return header + note(digest, stored, offset, len(encoded), WHOLE_TENSOR, logical or 0)


def slim_in_file(source: Source, start: int, end: int, depth: int = 0) -> bytes:
    """The NodeDef in [start, end) of the file, which may be too large to read at once."""
    if depth == len(_PATH_TO_TENSOR):
        return _slim_tensor(source, start, end)
    parts, kept_from = [], start
    for field in islice(wire.walk(source, start, end), _FIELDS_WALKED):
        leads_on = field.number == _PATH_TO_TENSOR[depth] and field.wire_type == wire.DELIMITED
        if leads_on and field.end - field.body >= LARGE_MESSAGE:
            parts.append(source.read(kept_from, field.start - kept_from))
            parts.append(wire.delimited(field.number, slim_in_file(source, field.body, field.end, depth + 1)))
            kept_from = field.end
    return b"".join([*parts, source.read(kept_from, end - kept_from)])


def _slim_tensor(source: Source, start: int, end: int) -> bytes:
    fields = list(islice(wire.walk(source, start, end), _FIELDS_WALKED))
    described = [field for field in fields if field.number in (_DTYPE, _SHAPE, _VERSION)]
    values = [field for field in fields if field.number not in (_DTYPE, _SHAPE, _VERSION)]
    header = b"".join(source.read(field.start, field.end - field.start) for field in described)
    is_walked = fields[-1].end == end
    if is_walked and [field[:2] for field in values] == [(_CONTENT, wire.DELIMITED)]:
        body, length = values[0].body, values[0].end - values[0].body
        return header + note(digest_range(source, body, body + length), length, body, length, RAW_CONTENT)
    is_described = is_walked or {_DTYPE, _SHAPE} <= {field.number for field in described}
    if not values or not is_described or any(field.number == _CONTENT for field in values):
        return source.read(start, end - start)
    strings = [field.end - field.body for field in values if field.number == _STRING_VALUE]
    count = element_count(shape_of(parse("TensorProto", header).tensor_shape)) or 0
    unseen, first, last = max(0, count - len(strings)), values[0].start, values[-1].end if is_walked else end
    # A short list repeats its last value. In a long one, two bytes of framing for each string is right to 1%.
    rest = sum(strings[-1:]) * unseen if is_walked else max(0, end - fields[-1].end - 2 * unseen)
    digest = digest_range(source, first, last)
    return header + note(digest, last - first, start, end - start, WHOLE_TENSOR, sum(strings) + rest)
