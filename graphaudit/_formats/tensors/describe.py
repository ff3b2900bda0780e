"""Describes a TensorProto, whether it holds its values or a note of where they are."""

import struct
from typing import Any

from graphaudit._formats.files.hashing import digest_bytes
from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.schema import MESSAGES
from graphaudit._model.dtypes import dtype_of, element_count
from graphaudit._model.graph import Shape, Tensor

# From this size on, a node's values are left in the file.
LARGE_MESSAGE = 16 * 1024
# What a LeftInFile note points at.
RAW_CONTENT, ESCAPED_CONTENT, WHOLE_TENSOR = 0, 1, 2
# A note has a fixed layout, since a graph may need tens of thousands: the digest, then a tag before each number.
_NOTE_NUMBERS = struct.Struct("<BQBQBQBQBB")
_NOTE_START = wire.tag(MESSAGES["TensorProto"][-1].number, wire.DELIMITED) + bytes([18 + _NOTE_NUMBERS.size, 10, 16])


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


def note(digest: bytes, stored: int, offset: int, length: int, encoding: int, string_bytes: int = 0) -> bytes:
    """The encoded field that replaces a tensor's values."""
    numbers = _NOTE_NUMBERS.pack(17, stored, 25, min(string_bytes, 1 << 63), 33, offset, 41, length, 48, encoding)
    return _NOTE_START + digest + numbers
