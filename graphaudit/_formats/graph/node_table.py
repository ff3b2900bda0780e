"""Holds any number of nodes in little memory: columns for scanning, compressed batches for the rest."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import reduce
from itertools import compress, count
from sys import intern
from typing import Any

import cramjam

from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.schema import parse
from graphaudit._formats.tensors.describe import describe, elements, shape_of
from graphaudit._model.dtypes import dtype_of
from graphaudit._model.graph import FunctionRef, IndexedByName, Node, Tensor, producer

BATCH_BYTES = 256 * 1024
_CONSTANT_OPS = frozenset(("Const", "HostConst"))
_CACHED_TENSORS = 50_000


class _Described(dict[bytes, Tensor]):
    """Most constants are the same few scalars and shapes."""

    def __missing__(self, encoded: bytes) -> Tensor:
        proto = parse("TensorProto", encoded)
        if proto.variant_val:
            # Variants nest, and must still be within protobuf's depth limit where they stand in a graph.
            parse("GraphDef", reduce(lambda body, number: wire.delimited(number, body), (8, 2, 5, 1), encoded))
        tensor = describe(proto)
        if len(encoded) < 256 and len(self) < _CACHED_TENSORS:
            self[encoded] = tensor
        return tensor


class NodeTable(IndexedByName):
    """Implements `Nodes`. Feed it framed NodeDef fields of `owner`, then call `flush`."""

    def __init__(self, owner: str) -> None:
        self._owner = owner
        self._field = "node" if owner == "GraphDef" else "node_def"
        self.names: list[str] = []
        self.ops: list[str] = []
        self.constants: dict[int, Tensor] = {}
        self.sizes = array("q")
        self._batches: list[bytes] = []
        self._firsts: list[int] = []
        self._pending: list[bytes] = []
        self._pending_bytes = 0
        self._described = _Described()
        self._decoded: dict[str, tuple[int, Any]] = {}
        self.framed_bytes = 0

    def add(self, framed: bytes, file_sizes: list[int]) -> None:
        self._pending.append(framed)
        self._pending_bytes += len(framed)
        self.framed_bytes += len(framed)
        self.sizes.fromlist(file_sizes)
        if self._pending_bytes >= BATCH_BYTES // 2:
            self.flush()

    def flush(self) -> None:
        """Checks the nodes whole, so that damage cannot surface later, far from the file's name."""
        if not self._pending:
            return
        batch, first = b"".join(self._pending), len(self.names)
        self._pending, self._pending_bytes = [], 0
        self._firsts.append(first)
        self._batches.append(bytes(cramjam.snappy.compress_raw(batch)))
        columns = getattr(parse("Columns", batch), self._field)
        names, ops, values = columns.name[:], columns.op[:], columns.attr.value.tensor[:]
        constants = _constants_among(ops, first)
        if not len(names) == len(ops) == len(self.sizes) - first or len(values) != len(constants):
            nodes = getattr(parse(self._owner, batch), self._field)
            names, ops = [node.name for node in nodes], [node.op for node in nodes]
            constants = _constants_among(ops, first)
            values = [nodes[index - first].attr["value"].tensor.SerializeToString() for index in constants]
        self.names += names
        self.ops += map(intern, ops)
        self.constants.update(zip(constants, map(self._described.__getitem__, values), strict=True))

    def __len__(self) -> int:
        return len(self.names)

    def batches(self) -> Iterator[bytes]:
        return map(self._batch, range(len(self._batches)))

    def _batch(self, number: int) -> bytes:
        return bytes(cramjam.snappy.decompress_raw(self._batches[number]))

    def _decode(self, message: str, index: int) -> Any:
        number = bisect_right(self._firsts, index) - 1
        cached, nodes = self._decoded.get(message, (-1, None))
        if cached != number:
            nodes = getattr(parse(message, self._batch(number)), self._field)
            self._decoded[message] = number, nodes
        return nodes[index - self._firsts[number]]

    def node(self, index: int) -> Node:
        node = self._decode(self._owner, index)
        return Node(node.name, node.op, tuple(node.input), node.device, _attributes(node.attr))

    def values(self, index: int) -> list[Any] | None:
        if index not in self.constants:
            return None
        tensor = self._decode(self._owner, index).attr["value"].tensor
        # In a damaged graph, the tensor that was listed for a Const may not be its "value".
        return elements(tensor) if dtype_of(tensor.dtype).name == self.constants[index].dtype else None

    def inputs(self, indexes: Iterable[int] | None = None) -> Iterator[Sequence[str]]:
        if indexes is not None:
            for index in indexes:
                yield self._decode("InputLists", index).input[:]
            return
        for batch in self.batches():
            for node in getattr(parse("InputLists", batch), self._field):
                yield node.input[:]

    def fingerprints(self) -> Sequence[int]:
        hashes = array("q")
        for batch in self.batches():
            # TensorFlow writes a node's attributes in any order.
            ordered = parse("ShallowGraph", batch).SerializeToString(deterministic=True)
            hashes.extend(map(hash, getattr(parse("NodeBodies", ordered), self._field)[:]))
        return hashes

    def consumers(self, names: Set[str]) -> dict[str, list[tuple[int, int]]]:
        found: dict[str, list[tuple[int, int]]] = {name: [] for name in names}
        spellings = {name + suffix for name in names for suffix in ("", ":0")}
        for first, batch in zip(self._firsts, self.batches(), strict=True):
            read = getattr(parse("InputColumns", batch), self._field).input[:]
            if spellings.isdisjoint(read if self._owner == "GraphDef" else map(producer, read)):
                continue
            for offset, node in enumerate(getattr(parse("InputLists", batch), self._field)):
                for position, name in enumerate(node.input):
                    if (source := name.partition(":")[0]) in found:
                        found[source].append((first + offset, position))
        return found


def _constants_among(ops: list[str], first: int) -> list[int]:
    return list(compress(count(first), map(_CONSTANT_OPS.__contains__, ops)))


def _attributes(attrs: Any) -> dict[str, Any]:
    return {key: _attribute(attrs[key]) for key in sorted(attrs)}


def _attribute(value: Any) -> Any:
    kind = value.WhichOneof("kind")
    if kind == "list":
        return [_element(field.name, item) for field, items in value.list.ListFields() for item in items]
    return None if kind is None else _element(kind, getattr(value, kind))


def _element(kind: str, value: Any) -> Any:
    if kind == "type":
        return dtype_of(value).name
    if kind == "shape":
        return shape_of(value)
    if kind == "tensor":
        return describe(value)
    if kind == "func":
        return FunctionRef(value.name, tuple(_attributes(value.attr).items()))
    # NaN would make a node differ from itself.
    return "nan" if value != value else value
