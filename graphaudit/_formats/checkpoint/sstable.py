"""Reads the sorted key-value table that checkpoint indexes and V1 checkpoints are stored in."""

import io
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import cramjam

from graphaudit._formats.files import limits
from graphaudit._formats.files.hashing import masked_crc, masked_crc_of_blocks
from graphaudit._formats.files.storage import Source
from graphaudit._formats.protobuf.wire import WireError, decode_varint
from graphaudit._model.errors import DamagedFileError

MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
FOOTER_BYTES = 48
_TRAILER = struct.Struct("<BI")
_SNAPPY = 1
_LONGEST_HEAD = 30
_Value = TypeVar("_Value")
# Snappy cannot shrink data further than this, whatever a block claims.
_BEST_COMPRESSION = 32


def is_table(source: Source) -> bool:
    return source.size >= FOOTER_BYTES and source.read(source.size - len(MAGIC), len(MAGIC)) == MAGIC


class Place(NamedTuple):
    """Where a value is: in the file, or in `unpacked` if its block is compressed."""

    start: int
    end: int
    unpacked: bytes | None = None

    def source(self, file: Source) -> Source:
        return file if self.unpacked is None else Source(file.path, io.BytesIO(self.unpacked))

    def read(self, file: Source) -> bytes:
        return self.source(file).read(self.start, self.end - self.start)


def read_table(source: Source) -> Iterator[tuple[bytes, bytes]]:
    with _explained(source):
        yield from _limited(entry for block in _blocks(source) for entry in _entries(_block(source, *block)))


def places_in_table(source: Source) -> Iterator[tuple[bytes, Place]]:
    """For values that may be too large for memory."""
    with _explained(source):
        yield from _limited(entry for block in _blocks(source) for entry in _places(source, *block))


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    source.refuse_stand_ins()
    if not is_table(source):
        raise DamagedFileError(source.path, "truncated, or not a checkpoint: its footer is missing")
    try:
        yield
    except WireError as error:
        raise DamagedFileError(source.path, f"corrupt: {error}") from None
    except (IndexError, struct.error, cramjam.DecompressionError):
        raise DamagedFileError(source.path, "corrupt: a block of its table cannot be read") from None


def _blocks(source: Source) -> Iterator[tuple[int, int]]:
    """The offset and the size of each."""
    footer = source.read(source.size - FOOTER_BYTES, FOOTER_BYTES)
    index_handle, reached = decode_varint(footer, decode_varint(footer, 0)[1])[1], 0
    for _, handle in _entries(_block(source, *_location(footer, index_handle))):
        offset, size = _location(handle, 0)
        if offset < reached:
            raise WireError("its blocks overlap")
        reached = offset + size
        yield offset, size


def _limited(entries: Iterable[tuple[bytes, _Value]]) -> Iterator[tuple[bytes, _Value]]:
    name_bytes = 0
    for count, entry in enumerate(entries, 1):
        # A few bytes can repeat a long name.
        name_bytes += len(entry[0])
        limits.VARIABLES.check(count)
        limits.NAMES.check(name_bytes)
        yield entry


def _places(file: Source, offset: int, size: int) -> Iterator[tuple[bytes, Place]]:
    compression, checksum = _TRAILER.unpack(file.read(offset + size, _TRAILER.size))
    if compression == _SNAPPY:
        unpacked = _block(file, offset, size)
        block = Place(0, len(unpacked), unpacked)
    elif checksum == masked_crc_of_blocks(file.blocks(offset, offset + size + 1)):
        block = Place(offset, offset + size)
    else:
        raise WireError(f"the block at byte {offset:,} fails its checksum")
    source, key, position = block.source(file), b"", block.start
    end = block.end - 4 * (struct.unpack("<I", source.read(block.end - 4, 4))[0] + 1)
    while position < end:
        head = source.read_up_to(position, _LONGEST_HEAD)
        shared, used = decode_varint(head, 0)
        fresh, used = decode_varint(head, used)
        length, used = decode_varint(head, used)
        value = position + used + fresh
        if shared > len(key) or value + length > end:
            raise WireError("an entry is longer than its block")
        limits.NAME.check(shared + fresh)
        key, position = key[:shared] + source.read(value - fresh, fresh), value + length
        yield key, block._replace(start=value, end=position)


def _location(handle: bytes, position: int) -> tuple[int, int]:
    offset, position = decode_varint(handle, position)
    return offset, decode_varint(handle, position)[0]


def _block(source: Source, offset: int, size: int) -> bytes:
    data = source.read(offset, size + _TRAILER.size)
    compression, checksum = _TRAILER.unpack_from(data, size)
    if checksum != masked_crc(data[: size + 1]):
        raise WireError(f"the block at byte {offset:,} fails its checksum")
    if compression != _SNAPPY:
        return data[:size]
    if decode_varint(data, 0)[0] > size * _BEST_COMPRESSION:
        raise WireError("a compressed block claims an impossible size")
    return bytes(cramjam.snappy.decompress_raw(data[:size]))


def _entries(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    (restarts,) = struct.unpack_from("<I", block, len(block) - 4)
    end = len(block) - 4 * (restarts + 1)
    key, position = b"", 0
    while position < end:
        shared, fresh, length = block[position : position + 3].ljust(3)
        if shared | fresh | length < 128:
            position += 3
        else:
            shared, position = decode_varint(block, position)
            fresh, position = decode_varint(block, position)
            length, position = decode_varint(block, position)
        value = position + fresh
        if shared > len(key) or value + length > end:
            raise WireError("an entry is longer than its block")
        limits.NAME.check(shared + fresh)
        key = key[:shared] + block[position:value]
        position = value + length
        yield key, block[value:position]
