"""A variable's value in a checkpoint of either format, read a block at a time."""

import math
import mmap
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple, Protocol

from graphaudit._formats.files.hashing import masked_crc
from graphaudit._formats.files.storage import BLOCK, Source
from graphaudit._formats.protobuf.wire import encode_varint
from graphaudit._model.dtypes import BY_NAME
from graphaudit._model.errors import DamagedFileError

Extents = tuple[tuple[int, int], ...]  # the start and the length in each dimension


class Files:
    """Keeps the data files open from one variable to the next."""

    _MOST_OPEN = 32

    def __init__(self) -> None:
        self._open: dict[str, Source] = {}
        # The kernel copies into a page-aligned buffer several times faster than into new bytes.
        self.buffer = memoryview(mmap.mmap(-1, BLOCK))

    def __call__(self, path: str) -> Source:
        if path not in self._open:
            if len(self._open) >= self._MOST_OPEN:
                self._open.pop(next(iter(self._open))).close()
            self._open[path] = Source(path)
        return self._open[path]

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()


class Reader(Protocol):
    def take(self, size: int) -> bytes:
        """The next bytes of a part, as they lie in memory. At most a block, which the next call may overwrite."""


class Part(NamedTuple):
    """All of a variable, or one partition."""

    extents: Extents
    open: Callable[[Files], Reader]
    strings: Callable[[Files], list[bytes]] | None = None


class Stored(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]
    path: str  # the file to blame
    parts: Sequence[Part]

    @property
    def is_numeric(self) -> bool:
        return self.dtype in BY_NAME and BY_NAME[self.dtype].width > 0

    def blocks(self, files: Files) -> Iterator[bytes]:
        """Its elements in row-major order, however it is partitioned. Raises if they fail their checksum."""
        self._check_parts()
        readers = [(part.extents, part.open(files)) for part in self.parts]
        return _assembled(self.shape, readers, BY_NAME[self.dtype].width)

    def strings(self) -> list[bytes]:
        import numpy as np

        self._check_parts()
        with closing(Files()) as files:
            listed = [(part.extents, part.strings(files) if part.strings else []) for part in self.parts]
        if any(len(strings) != math.prod(length for _, length in extents) for extents, strings in listed):
            raise DamagedFileError(self.path, f"corrupt: {self.name} does not have as many strings as its shape")
        whole = np.full(self.shape, b"", object)
        for extents, strings in listed:
            whole[_window(extents)] = np.array(strings, object).reshape([length for _, length in extents])[()]
        return list(whole.ravel())

    def _check_parts(self) -> None:
        counts = [math.prod(length for _, length in part.extents) for part in self.parts]
        are_inside = all(
            len(part.extents) == len(self.shape)
            and all(
                0 <= start <= start + length <= size
                for (start, length), size in zip(part.extents, self.shape, strict=True)
            )
            for part in self.parts
        )
        if not are_inside or sum(counts) != math.prod(self.shape):
            raise DamagedFileError(self.path, f"the partitions of {self.name} do not make up the whole of it")


def stored_strings(strings: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each block as a bundle has it, and as it is checksummed: the two differ for the lengths."""
    lengths = struct.pack(f"<{len(strings)}I", *map(len, strings))
    yield b"".join(map(encode_varint, map(len, strings))), lengths
    rest = struct.pack("<I", masked_crc(lengths)) + b"".join(strings)
    yield rest, rest


def extents_of(tensor_slice: Any, shape: Sequence[int]) -> Extents:
    """Of a TensorSliceProto, in which no length means the whole dimension."""
    listed = [(one.start, one.length if one.HasField("length") else None) for one in tensor_slice.extent]
    pairs = zip(listed or [(0, None)] * len(shape), shape, strict=False)
    return tuple((start, size if length is None or length < 0 else length) for (start, length), size in pairs)


def _window(extents: Extents) -> tuple[slice, ...]:
    return tuple(slice(start, start + length) for start, length in extents)


def _assembled(shape: Sequence[int], parts: list[tuple[Extents, Reader]], width: int) -> Iterator[bytes]:
    """Going through the whole in order also goes through each part in order."""
    total = math.prod(shape) * width
    if len(parts) == 1 or not shape or not total:
        yield from (parts[0][1].take(min(BLOCK, total - done)) for done in range(0, total, BLOCK))
        return
    row = total // shape[0]
    if all(extents[1:] == tuple((0, size) for size in shape[1:]) for extents, _ in parts):
        for extents, reader in sorted(parts, key=lambda part: part[0]):
            yield from _assembled([length for _, length in extents], [(extents, reader)], width)
    elif row > BLOCK:
        for index in range(shape[0]):
            inner = [(extents[1:], reader) for extents, reader in parts if 0 <= index - extents[0][0] < extents[0][1]]
            yield from _assembled(shape[1:], inner, width)
    else:
        step = BLOCK // row
        yield from (
            _rows(shape, parts, width, first, min(step, shape[0] - first)) for first in range(0, shape[0], step)
        )


def _rows(shape: Sequence[int], parts: list[tuple[Extents, Reader]], width: int, first: int, count: int) -> bytes:
    import numpy as np

    rows = np.zeros((count, *shape[1:], width), np.uint8)
    for ((start, length), *others), reader in parts:
        low, high = max(start, first), min(start + length, first + count)
        if low < high:
            window = rows[_window(((low - first, high - low), *others))]
            window[...] = np.frombuffer(reader.take(window.size), np.uint8).reshape(window.shape)
    return rows.tobytes()
