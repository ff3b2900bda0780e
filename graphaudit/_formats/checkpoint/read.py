"""Lists the variables of a V2 bundle or a V1 checkpoint."""

from collections.abc import Iterator
from typing import Any

from xxhash import xxh3_64_intdigest

from graphaudit._formats.checkpoint.sstable import read_table
from graphaudit._formats.files import limits, storage
from graphaudit._formats.files.blame import blaming
from graphaudit._formats.files.storage import Source
from graphaudit._formats.protobuf.schema import message_class, parse
from graphaudit._formats.tensors.describe import shape_of
from graphaudit._model.checkpoint import Checkpoint, Save, Variable
from graphaudit._model.collector import collector_paused
from graphaudit._model.dtypes import dtype_of, element_count
from graphaudit._model.errors import DamagedFileError, FileError

_SLICE_MARK = b"\0"
_NAME_END = b"\0\1"


def shard_path(prefix: str, shard: int, count: int) -> str:
    return f"{prefix}.data-{shard:05d}-of-{count:05d}"


def read_checkpoint(save: Save, *, checksums: bool = False) -> Checkpoint | None:
    """`checksums` also reads the values of a V1 checkpoint, which stores none of its own."""
    if save.index_file:
        return _read_bundle(save.index_file)
    return _read_v1(save.v1_data, checksums) if save.v1_data else None


def read_index(path: str) -> tuple[Any, Iterator[tuple[bytes, bytes]]]:
    """The header and the encoded entries."""
    with Source(path) as source, blaming(path), collector_paused():
        entries = iter(list(read_table(source)))
        key, header = next(entries, (None, b""))
        if key != b"":
            raise DamagedFileError(path, "corrupt: the index has no header")
        parsed = parse("BundleHeaderProto", header)
        # A negative count is as impossible as a huge one.
        limits.SHARDS.check(parsed.num_shards % (1 << 32))
        return parsed, entries


def _read_bundle(path: str) -> Checkpoint:
    header, entries = read_index(path)
    decode = message_class("BundleEntryProto").FromString
    variables, shard_ends = [], dict[int, int]()
    slices: dict[bytes, list[tuple[int, int]]] = {}
    with blaming(path), collector_paused():
        for key, encoded in entries:
            entry = decode(encoded)
            size, checksum, shard = entry.size, entry.crc32c, entry.shard_id
            if size:
                shard_ends[shard] = max(shard_ends.get(shard, 0), entry.offset + size)
            # Slices sort first, so they are known by the time that their variable comes.
            if key.startswith(_SLICE_MARK):
                slices.setdefault(_sliced_name(key), []).append((size, checksum))
                continue
            if parts := slices.get(key):
                size, checksum = sum(part[0] for part in parts), hash(tuple(parts))
            name = key.decode(errors="replace")
            variables.append(Variable(name, dtype_of(entry.dtype).name, shape_of(entry.shape), size, checksum))
    prefix = path.removesuffix(".index")
    shards = {shard_path(prefix, shard, header.num_shards): end for shard, end in sorted(shard_ends.items())}
    return Checkpoint(path, tuple(variables), shards)


def _sliced_name(key: bytes) -> bytes:
    return key[1:].partition(_NAME_END)[0]


def variable_name(key: bytes) -> str:
    return (_sliced_name(key) if key.startswith(_SLICE_MARK) else key).decode(errors="replace")


def _read_v1(paths: tuple[str, ...], checksums: bool) -> Checkpoint:
    listed: dict[str, Any] = {}
    hashes: dict[str, int] = {}
    for path in paths:
        with Source(path) as source, blaming(path), collector_paused():
            for key, value in read_table(source):
                if not key:
                    listed |= {tensor.name: tensor for tensor in parse("SavedTensorSlices", value).meta.tensor}
                    if not checksums:
                        break
                else:
                    name = _sliced_name(key).decode(errors="replace")
                    hashes[name] = hashes.get(name, 0) ^ xxh3_64_intdigest(value)
    variables = []
    for name, tensor in sorted(listed.items()):
        dtype, shape = dtype_of(tensor.type), shape_of(tensor.shape)
        count = element_count(shape)
        size = count * dtype.width if dtype.width and count is not None else None
        variables.append(Variable(name, dtype.name, shape, size, hashes.get(name)))
    return Checkpoint(paths[0], tuple(variables), {}, is_v1=True)


def short_shards(checkpoint: Checkpoint | None) -> list[FileError]:
    errors: list[FileError] = []
    for path, needed in checkpoint.shards.items() if checkpoint else ():
        size = storage.file_size(path)
        if size is not None and size < needed:
            try:
                with storage.Source(path) as source:
                    source.refuse_stand_ins()
            except FileError as error:
                errors.append(error)
            else:
                errors.append(
                    DamagedFileError(path, f"truncated: it has {size:,} bytes and its index needs {needed:,}")
                )
    return errors
