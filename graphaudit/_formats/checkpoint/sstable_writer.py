"""Writes the sorted key-value table of a checkpoint index."""

import struct
from collections.abc import Mapping

from graphaudit._formats.checkpoint.sstable import FOOTER_BYTES, MAGIC
from graphaudit._formats.files.hashing import masked_crc
from graphaudit._formats.protobuf.wire import encode_varint

_ENTRIES_PER_BLOCK = 1024


def _block(entries: list[tuple[bytes, bytes]]) -> bytes:
    """No key is shortened, so each entry is a restart point."""
    encoded, restarts = bytearray(), []
    for key, value in entries:
        restarts.append(len(encoded))
        encoded += b"\0" + encode_varint(len(key)) + encode_varint(len(value)) + key + value
    restarts = restarts or [0]
    return bytes(encoded) + struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))


def encode_table(table: Mapping[bytes, bytes]) -> bytes:
    encoded = bytearray()

    def append(entries: list[tuple[bytes, bytes]]) -> bytes:
        block = _block(entries)
        handle = encode_varint(len(encoded)) + encode_varint(len(block))
        uncompressed = block + b"\0"
        encoded.extend(uncompressed + struct.pack("<I", masked_crc(uncompressed)))
        return handle

    entries = sorted(table.items())
    blocks = [entries[start : start + _ENTRIES_PER_BLOCK] for start in range(0, len(entries), _ENTRIES_PER_BLOCK)]
    index = [(block[-1][0], append(block)) for block in blocks]
    handles = append([]) + append(index)
    return bytes(encoded) + handles.ljust(FOOTER_BYTES - len(MAGIC), b"\0") + MAGIC
