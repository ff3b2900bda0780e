"""Holds any number of nodes in little memory: their columns, and one body for each kind of node."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from sys import intern
from typing import Any

from graphaudit._formats.graph.node_reader import Buffers, new_reader, unwrapped
from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.schema import parse
from graphaudit._formats.tensors.describe import LARGE_MESSAGE, describe, elements, shape_of
from graphaudit._model.columns import view
from graphaudit._model.dtypes import dtype_of
from graphaudit._model.graph import FunctionRef, Node, Nodes, Tensor
from graphaudit._model.skeleton import Edges
from graphaudit._model.strings import Strings

BATCH_BYTES = 256 * 1024
_CONSTANT_OPS = frozenset(("Const", "HostConst"))
_CACHED = 50_000
_NAME, _INPUT = 1, 3


class NodeBuilder:
    """Feed it framed NodeDefs, which stand in the field `number` of their owner, and then call `flush`."""

    def __init__(self, number: int) -> None:
        self._number, self._reader = number, new_reader(number)
        self._pending: list[bytes] = []
        self._pending_sizes: list[int] = []
        self._pending_bytes = self.framed_bytes = 0
        self._ops: list[str] = []
        self._tensors: dict[int, Tensor] = {}

    def __len__(self) -> int:
        return len(self._reader.buffers.kinds) // 4 + len(self._pending_sizes)

    def scan(self, data: bytes) -> int:
        """Takes what the scanner can from the start of `data`, and says how many bytes that was."""
        if self._reader.is_scanning:
            self._hand_over()
        return self._reader.scan(data, LARGE_MESSAGE)

    def add(self, framed: bytes, file_sizes: list[int]) -> None:
        self._pending.append(framed)
        self._pending_sizes += file_sizes
        self._pending_bytes += len(framed)
        self.framed_bytes += len(framed)
        if self._pending_bytes >= BATCH_BYTES // 2:
            self._hand_over()

    def _hand_over(self) -> None:
        if self._pending:
            self._reader.add(b"".join(self._pending), self._pending_sizes)
            self._pending, self._pending_sizes, self._pending_bytes = [], [], 0

    def flush(self) -> None:
        """Checks the new bodies whole, so that damage cannot surface later, far from the file's name."""
        self._hand_over()
        table = self._reader.buffers.bodies
        ends = array("I", table.ends[4 * len(self._ops) :])
        while len(ends) > 1:
            batch = ends[: bisect_left(ends, ends[0] + BATCH_BYTES) + 1]
            self._check([unwrapped(bytes(table.text[start:end])) for start, end in pairwise(batch)])
            del ends[: len(batch) - 1]

    def _check(self, bodies: list[bytes]) -> None:
        for node in parse("GraphDef", b"".join([wire.delimited(1, body) for body in bodies])).node:
            if (op := intern(node.op)) in _CONSTANT_OPS:
                self._tensors[len(self._ops)] = describe(node.attr["value"].tensor)
            self._ops.append(op)

    @cached_property
    def table(self) -> "NodeTable":
        """No node can be added afterwards."""
        self.flush()
        self._reader.link()
        buffers, self._reader = self._reader.buffers, new_reader(self._number)
        return NodeTable(buffers, self._number, self._ops, self._tensors)


class NodeTable(Nodes):
    def __init__(self, buffers: Buffers, number: int, ops: Sequence[str], tensors: Mapping[int, Tensor]) -> None:
        starts, sources, ports = map(view, (buffers.starts, buffers.sources, buffers.ports))
        edges = Edges(starts, sources, ports, list(Strings(buffers.spellings)), Strings(buffers.strangers))
        super().__init__(Strings(buffers.names), view(buffers.kinds), ops, edges)
        self.sizes, self.tensor_of_kind = view(buffers.sizes, "Q"), tensors
        self._bodies, self._body_ends, self._number = buffers.bodies.text, view(buffers.bodies.ends), number
        self._decoded: dict[int, Node] = {}

    def body(self, kind: int) -> bytes:
        return unwrapped(bytes(self._bodies[self._body_ends[kind] : self._body_ends[kind + 1]]))

    def kind(self, kind: int) -> Node:
        if kind not in self._decoded:
            if len(self._decoded) >= _CACHED:
                self._decoded.clear()
            node = parse("NodeDef", self.body(kind))
            self._decoded[kind] = Node("", node.op, (), node.device, _attributes(node.attr))
        return self._decoded[kind]

    def values(self, index: int) -> list[Any] | None:
        if index not in self.constants:
            return None
        return elements(parse("NodeDef", self.body(self.kinds[index])).attr["value"].tensor)

    def framed(self, indexes: Iterable[int] | None = None) -> Iterator[bytes]:
        """These nodes, or all, as fields of their owner."""
        for index in range(len(self)) if indexes is None else indexes:
            inputs = [wire.delimited(_INPUT, text.encode()) for text in next(self.inputs([index]))]
            parts = wire.delimited(_NAME, self.names[index].encode()), *inputs, self.body(self.kinds[index])
            yield wire.delimited(self._number, b"".join(parts))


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
