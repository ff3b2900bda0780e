"""Finds each variable's value in the data files of a V2 checkpoint."""

import math
from collections import defaultdict
from functools import partial
from typing import Any

import google_crc32c
import numpy as np

from graphaudit._formats.checkpoint.keys import is_slice, slice_extents, variable_name
from graphaudit._formats.checkpoint.read import read_index, shard_path
from graphaudit._formats.checkpoint.stored import Files, Part, Stored
from graphaudit._formats.files.blame import blaming
from graphaudit._formats.files.hashing import mask_crc
from graphaudit._formats.protobuf.schema import parse
from graphaudit._formats.tensors.describe import shape_of
from graphaudit._model.dtypes import dtype_of
from graphaudit._model.errors import DamagedFileError, FileError


class _Reader:
    def __init__(self, path: str, name: str, entry: Any, files: Files) -> None:
        self._path, self._name, self._entry, self._files = path, name, entry, files
        self._done = self._checksum = 0
        if entry.size != math.prod(shape_of(entry.shape) or ()) * dtype_of(entry.dtype).width:
            raise DamagedFileError(path, f"corrupt: its index gives {name} a size that does not fit its shape")

    def take(self, size: int) -> Any:
        source, data = self._files(self._path), self._files.buffer[:size]
        if self._entry.offset < 0 or self._entry.offset + self._entry.size > source.size:
            raise source.truncated(self._entry.offset + self._entry.size)
        source.read_into(self._entry.offset + self._done, data)
        source.done(size)
        self._done, self._checksum = (
            self._done + size,
            google_crc32c.extend(self._checksum, np.frombuffer(data, np.uint8)),
        )
        if self._done >= self._entry.size and mask_crc(self._checksum) != self._entry.crc32c:
            raise DamagedFileError(self._path, f"corrupt: the checksum in its index does not fit {self._name}")
        return data


def bundle_values(index: str) -> dict[str, Stored]:
    header, entries = read_index(index)
    if header.endianness:
        raise FileError(index, "a big-endian checkpoint, whose values graphaudit cannot read", "Leave out --values.")
    values = {}
    slices: dict[str, list[tuple[bytes, Any]]] = defaultdict(list)

    def path_of(entry: Any) -> str:
        return shard_path(index.removesuffix(".index"), entry.shard_id, header.num_shards)

    with blaming(index):
        for key, encoded in entries:
            name, entry = variable_name(key), parse("BundleEntryProto", encoded)
            # Slices sort first, so they are known by the time that their variable comes.
            if is_slice(key):
                slices[name].append((key, entry))
                continue
            shape = shape_of(entry.shape) or ()
            placed = [(slice_extents(part_key, shape), part) for part_key, part in slices.pop(name, ())]
            placed = placed or [(tuple((0, size) for size in shape), entry)]
            parts = [Part(extents, partial(_Reader, path_of(part), name, part)) for extents, part in placed]
            values[name] = Stored(name, dtype_of(entry.dtype).name, shape, path_of(placed[0][1]), parts)
    return values
