"""Content hashes and checksums."""

import mmap
import os
from collections.abc import Iterable
from functools import reduce

from xxhash import xxh3_128_digest

from graphaudit._formats.files.storage import BLOCK, Source

_BYTES_PER_THREAD = 8 << 20
_MAX_THREADS = 4


def _combine(digests: list[bytes]) -> bytes:
    """A long value is hashed as the hash of its blocks' hashes, so that threads can share the work."""
    return digests[0] if len(digests) == 1 else xxh3_128_digest(b"".join(digests))


def digest_bytes(data: bytes | memoryview) -> bytes:
    if len(data) <= BLOCK:
        return xxh3_128_digest(data)
    view = memoryview(data)
    return _combine([xxh3_128_digest(view[start : start + BLOCK]) for start in range(0, len(data), BLOCK)])


def digest_chunks(chunks: Iterable[bytes]) -> tuple[bytes, int]:
    """The digest and the length of a stream."""
    digests, pending, length = [], b"", 0
    for chunk in chunks:
        length += len(chunk)
        pending += chunk
        while len(pending) > BLOCK:
            digests.append(xxh3_128_digest(pending[:BLOCK]))
            pending = pending[BLOCK:]
    return _combine([*digests, xxh3_128_digest(pending)]), length


def digest_range(source: Source, start: int, end: int) -> bytes:
    if end - start <= BLOCK:
        source.done(end - start)
        return xxh3_128_digest(source.read(start, end - start))
    blocks = range(start, end, BLOCK)
    threads = min(_MAX_THREADS, os.cpu_count() or 1, (end - start) // _BYTES_PER_THREAD)
    if threads < 2 or source.is_stand_in:
        return _combine(_digest_blocks(source, blocks, end))
    from concurrent.futures import ThreadPoolExecutor

    share = -(-len(blocks) // threads)

    def digest_share(first: int) -> list[bytes]:
        with Source(source.path) as own:
            return _digest_blocks(own, blocks[first : first + share], end, source)

    with ThreadPoolExecutor(threads) as pool:
        return _combine([digest for part in pool.map(digest_share, range(0, len(blocks), share)) for digest in part])


def _digest_blocks(source: Source, blocks: range, end: int, counted_on: Source | None = None) -> list[bytes]:
    # The kernel copies into a page-aligned buffer several times faster than into a bytearray.
    buffer = memoryview(mmap.mmap(-1, BLOCK))
    digests = []
    for start in blocks:
        block = buffer[: end - start]
        source.read_into(start, block)
        digests.append(xxh3_128_digest(block))
        (counted_on or source).done(len(block))
    return digests


def mask_crc(crc: int) -> int:
    """TensorFlow stores a CRC-32C rotated and offset, as LevelDB does."""
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def masked_crc(data: bytes) -> int:
    return masked_crc_of_blocks([data])


def masked_crc_of_blocks(blocks: Iterable[bytes]) -> int:
    import google_crc32c

    return mask_crc(reduce(google_crc32c.extend, blocks, 0))
