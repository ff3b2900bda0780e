"""The nodes that were added to a graph, in the terms that the kinds of cause ask about."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from graphaudit._model.graph import Tensor, producer
from graphaudit._model.strings import scope_of
from graphaudit._model.units import NOTABLE_CONSTANT


class Wiring(Protocol):
    """The part of `Nodes` that is needed here, which the ops of a running script have too."""

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def ops(self) -> Sequence[str]: ...

    @property
    def constants(self) -> Mapping[int, Tensor]: ...

    @property
    def positions(self) -> Mapping[str, int]: ...

    @property
    def sizes(self) -> Sequence[int]: ...

    def inputs(self, indexes: Iterable[int] | None = None) -> Iterator[Sequence[str]]: ...


class AddedNodes:
    def __init__(self, nodes: Wiring, added: Sequence[int], in_functions: Mapping[int, Sequence[Tensor]]) -> None:
        """`in_functions` are the constants in the functions that a node brought with it."""
        self.nodes, self.in_functions = nodes, in_functions
        self.inputs = dict(zip(added, nodes.inputs(added), strict=True))
        self.claimed: set[int] = set()

    def unclaimed(self) -> list[int]:
        return [index for index in self.inputs if index not in self.claimed]

    def scope(self, index: int) -> str:
        return scope_of(self.nodes.names[index])

    def sources(self, index: int) -> list[int | None]:
        """The node behind each of its inputs."""
        return [self.nodes.positions.get(producer(name)) for name in self.inputs[index]]

    def components(self) -> Iterator["Component"]:
        """The connected groups among the unclaimed nodes."""
        neighbours: dict[int, list[int]] = {index: [] for index in self.unclaimed()}
        for index, linked in neighbours.items():
            for source in self.sources(index):
                if source in neighbours:
                    linked.append(source)
                    neighbours[source].append(index)
        seen = set()
        for start in neighbours:
            if start not in seen:
                seen.add(start)
                members = [start]
                for index in members:
                    fresh = set(neighbours[index]) - seen
                    seen |= fresh
                    members += fresh
                yield Component(self, members)


class Component:
    """Added nodes that are connected, and so were most likely built together."""

    def __init__(self, added: AddedNodes, indexes: list[int]) -> None:
        nodes = added.nodes
        self.added, self.indexes = added, indexes
        self.ops = {nodes.ops[index] for index in indexes}
        self.values = [nodes.constants[index] for index in indexes if index in nodes.constants]
        self.values += [tensor for index in indexes for tensor in added.in_functions.get(index, ())]
        self.constant_bytes = sum(tensor.stored_bytes for tensor in self.values)

    def names(self) -> Iterator[str]:
        return map(self.added.nodes.names.__getitem__, self.indexes)

    def is_mostly_data(self) -> bool:
        if self.constant_bytes < NOTABLE_CONSTANT:
            return False
        return 2 * self.constant_bytes >= sum(self.added.nodes.sizes[index] for index in self.indexes)

    def reads_older_nodes(self) -> bool:
        return any(source not in self.added.inputs for index in self.indexes for source in self.added.sources(index))
