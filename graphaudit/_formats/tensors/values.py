"""The contents of a constant, read from its file a block at a time."""

import mmap
from collections.abc import Iterable, Iterator
from typing import Any

from graphaudit._formats.files.blame import blaming
from graphaudit._formats.files.encoding import as_utf8
from graphaudit._formats.files.storage import BLOCK, Source
from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.schema import parse
from graphaudit._formats.protobuf.text_literals import LongLiteral
from graphaudit._formats.tensors.describe import ESCAPED_CONTENT, RAW_CONTENT, WHOLE_TENSOR, describe, listed_values
from graphaudit._model.dtypes import BY_NAME, element_count
from graphaudit._model.errors import DamagedFileError

# The NumPy type with the same bytes, where the name alone does not give it.
_STORAGE_TYPES = {
    "float16": "uint16", "bfloat16": "uint16", "qint8": "int8", "quint8": "uint8", "qint32": "int32",
    "complex64": "float32", "complex128": "float64",
}  # fmt: skip


class Value:
    """A TensorProto whose values may have been left in the file at `path`."""

    def __init__(self, path: str, proto: Any) -> None:
        self.path = path
        self.tensor = describe(proto)
        self._proto = parse("TensorProto", proto.SerializeToString())
        self._note = self._proto.left_in_file if proto.HasField("left_in_file") else None

    def _stored(self) -> Iterator[bytes]:
        """The bytes that stand for the values in the file, or in a binary one."""
        note = self._note
        if note is None:
            yield self._proto.tensor_content or listed_values(self._proto)
            return
        with Source(self.path) as source:
            if note.encoding == ESCAPED_CONTENT:
                with as_utf8(source) as (text, _):
                    yield from LongLiteral(text, note.offset)
            else:
                yield from source.blocks(note.offset, note.offset + note.length)

    @property
    def is_packed(self) -> bool:
        return bool(self._proto.tensor_content) if self._note is None else self._note.encoding != WHOLE_TENSOR

    def whole(self) -> Any:
        """The TensorProto as TensorFlow wrote it."""
        if self._note is None:
            return self._proto
        data = b"".join(self._stored())
        if not self.is_packed:
            with blaming(self.path):
                return parse("TensorProto", data)
        proto = parse("TensorProto", self._proto.SerializeToString())
        proto.ClearField("left_in_file")
        proto.tensor_content = data
        return proto

    def blocks(self) -> Iterator[bytes]:
        """The numbers as they lie in memory."""
        if self.is_packed:
            yield from self._stored()
            return
        import numpy as np

        dtype = BY_NAME[self.tensor.dtype]
        listed = getattr(self.whole(), dtype.values_field)
        # Not np.array: it would pass through Python floats in one list, many times the size.
        data = np.fromiter(
            listed,
            np.int64 if dtype.values_field in ("int_val", "half_val") else _storage_type(dtype.name),
            len(listed),
        )
        packed = data.astype(_storage_type(dtype.name)).tobytes()[: self.tensor.logical_bytes]
        last = packed[-dtype.width :] or bytes(dtype.width)
        yield packed + last * (((self.tensor.logical_bytes or 0) - len(packed)) // dtype.width)

    def strings(self) -> list[bytes]:
        proto, count = self.whole(), element_count(self.tensor.shape) or 0
        if not proto.tensor_content:
            listed: list[bytes] = proto.string_val[:count]
            return listed + (listed[-1:] or [b""]) * (count - len(listed))
        content, lengths, position, strings = proto.tensor_content, [], 0, []
        try:
            for _ in range(count):
                length, position = wire.decode_varint(content, position)
                lengths.append(length)
        except (IndexError, wire.WireError):
            raise DamagedFileError(self.path, "corrupt: a string constant is shorter than its shape") from None
        for length in lengths:
            strings.append(content[position : position + length])
            position += length
        return strings

    def equals_all(self, others: list["Value"]) -> bool:
        """Compares the bytes themselves, reading this value only once."""
        raw = [other for other in others if other._note is not None and other._note.encoding == RAW_CONTENT]
        rest = [other for other in others if other not in raw]
        if not all(same_bytes(self._stored(), other._stored()) or self.whole() == other.whole() for other in rest):
            return False
        buffer = memoryview(mmap.mmap(-1, BLOCK))
        for path in dict.fromkeys(other.path for other in raw):
            offsets = [other._note.offset for other in raw if other.path == path and other._note is not None]
            with Source(path) as source:
                position = 0
                for block in reblocked(self._stored()):
                    for offset in offsets:
                        source.read_into(offset + position, buffer[: len(block)])
                        # Unlike ==, this compares with a buffer at the speed of memory.
                        if not block.startswith(buffer[: len(block)]):
                            return False
                    position += len(block)
                    source.done(len(block) * len(offsets))
        return True


def _storage_type(dtype: str) -> str:
    return _STORAGE_TYPES.get(dtype, dtype)


def reblocked(chunks: Iterable[bytes]) -> Iterator[bytes]:
    pending = b""
    for chunk in chunks:
        pending += chunk
        whole = len(pending) - len(pending) % BLOCK
        yield from (pending[start : start + BLOCK] for start in range(0, whole, BLOCK))
        pending = pending[whole:]
    if pending:
        yield pending


def same_bytes(left: Iterable[bytes], right: Iterable[bytes]) -> bool:
    try:
        return all(first == second for first, second in zip(reblocked(left), reblocked(right), strict=True))
    except ValueError:
        return False
