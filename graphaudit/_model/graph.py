"""A graph as read from a file. Large values stay in the file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

Shape = tuple[int, ...] | None
GraphKind = Literal["MetaGraphDef", "GraphDef", "SavedModel", "events"]


class Tensor(NamedTuple):
    """A value, known by its hash. Equal values compare equal wherever they are stored."""

    dtype: str
    shape: Shape
    stored_bytes: int
    logical_bytes: int | None
    digest: bytes


class FunctionRef(NamedTuple):
    name: str
    attrs: tuple[tuple[str, Any], ...]


class Node(NamedTuple):
    """Attributes are bytes, numbers, dtype names, shapes, Tensors, FunctionRefs or lists of those."""

    name: str
    op: str
    inputs: tuple[str, ...]
    device: str
    attrs: Mapping[str, Any]


class IndexedByName:
    names: list[str]

    @cached_property
    def positions(self) -> Mapping[str, int]:
        """Not to be asked for until `names` is complete."""
        return {name: index for index, name in enumerate(self.names)}


class Nodes(Protocol):
    """The nodes of a graph or function in file order, as columns; whole nodes are decoded on demand."""

    names: list[str]
    ops: list[str]
    constants: dict[int, Tensor]

    @property
    def positions(self) -> Mapping[str, int]:
        """The index of each name."""

    @property
    def sizes(self) -> Sequence[int]:
        """The bytes that each node takes in the file."""

    def __len__(self) -> int: ...

    def node(self, index: int) -> Node: ...

    def values(self, index: int) -> list[Any] | None:
        """The elements that a small Const lists."""

    def inputs(self, indexes: Iterable[int] | None = None) -> Iterator[Sequence[str]]:
        """The inputs of these nodes, or of all. Fastest in ascending order."""

    def fingerprints(self) -> Sequence[int]:
        """A hash per node: equal hashes mean equal nodes, though equal nodes may hash apart."""

    def consumers(self, names: Set[str]) -> dict[str, list[tuple[int, int]]]:
        """For each of these nodes, the (node, input position) pairs that read its output."""


class Function(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    returns: tuple[str, ...]
    nodes: Nodes
    file_bytes: int


class Declared(NamedTuple):
    """A variable as a graph's collections have it. For a partition, `name` and `shape` are those of the whole."""

    name: str
    shape: Shape
    is_trainable: bool


class Graph(NamedTuple):
    path: str
    kind: GraphKind
    is_text: bool
    file_bytes: int
    binary_bytes: int  # what counts against the 2 GiB limit
    sections: Mapping[str, int]
    nodes: Nodes
    functions: Mapping[str, Function]
    collections: Mapping[str, int]  # name -> bytes
    tensorflow_version: str | None
    meta_graphs: int
    variables: Mapping[str, Declared] = {}  # by node

    def bodies(self) -> Iterator[tuple[str | None, Nodes]]:
        """The top level, named None, and then each function."""
        yield None, self.nodes
        for function in self.functions.values():
            yield function.name, function.nodes

    def constant_bytes(self) -> int:
        return sum(tensor.stored_bytes for _, nodes in self.bodies() for tensor in nodes.constants.values())

    def function_nodes(self) -> int:
        return sum(len(function.nodes) for function in self.functions.values())


def producer(input_name: str) -> str:
    """The node behind "node", "node:1", "node:output:0" or "^node"."""
    return input_name.lstrip("^").partition(":")[0]
