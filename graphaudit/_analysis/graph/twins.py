"""Finds the nodes that compute the same thing from the same sources."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Hashable
from functools import cached_property

from graphaudit._model import columns
from graphaudit._model.columns import LOOP_BACK, NEEDS_NO_INPUTS, UNIQUE, Column
from graphaudit._model.graph import Nodes

_NESTED_ROUNDS = 4
_INCIDENTAL = ("seed2", "frame_name", "_class")


def labels(nodes: Nodes, likeness: Callable[[int], Hashable], has_no_identity: Callable[[int], bool]) -> Column:
    """For each kind of node. A node without inputs is like no other, unless its kind `has_no_identity`."""
    known: dict[Hashable, int] = {}
    found = []
    for kind, op in enumerate(nodes.op_of_kind):
        label = known.setdefault((op, likeness(kind)), len(known) + max(UNIQUE, LOOP_BACK) + 1)
        found.append(LOOP_BACK if op == "NextIteration" else label | (NEEDS_NO_INPUTS if has_no_identity(kind) else 0))
    return columns.column(found)


def first_twins(nodes: Nodes, label_of_node: Column) -> Column:
    twins = columns.column(())
    # In a loop or a branch, an op is written before the one that brings its input in.
    for _ in range(_NESTED_ROUNDS if {"Enter", "Switch"} & set(nodes.op_of_kind) else 1):
        twins = columns.number(nodes.edges.starts, nodes.edges.sources, nodes.edges.ports, label_of_node, twins)
    return twins


def exact_twins(nodes: Nodes, *, with_attributes: bool = True) -> Column:
    """For each node, the first that is the same. Attributes are slow to decode where there are many kinds."""

    def likeness(kind: int) -> Hashable:
        if kind in nodes.tensor_of_kind or not with_attributes:
            return nodes.tensor_of_kind.get(kind)
        node = nodes.kind(kind)
        return node.device, str([item for item in node.attrs.items() if item[0] not in _INCIDENTAL])

    of_kind = labels(nodes, likeness, nodes.tensor_of_kind.__contains__)
    return first_twins(nodes, columns.take(of_kind, nodes.kinds))


def own_nodes(nodes: Nodes, end: int, twins: Column) -> list[int]:
    """That node, and all behind it that are later copies."""
    own, seen = [end], {end}
    for index in own:
        sources = set(nodes.sources(index)) - seen
        seen |= sources
        own += [source for source in sources if twins[source] != source]
    return sorted(own)


class Groups:
    """Some nodes, grouped by their first twins."""

    def __init__(self, members: Column, twins: Column) -> None:
        self._members = members
        self._ids, positions = columns.classes(columns.take(twins, members))
        self.firsts = columns.take(members, positions)
        self.sizes = columns.total(self._ids, len(positions))

    def members(self, chosen: bytearray) -> Column:
        """Of the groups that are set in the mask."""
        return columns.take(self._members, columns.where(self._ids, chosen))

    @cached_property
    def _lasts(self) -> Column:
        """Backwards, the last of each group is its first."""
        backwards = columns.column(array("I", self._ids.tobytes())[::-1])
        positions = columns.classes(backwards)[1]
        by_group = sorted(positions, key=backwards.__getitem__)
        return columns.column(self._members[-1 - position] for position in by_group)

    def last(self, group: int) -> int:
        return self._lasts[group]

    def sizes_from(self, index: int) -> Column:
        """How many members of each group come at or after that node."""
        return columns.total(self._ids[bisect_left(self._members, index) :], len(self.sizes))

    def largest(self, count: int, fewest: int) -> list[int]:
        large = [group for group, size in enumerate(self.sizes) if size >= fewest]
        return sorted(large, key=self.sizes.__getitem__, reverse=True)[:count]
