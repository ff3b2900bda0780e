"""Adds values to a V2 checkpoint."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any, BinaryIO

import google_crc32c

from graphaudit._formats.checkpoint.read import read_index
from graphaudit._formats.checkpoint.sstable_writer import encode_table
from graphaudit._formats.checkpoint.stored import Files, Stored, stored_strings
from graphaudit._formats.files.hashing import mask_crc
from graphaudit._formats.protobuf.schema import message_class
from graphaudit._formats.tensors.values import Value
from graphaudit._model.dtypes import BY_NAME
from graphaudit._model.errors import FileError
from graphaudit._model.graph import Tensor


def stored_form(value: Value | Stored) -> Iterator[tuple[bytes, bytes]]:
    """Each block as it is written, and as it is checksummed."""
    if _type_of(value).dtype == "string":
        yield from stored_strings(value.strings())
        return
    with closing(Files()) as files:
        yield from ((block, block) for block in (value.blocks(files) if isinstance(value, Stored) else value.blocks()))


def _type_of(value: Value | Stored) -> Tensor | Stored:
    return value if isinstance(value, Stored) else value.tensor


def write_shard(file: BinaryIO, values: Mapping[str, Value | Stored]) -> dict[str, Any]:
    """Writes from where the file stands. Returns the index entry of each value, less its shard number."""
    entries, offset = {}, file.tell()
    for name, value in values.items():
        checksum = size = 0
        for written, summed in stored_form(value):
            file.write(written)
            size += len(written)
            checksum = google_crc32c.extend(checksum, summed)
        shape = {"dim": [{"size": length} for length in _type_of(value).shape or ()]}
        dtype = BY_NAME[_type_of(value).dtype].number
        entries[name] = message_class("BundleEntryProto")(
            dtype=dtype, shape=shape, offset=offset, size=size, crc32c=mask_crc(checksum)
        )
        offset += size
    return entries


class Index:
    """The index of an existing bundle, or of an empty one."""

    def __init__(self, path: str | None) -> None:
        self._header = message_class("BundleHeaderProto")(version={"producer": 1})
        self.entries: dict[bytes, bytes] = {}
        if path:
            self._header, entries = read_index(path)
            self.entries = dict(entries)
            if self._header.endianness:
                raise FileError(path, "a big-endian checkpoint", "Rewrite a save from a little-endian machine.")
        self.shards: int = self._header.num_shards

    def add_shard(self, entries: Mapping[str, Any]) -> None:
        for name, entry in entries.items():
            entry.shard_id = self.shards
            self.entries[name.encode()] = entry.SerializeToString()
        self.shards = self._header.num_shards = self.shards + 1

    def with_shard(self, entries: Mapping[str, Any], shard: int | None = None) -> bytes:
        """The encoded index, with these entries in a shard that it has, or else in a new last one."""
        header = type(self._header).FromString(self._header.SerializeToString())
        if shard is None:
            shard, header.num_shards = self.shards, self.shards + 1
        table = {**self.entries, b"": header.SerializeToString()}
        for name, entry in entries.items():
            entry.shard_id = shard
            table[name.encode()] = entry.SerializeToString()
        return encode_table(table)
