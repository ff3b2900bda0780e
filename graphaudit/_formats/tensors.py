"""Describes a TensorProto, and swaps the values of a large one for a note of where they are."""

from typing import Any

from graphaudit._formats import wire
from graphaudit._formats.hashing import digest_bytes, digest_range
from graphaudit._formats.schema import message_class, parse
from graphaudit._formats.storage import Source
from graphaudit._model.dtypes import dtype_of, element_count
from graphaudit._model.graph import Shape, Tensor

# From this size on, a message is walked by offset and not parsed.
LARGE_MESSAGE = 16 * 1024
# What a LeftInFile note points at.
RAW_CONTENT, ESCAPED_CONTENT, WHOLE_TENSOR = 0, 1, 2
_DTYPE, _SHAPE, _VERSION, _CONTENT, _STRING_VALUE = 1, 2, 3, 4, 8
# Each step leads from a NodeDef towards its tensor: attribute, value, tensor.
_PATH_TO_TENSOR = (5, 2, 8)


def shape_of(shape: Any) -> Shape:
    return None if shape.unknown_rank else tuple([dim.size for dim in shape.dim])


def describe(tensor: Any) -> Tensor:
    dtype, shape = dtype_of(tensor.dtype), shape_of(tensor.tensor_shape)
    count = element_count(shape)
    if tensor.HasField("left_in_file"):
        note = tensor.left_in_file
        digest, stored, string_bytes = note.digest, note.stored_bytes, note.string_bytes
    else:
        payload = tensor.tensor_content or listed_values(tensor)
        digest, stored = digest_bytes(payload), len(payload)
        strings = tensor.string_val
        string_bytes = sum(map(len, strings))
        if strings and count:
            # A short list repeats its last value.
            string_bytes += len(strings[-1]) * max(0, count - len(strings))
    if dtype.name == "string":
        return Tensor(dtype.name, shape, stored, string_bytes, digest)
    return Tensor(dtype.name, shape, stored, count * dtype.width if dtype.width and count is not None else None, digest)


def listed_values(tensor: Any) -> bytes:
    values = type(tensor)()
    values.CopyFrom(tensor)
    values.dtype = values.version_number = 0
    values.ClearField("tensor_shape")
    return bytes(values.SerializeToString())


def elements(tensor: Any) -> list[Any] | None:
    """The values that a small tensor lists or packs, for the types that hold counts, flags and names."""
    dtype = dtype_of(tensor.dtype)
    if tensor.HasField("left_in_file") or dtype.values_field == "-":
        return None
    if not tensor.tensor_content:
        return list(getattr(tensor, dtype.values_field))
    code = {"int32": "i", "int64": "q", "float32": "f", "float64": "d", "bool": "?"}.get(dtype.name)
    if code is None or len(tensor.tensor_content) % dtype.width:
        return None
    return list(memoryview(tensor.tensor_content).cast(code))  # type: ignore[call-overload]


def note(digest: bytes, stored: int, start: int, end: int, encoding: int, string_bytes: int = 0) -> bytes:
    """The field that replaces a tensor's values."""
    left = {
        "digest": digest, "stored_bytes": stored, "string_bytes": string_bytes,
        "offset": start, "length": end - start, "encoding": encoding,
    }  # fmt: skip
    return bytes(message_class("TensorProto")(left_in_file=left).SerializeToString())


def slim_node(source: Source, start: int, end: int, depth: int = 0) -> bytes:
    """The NodeDef in [start, end), with the values of its large tensors left in the file."""
    if depth == len(_PATH_TO_TENSOR):
        return _slim_tensor(source, start, end)
    parts, kept_from = [], start
    for field in wire.walk(source, start, end):
        leads_on = field.number == _PATH_TO_TENSOR[depth] and field.wire_type == wire.DELIMITED
        if leads_on and field.end - field.body >= LARGE_MESSAGE:
            parts.append(source.read(kept_from, field.start - kept_from))
            parts.append(wire.delimited(field.number, slim_node(source, field.body, field.end, depth + 1)))
            kept_from = field.end
    return b"".join([*parts, source.read(kept_from, end - kept_from)])


def _slim_tensor(source: Source, start: int, end: int) -> bytes:
    header, seen = b"", set()
    content = first = last = None
    listed = string_bytes = 0
    # Millions of short strings take too long to walk; this many gets their size right to 1%.
    budget = max(4096, (end - start) // 256)
    for field in wire.walk(source, start, end):
        if field.number in (_DTYPE, _SHAPE, _VERSION):
            header += source.read(field.start, field.end - field.start)
            seen.add(field.number)
        elif field.number == _CONTENT and field.wire_type == wire.DELIMITED:
            content = field
        else:
            first, last = first or field, field
            listed += 1
            string_bytes += field.end - field.body if field.number == _STRING_VALUE else 0
            if listed > budget and seen >= {_DTYPE, _SHAPE}:
                break
    if content and not first:
        digest = digest_range(source, content.body, content.end)
        return header + note(digest, content.end - content.body, content.body, content.end, RAW_CONTENT)
    if not first or not last or content:
        return source.read(start, end - start)
    unlisted = max(0, (element_count(shape_of(parse("TensorProto", header).tensor_shape)) or 0) - listed)
    values_end = last.end
    if listed > budget and seen >= {_DTYPE, _SHAPE}:
        values_end = end
        string_bytes += max(0, end - last.end - 2 * unlisted)
    elif last.number == _STRING_VALUE:
        string_bytes += (last.end - last.body) * unlisted
    digest = digest_range(source, first.start, values_end)
    return header + note(digest, values_end - first.start, start, end, WHOLE_TENSOR, min(string_bytes, 1 << 63))
