"""Finds each variable's value in a V1 checkpoint, which lists the elements in protocol buffers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from graphaudit._formats.checkpoint.sstable import Place, places_in_table
from graphaudit._formats.checkpoint.stored import Files, Part, Stored, extents_of
from graphaudit._formats.files.blame import blaming
from graphaudit._formats.files.storage import Source
from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.schema import message_class, parse
from graphaudit._formats.tensors.describe import shape_of
from graphaudit._model.dtypes import BY_NAME, dtype_of
from graphaudit._model.errors import DamagedFileError

_SLICE, _NAME, _EXTENTS, _TENSOR = 2, 1, 2, 3
_CONTENT = 4
_AS_IN_MEMORY = ("float_val", "double_val", "scomplex_val", "dcomplex_val", "bool_val", "float8_val")
_STEP = 16 * 1024


def v1_listing(paths: Sequence[str]) -> dict[str, Any]:
    """The SavedSliceMeta of each variable."""
    listed: dict[str, Any] = {}
    for path in paths:
        with Source(path) as source, blaming(path):
            key, place = next(places_in_table(source), (None, None))
            if place and not key:
                listed |= {one.name: one for one in parse("SavedTensorSlices", place.read(source)).meta.tensor}
    return dict(sorted(listed.items()))


def v1_values(paths: Sequence[str]) -> dict[str, Stored]:
    """Raises if a block fails its checksum."""
    listed = v1_listing(paths)
    parts: dict[str, list[Part]] = defaultdict(list)
    for path in paths:
        with Source(path) as source, blaming(path):
            for key, place in places_in_table(source):
                name, tensor_slice, tensor = _saved_slice(place, source) if key else ("", None, place)
                if key and name in listed:
                    extents, dtype = extents_of(tensor_slice, shape_of(listed[name].shape) or ()), listed[name].type
                    reader = partial(_Reader, path, name, dtype_of(dtype).name, tensor)
                    parts[name].append(Part(extents, reader, partial(_strings, path, tensor)))
    return {
        name: Stored(name, dtype_of(meta.type).name, shape_of(meta.shape) or (), paths[0], parts[name])
        for name, meta in listed.items()
    }


def _saved_slice(place: Place, file: Source) -> tuple[str, Any, Place]:
    """Its name, its extents, and where its TensorProto is."""
    source, inner = place.source(file), {}
    for outer in wire.walk(source, place.start, place.end):
        if outer.number == _SLICE:
            inner = {
                field.number: place._replace(start=field.body, end=field.end)
                for field in wire.walk(source, outer.body, outer.end)
            }
    name, extents, tensor = (
        inner.get(number, place._replace(end=place.start)) for number in (_NAME, _EXTENTS, _TENSOR)
    )
    return name.read(file).decode(errors="replace"), parse("TensorSliceProto", extents.read(file)), tensor


def _strings(path: str, tensor: Place, files: Files) -> list[bytes]:
    with blaming(path):
        return list(parse("TensorProto", tensor.read(files(path))).string_val)


class _Reader:
    def __init__(self, path: str, name: str, dtype: str, tensor: Place, files: Files) -> None:
        self._path, self._name, self._dtype, self._tensor, self._files = path, name, BY_NAME[dtype], tensor, files
        self._chunks, self._held = self._decoded(), b""

    def take(self, size: int) -> bytes:
        chunks, count = [self._held], len(self._held)
        while count < size:
            with blaming(self._path):
                chunk = next(self._chunks, None)
            if chunk is None:
                raise DamagedFileError(self._path, f"corrupt: {self._name} has fewer values than its shape")
            chunks.append(chunk)
            count += len(chunk)
        data = b"".join(chunks)
        self._held = data[size:]
        return data[:size]

    def _source(self) -> Source:
        return self._tensor.source(self._files(self._path))

    def _decoded(self) -> Iterator[bytes]:
        listing = self._dtype.values_field
        number = message_class("TensorProto").DESCRIPTOR.fields_by_name[listing].number
        for field in list(wire.walk(self._source(), self._tensor.start, self._tensor.end)):
            position = field.body if field.number in (number, _CONTENT) else field.end
            while position < field.end:
                data = self._source().read(position, min(_STEP, field.end - position))
                is_raw = field.number == _CONTENT or listing in _AS_IN_MEMORY
                decoded, used = (data, len(data)) if is_raw else _from_varints(data, self._dtype.width)
                self._files(self._path).done(used)
                position += used
                yield decoded


def _from_varints(data: bytes, width: int) -> tuple[bytes, int]:
    """The whole numbers at its start, each cut to `width` bytes, and how many bytes they took."""
    import numpy as np

    raw = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(raw < 128) + 1
    if not len(ends):
        raise wire.WireError("a number is cut off")
    starts = np.concatenate(([0], ends[:-1]))
    shifts = 7 * (np.arange(ends[-1]) - np.repeat(starts, ends - starts))
    groups = (raw[: ends[-1]] & 127).astype(np.uint64) << np.minimum(shifts, 63).astype(np.uint64)
    return np.add.reduceat(groups, starts).astype(f"<u{width}").tobytes(), int(ends[-1])
