"""Reads the sorted key-value table that checkpoint indexes and V1 checkpoints are stored in."""

import struct
from collections.abc import Iterator

import cramjam

from graphaudit._formats.files import limits
from graphaudit._formats.files.hashing import masked_crc
from graphaudit._formats.files.storage import Source
from graphaudit._formats.protobuf.wire import WireError, decode_varint
from graphaudit._model.errors import DamagedFileError

MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
FOOTER_BYTES = 48
_TRAILER = struct.Struct("<BI")
_SNAPPY = 1
# Snappy cannot shrink data further than this, whatever a block claims.
_BEST_COMPRESSION = 32


def is_table(source: Source) -> bool:
    return source.size >= FOOTER_BYTES and source.read(source.size - len(MAGIC), len(MAGIC)) == MAGIC


def read_table(source: Source) -> Iterator[tuple[bytes, bytes]]:
    source.refuse_stand_ins()
    if not is_table(source):
        raise DamagedFileError(source.path, "truncated, or not a checkpoint: its footer is missing")
    footer = source.read(source.size - FOOTER_BYTES, FOOTER_BYTES)
    try:
        index_handle = decode_varint(footer, decode_varint(footer, 0)[1])[1]
        reached = count = name_bytes = 0
        for _, handle in _entries(_block(source, *_location(footer, index_handle))):
            offset, size = _location(handle, 0)
            if offset < reached:
                raise WireError("its blocks overlap")
            reached = offset + size
            for entry in _entries(_block(source, offset, size)):
                # A few bytes can repeat a long name.
                count, name_bytes = count + 1, name_bytes + len(entry[0])
                limits.VARIABLES.check(count)
                limits.NAMES.check(name_bytes)
                yield entry
    except WireError as error:
        raise DamagedFileError(source.path, f"corrupt: {error}") from None
    except (IndexError, struct.error, cramjam.DecompressionError):
        raise DamagedFileError(source.path, "corrupt: a block of its table cannot be read") from None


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
