"""Adds up nodes and bytes by scope, op or device."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from graphaudit._analysis.graph.names import function_family, pattern, scope_of, unnumbered
from graphaudit._model.graph import Graph, Nodes
from graphaudit._model.reports import Group

GROUPINGS = ("scope", "op", "device")
_RUN = 64
_OUTSIDE = "(outside nodes)"
Row = tuple[str, int, int]  # a name, nodes and bytes


def _summed(rows: Iterable[Row]) -> dict[str, tuple[int, int]]:
    totals: dict[str, tuple[int, int]] = {}
    for name, count, size in rows:
        before = totals.get(name)
        totals[name] = (before[0] + count, before[1] + size) if before else (count, size)
    return totals


def _rows(keys: Iterable[str], sizes: Iterable[int]) -> list[Row]:
    found = defaultdict(list)
    for key, size in zip(keys, sizes, strict=True):
        found[key].append(size)
    return [(key, len(members), sum(members)) for key, members in found.items()]


def _scope_rows(names: Sequence[str], sizes: Sequence[int], depth: int) -> Iterator[Row]:
    for start in range(0, len(names), _RUN):
        run, run_sizes = names[start : start + _RUN], sizes[start : start + _RUN]
        # A scope's nodes mostly come together. What sorts between two names of a scope is in it too.
        scope = scope_of(lowest := min(run), depth)
        if lowest != scope and max(run).startswith(scope + "/"):
            yield scope, len(run), sum(run_sizes)
        else:
            yield from _rows([scope_of(name, depth) for name in run], run_sizes)


class ScopeTally:
    """Numbered scopes are folded into one entry, such as "dense_*"."""

    def __init__(self, depth: int = 1) -> None:
        self._depth = depth
        self._families: dict[str, list[Row]] = defaultdict(list)

    def add(self, nodes: Nodes, indexes: Iterable[int] | None = None, sign: int = 1) -> None:
        names, sizes = nodes.names, nodes.sizes
        if indexes is not None:
            chosen = list(indexes)
            names, sizes = [names[index] for index in chosen], [sizes[index] for index in chosen]
        for scope, (count, size) in _summed(_scope_rows(names, sizes, self._depth)).items():
            self._families[unnumbered(scope)].append((scope, sign * count, sign * size))

    def repeats(self) -> Iterable[int]:
        return map(len, self._families.values())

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

    @cached_property
    def _top_level_ops(self) -> list[Row]:
        return _rows(self._graph.nodes.ops, self._graph.nodes.sizes)

    def op_counts(self) -> dict[str, int]:
        """Of the top level, the most frequent first."""
        return {op: count for op, count, _ in sorted(self._top_level_ops, key=lambda row: -row[1])}

    def _body_rows(self, by: str, function: str | None, nodes: Nodes) -> list[Row]:
        if by == "device":
            return _rows((nodes.node(index).device or "(no device)" for index in range(len(nodes))), nodes.sizes)
        if by == "op":
            return self._top_level_ops if function is None else _rows(nodes.ops, nodes.sizes)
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
