"""Turns framed NodeDefs into columns: with the scanner, or else with protobuf's parser."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.schema import parse
from graphaudit._model.strings import Table
from graphaudit._native import loader

_NO_LIMIT = 1 << 62
# The field in which the body of an unusual node stands. The scanner leaves any real field of this number to Python.
_WRAPPED = 15


class Buffers(NamedTuple):
    """In the order in which the scanner takes them. A body is a node without its name and inputs."""

    names: Table
    bodies: Table
    strangers: Table
    spellings: Table
    written: Table  # the scanner's memory of bodies as the file has them
    kinds: bytearray
    sizes: bytearray
    starts: bytearray
    sources: bytearray
    ports: bytearray
    kind_of_written: bytearray

    @classmethod
    def empty(cls) -> "Buffers":
        names, bodies, strangers, spellings, written = (Table.empty() for _ in range(5))
        return cls(names, bodies, strangers, spellings, written, *(bytearray(size) for size in (0, 0, 4, 0, 0, 0)))


def append(table: Table, texts: Sequence[bytes]) -> None:
    table.ends.extend(array("I", accumulate(map(len, texts), initial=len(table.text)))[1:].tobytes())
    table.text.extend(b"".join(texts))


class ParsingReader:
    """`number` is that of the field that holds the nodes."""

    is_scanning = False

    def __init__(self, number: int) -> None:
        self.buffers, self._number = Buffers.empty(), number
        self._kinds: dict[bytes, int] = {}
        self._inputs: dict[bytes, int] = {}
        self._edges = array("I")  # into `_inputs`

    def scan(self, data: bytes, limit: int) -> int:  # noqa: ARG002
        """Takes the ordinary nodes of under `limit` bytes at the start of `data`, and says how many bytes they had."""
        return 0

    def add(self, framed: bytes, sizes: Iterable[int]) -> None:
        """`sizes` are those that the nodes have in the file."""
        self.buffers.sizes.extend(array("Q", sizes).tobytes())
        parse("MergedGraph", framed)
        names, kinds, starts, known = [], array("I"), array("I"), len(self._kinds)
        bodies, inputs, edges, fresh = self._kinds, self._inputs, self._edges, list[bytes]()
        for node in _nodes_in(parse("ShallowGraph", framed), self._number):
            names.append(node.name)
            edges.extend([inputs.setdefault(text, len(inputs)) for text in node.input])
            starts.append(len(edges))
            node.ClearField("name")
            node.ClearField("input")
            # TensorFlow writes a node's attributes in any order.
            body = node.SerializeToString(deterministic=True)
            kinds.append(bodies.setdefault(body, len(bodies)))
            if len(bodies) > known + len(fresh):
                fresh.append(body)
        append(self.buffers.names, names)
        append(self.buffers.bodies, fresh)
        self.buffers.kinds.extend(kinds.tobytes())
        self.buffers.starts.extend(starts.tobytes())

    def link(self) -> None:
        """Once all nodes are there, points each input at its node."""
        text, ends = bytes(self.buffers.names.text), array("I", self.buffers.names.ends)
        count = len(ends) - 1
        positions = {text[ends[index] : ends[index + 1]]: index for index in reversed(range(count))}
        strangers, spellings, sources, ports = dict[bytes, int](), {b"": 0}, [], []
        for spelled in self._inputs:
            name, colon, port = spelled.lstrip(b"^").partition(b":")
            carets = spelled[: len(spelled) - len(name + colon + port)]
            sources.append(positions[name] if name in positions else count + strangers.setdefault(name, len(strangers)))
            ports.append(spellings.setdefault(carets + colon + port, len(spellings)))
        append(self.buffers.strangers, list(strangers))
        append(self.buffers.spellings, list(spellings))
        self.buffers.sources.extend(array("I", map(sources.__getitem__, self._edges)).tobytes())
        self.buffers.ports.extend(array("I", map(ports.__getitem__, self._edges)).tobytes())


class ScanningReader(ParsingReader):
    is_scanning = True

    def scan(self, data: bytes, limit: int) -> int:
        return self._scan(data, 0, limit)

    def _scan(self, data: bytes, start: int, limit: int = _NO_LIMIT, *, may_wrap: bool = False) -> int:
        tag = self._number << 3 | wire.DELIMITED
        end: int = loader.scanner.scan_nodes(self.buffers, data, start, tag, limit, may_wrap)
        return end

    def add(self, framed: bytes, sizes: Iterable[int]) -> None:
        first, position = len(self.buffers.sizes), 0
        while (position := self._scan(framed, position)) < len(framed):
            field = wire.decode_field(framed, position)
            self._add_unusual(framed[field.body : field.end])
            position = field.end
        self.buffers.sizes[first:] = array("Q", sizes).tobytes()

    def _add_unusual(self, encoded: bytes) -> None:
        """Protobuf's parser checks it. The scanner gets the name and the inputs, and never sees into the rest."""
        parse("MergedGraph", wire.delimited(self._number, encoded))
        node = parse("ShallowNode", encoded)
        plain = type(node)(name=node.name, input=node.input).SerializeToString()
        node.ClearField("name")
        node.ClearField("input")
        self._scan(
            wire.delimited(self._number, plain + wire.delimited(_WRAPPED, node.SerializeToString())), 0, may_wrap=True
        )

    def link(self) -> None:
        loader.scanner.link_inputs(self.buffers)


def unwrapped(body: bytes) -> bytes:
    is_wrapped = loader.scanner and body[:1] == wire.tag(_WRAPPED, wire.DELIMITED)
    return body[wire.decode_field(body, 0).body :] if is_wrapped else body


def _nodes_in(message: Any, number: int) -> Any:
    return message.node if number == 1 else message.node_def


def new_reader(number: int) -> ParsingReader:
    return ScanningReader(number) if loader.scanner else ParsingReader(number)
