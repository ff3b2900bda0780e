"""Checks the data of a V2 checkpoint against the checksums in its index."""

import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any

import google_crc32c

from graphaudit._formats.checkpoint.keys import variable_name
from graphaudit._formats.files.hashing import mask_crc
from graphaudit._formats.files.storage import BLOCK, Source
from graphaudit._formats.protobuf.schema import message_class
from graphaudit._formats.protobuf.wire import WireError, decode_varint
from graphaudit._formats.tensors.describe import shape_of
from graphaudit._model.dtypes import dtype_of, element_count
from graphaudit._model.errors import DamagedFileError

_LONGEST_VARINT, _CHECKSUM_BYTES = 10, 4


def mismatches(entries: Mapping[bytes, bytes], path_of: Callable[[int], str]) -> Iterator[tuple[int, str]]:
    """The shard and the name of each variable whose bytes are not those that the index was made for."""
    decode = message_class("BundleEntryProto").FromString
    sources: dict[int, Source] = {}
    with ExitStack() as stack:
        for key, encoded in entries.items():
            entry = decode(encoded)
            if entry.size:
                if entry.shard_id not in sources:
                    sources[entry.shard_id] = stack.enter_context(Source(path_of(entry.shard_id)))
                if not _matches(sources[entry.shard_id], entry):
                    yield entry.shard_id, variable_name(key)


def _matches(source: Source, entry: Any) -> bool:
    start, end = entry.offset, entry.offset + entry.size
    dtype = dtype_of(entry.dtype).name
    if dtype == "string":
        blocks = _summed_strings(source, start, end, element_count(shape_of(entry.shape)) or 0)
    elif dtype == "variant":
        blocks = _summed_variants(source, start, end)
    else:
        blocks = source.blocks(start, end)
    checksum = 0
    try:
        for block in blocks:
            checksum = google_crc32c.extend(checksum, block)
    except (DamagedFileError, IndexError, WireError, struct.error):
        return False
    return bool(mask_crc(checksum) == entry.crc32c)


def _summed_strings(source: Source, start: int, end: int, count: int) -> Iterator[bytes]:
    """The lengths come first. They are stored as varints, and summed as 32-bit numbers."""
    while count:
        batch = min(count, BLOCK // _LONGEST_VARINT)
        data, position, lengths = source.read_up_to(start, batch * _LONGEST_VARINT), 0, []
        for _ in range(batch):
            length, position = decode_varint(data, position)
            lengths.append(length)
        yield struct.pack(f"<{batch}I", *lengths)
        start, count = start + position, count - batch
    yield from source.blocks(start, end)


def _summed_variants(source: Source, start: int, end: int) -> Iterator[bytes]:
    """Each has a length, which is summed as a 64-bit number, its bytes, and a checksum."""
    while start < end:
        length, width = decode_varint(source.read_up_to(start, _LONGEST_VARINT), 0)
        yield struct.pack("<Q", length)
        following = start + width + length + _CHECKSUM_BYTES
        yield from source.blocks(start + width, following)
        start = following
