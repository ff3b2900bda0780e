"""Adds up nodes and bytes by scope, op or device."""

from collections import defaultdict
from collections.abc import Iterable

from graphaudit._analysis.graph.names import function_family, pattern
from graphaudit._model import columns
from graphaudit._model.graph import Graph, Nodes
from graphaudit._model.reports import Group
from graphaudit._model.strings import scope_of, unnumbered

GROUPINGS = ("scope", "op", "device")
_OUTSIDE = "(outside nodes)"
Row = tuple[str, int, int]  # a name, nodes and bytes


def _summed(rows: Iterable[Row]) -> dict[str, tuple[int, int]]:
    totals: dict[str, tuple[int, int]] = {}
    for name, count, size in rows:
        before = totals.get(name)
        totals[name] = (before[0] + count, before[1] + size) if before else (count, size)
    return totals


def _by_kind(nodes: Nodes, name_of_kind: Iterable[str]) -> list[Row]:
    return list(zip(name_of_kind, nodes.kind_counts(), nodes.bytes_by_kind(), strict=True))


class ScopeTally:
    """Numbered scopes are folded into one entry, such as "dense_*"."""

    def __init__(self, depth: int = 1) -> None:
        self._depth = depth
        self._families: dict[str, list[Row]] = defaultdict(list)
        self.has_repeats = False

    def add(self, nodes: Nodes, indexes: Iterable[int] | None = None, sign: int = 1) -> None:
        chosen = None if indexes is None else columns.column(indexes)
        families = nodes.names.families(chosen, self._depth)
        weights = nodes.sizes if chosen is None else columns.take(nodes.sizes, chosen)
        counts, sizes = (columns.total(families.ids, len(families.firsts), one) for one in (None, weights))
        for family, first in enumerate(families.firsts):
            scope = scope_of(nodes.names[first], self._depth)
            rows = self._families[unnumbered(scope)]
            self.has_repeats = self.has_repeats or bool(rows or families.varied[family])
            rows.append((families.pattern(family, scope), sign * counts[family], sign * sizes[family]))

    def by_family(self) -> dict[str, Group]:
        """By the scope's name without its numbers, largest first."""
        groups = {}
        for family, rows in self._families.items():
            names, counts, sizes = zip(*rows, strict=True)
            groups[family] = Group(pattern(names), sum(counts), sum(sizes))
        return dict(sorted(groups.items(), key=lambda item: _largest_first(item[1])))

    def groups(self) -> tuple[Group, ...]:
        return tuple(self.by_family().values())


def _largest_first(group: Group) -> tuple[int, str]:
    return -abs(group.bytes), group.name


class Grouper:
    def __init__(self, graph: Graph, depth: int) -> None:
        self._graph, self._depth = graph, depth

    def op_counts(self) -> dict[str, int]:
        """Of the top level, the most frequent first."""
        return dict(self._graph.nodes.op_counts().most_common())

    def _body_rows(self, by: str, function: str | None, nodes: Nodes) -> list[Row]:
        if by == "device":
            return _by_kind(nodes, (nodes.kind(kind).device or "(no device)" for kind in range(len(nodes.op_of_kind))))
        if by == "op":
            return _by_kind(nodes, nodes.op_of_kind)
        if function is not None:
            return [(f"{function_family(function)}()", len(nodes), sum(nodes.sizes))]
        tally = ScopeTally(self._depth)
        tally.add(nodes)
        return [(group.name, group.nodes, group.bytes) for group in tally.groups()]

    def groups(self, by: str, top: int | None) -> tuple[Group, ...]:
        """The largest groups, then one for the others and one for what is in no node, summing to the file's size."""
        totals = _summed(row for body in self._graph.bodies() for row in self._body_rows(by, *body))
        groups = tuple(sorted((Group(name, *total) for name, total in totals.items()), key=_largest_first))
        outside = Group(_OUTSIDE, 0, self._graph.file_bytes - sum(group.bytes for group in groups))
        if top and len(groups) > top + 1:
            rest = groups[top:]
            others = Group(f"({len(rest):,} more)", sum(one.nodes for one in rest), sum(one.bytes for one in rest))
            groups = (*groups[:top], others)
        return (*groups, outside) if outside.bytes else groups
