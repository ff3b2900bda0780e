"""Lists the variables of a V2 bundle or a V1 checkpoint."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from graphaudit._formats.checkpoint.keys import is_slice, sliced_name
from graphaudit._formats.checkpoint.sstable import read_table
from graphaudit._formats.checkpoint.stored import Files, Stored, stored_strings
from graphaudit._formats.checkpoint.v1_values import v1_listing, v1_values
from graphaudit._formats.files import limits, storage
from graphaudit._formats.files.blame import blaming
from graphaudit._formats.files.hashing import masked_crc_of_blocks
from graphaudit._formats.files.storage import Source
from graphaudit._formats.protobuf.schema import message_class, parse
from graphaudit._formats.tensors.describe import shape_of
from graphaudit._model.checkpoint import Checkpoint, Save, Variable
from graphaudit._model.collector import collector_paused
from graphaudit._model.dtypes import dtype_of, element_count
from graphaudit._model.errors import DamagedFileError, FileError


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
    slices: dict[bytes, list[tuple[int, int, bytes]]] = {}
    with blaming(path), collector_paused():
        for key, encoded in entries:
            entry = decode(encoded)
            size, checksum, shard = entry.size, entry.crc32c, entry.shard_id
            if size:
                shard_ends[shard] = max(shard_ends.get(shard, 0), entry.offset + size)
            # Slices sort first, so they are known by the time that their variable comes.
            if is_slice(key):
                slices.setdefault(sliced_name(key), []).append(
                    (size, checksum, key.removeprefix(b"\0" + sliced_name(key)))
                )
                continue
            layout: tuple[bytes, ...] = ()
            if parts := slices.get(key):
                sizes, checksums, layout = zip(*parts, strict=True)
                size, checksum = sum(sizes), hash(checksums)
            name = key.decode(errors="replace")
            variables.append(Variable(name, dtype_of(entry.dtype).name, shape_of(entry.shape), size, checksum, layout))
    prefix = path.removesuffix(".index")
    shards = {shard_path(prefix, shard, header.num_shards): end for shard, end in sorted(shard_ends.items())}
    return Checkpoint(path, tuple(variables), shards)


def _read_v1(paths: tuple[str, ...], checksums: bool) -> Checkpoint:
    variables = []
    with collector_paused(), closing(Files()) as files:
        values = v1_values(paths) if checksums else {}
        for name, tensor in v1_listing(paths).items():
            dtype, shape = dtype_of(tensor.type), shape_of(tensor.shape)
            count = element_count(shape)
            size = count * dtype.width if dtype.width and count is not None else None
            checksum = _as_in_a_bundle(values[name], files) if checksums else None
            variables.append(Variable(name, dtype.name, shape, size, checksum))
    return Checkpoint(paths[0], tuple(variables), {}, is_v1=True)


def _as_in_a_bundle(value: Stored, files: Files) -> int | None:
    if value.dtype == "string":
        return masked_crc_of_blocks(summed for _, summed in stored_strings(value.strings()))
    return masked_crc_of_blocks(value.blocks(files)) if value.is_numeric else None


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
