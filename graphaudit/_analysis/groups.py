"""Adds up nodes and bytes by scope, op or device."""

from collections import Counter
from collections.abc import Iterable, Iterator

from graphaudit._analysis.names import function_family, pattern, scope_of, unnumbered
from graphaudit._model.graph import Graph, Nodes
from graphaudit._model.reports import Group

GROUPINGS = ("scope", "op", "device")
_OUTSIDE = "(outside nodes)"


def _sum_by(keys: Iterable[str], sizes: Iterable[int]) -> dict[str, list[int]]:
    totals: dict[str, list[int]] = {}
    for key, size in zip(keys, sizes, strict=True):
        total = totals.get(key)
        if total is None:
            totals[key] = [1, size]
        else:
            total[0] += 1
            total[1] += size
    return totals


class ScopeTally:
    """Numbered scopes are folded into one entry, such as "dense_*"."""

    def __init__(self, depth: int = 1) -> None:
        self._depth = depth
        self._nodes: Counter[str] = Counter()
        self._bytes: Counter[str] = Counter()
        self._instances: Counter[str] = Counter()
        self._only_name: dict[str, str] = {}

    def add(self, nodes: Nodes, indexes: Iterable[int] | None = None, sign: int = 1) -> None:
        names, sizes = nodes.names, nodes.sizes
        if indexes is not None:
            chosen = list(indexes)
            names, sizes = [names[index] for index in chosen], [sizes[index] for index in chosen]
        scopes = (
            (name.partition("/")[0] for name in names)
            if self._depth == 1
            else (scope_of(name, self._depth) for name in names)
        )
        for scope, (count, size) in _sum_by(scopes, sizes).items():
            folded = unnumbered(scope)
            self._nodes[folded] += sign * count
            self._bytes[folded] += sign * size
            self._instances[folded] += 1
            if (shown := self._only_name.setdefault(folded, scope)) != scope:
                self._only_name[folded] = pattern([shown, scope]) if "/" in scope else folded + "_*"

    def repeats(self) -> Iterable[int]:
        return self._instances.values()

    def groups(self) -> tuple[Group, ...]:
        return _largest_first(Group(name, self._nodes[key], self._bytes[key]) for key, name in self._only_name.items())


def _largest_first(groups: Iterable[Group]) -> tuple[Group, ...]:
    return tuple(sorted(groups, key=lambda group: (-abs(group.bytes), group.name)))


def _keys(nodes: Nodes, by: str) -> Iterable[str]:
    return nodes.ops if by == "op" else (nodes.node(index).device or "(no device)" for index in range(len(nodes)))


def _all_groups(graph: Graph, by: str, depth: int) -> Iterator[Group]:
    totals: dict[str, list[int]] = {}
    if by == "scope":
        tally = ScopeTally(depth)
        tally.add(graph.nodes)
        yield from tally.groups()
    for function, nodes in graph.bodies():
        if by != "scope":
            part = _sum_by(_keys(nodes, by), nodes.sizes)
        else:
            part = {f"{function_family(function)}()": [len(nodes), sum(nodes.sizes)]} if function else {}
        for key, (count, size) in part.items():
            total = totals.setdefault(key, [0, 0])
            total[0] += count
            total[1] += size
    yield from (Group(key, *total) for key, total in totals.items())


def group_bytes(graph: Graph, by: str, depth: int, top: int | None) -> tuple[Group, ...]:
    """The largest groups, then one for the others and one for what is in no node, summing to the file's size."""
    groups = _largest_first(_all_groups(graph, by, depth))
    outside = Group(_OUTSIDE, 0, graph.file_bytes - sum(group.bytes for group in groups))
    if top and len(groups) > top + 1:
        rest = groups[top:]
        others = Group(f"({len(rest):,} more)", sum(group.nodes for group in rest), sum(group.bytes for group in rest))
        groups = (*groups[:top], others)
    return (*groups, outside) if outside.bytes else groups
