"""Adds up nodes and bytes by scope, op or device."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from graphaudit._analysis.names import function_family, pattern, scope_of, unnumbered
from graphaudit._model.graph import Graph, Nodes
from graphaudit._model.reports import Group

GROUPINGS = ("scope", "op", "device")
_RUN = 64
_OUTSIDE = "(outside nodes)"


def _sizes_by(keys: Iterable[str], sizes: Iterable[int]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for key, size in zip(keys, sizes, strict=True):
        found[key].append(size)
    return found


def _sizes_by_scope(names: Sequence[str], sizes: Sequence[int], depth: int) -> dict[str, list[int]]:
    found: dict[str, list[int]] = defaultdict(list)
    for start in range(0, len(names), _RUN):
        run, run_sizes = names[start : start + _RUN], sizes[start : start + _RUN]
        # A scope's nodes mostly come together. What sorts between two names of a scope is in it too.
        scope = scope_of(lowest := min(run), depth)
        if lowest != scope and max(run).startswith(scope + "/"):
            found[scope] += run_sizes
        else:
            for name, size in zip(run, run_sizes, strict=True):
                found[scope_of(name, depth)].append(size)
    return found


class ScopeTally:
    """Numbered scopes are folded into one entry, such as "dense_*"."""

    def __init__(self, depth: int = 1) -> None:
        self._depth = depth
        self._nodes: Counter[str] = Counter()
        self._bytes: Counter[str] = Counter()
        self._instances: Counter[str] = Counter()
        self._names: dict[str, str] = {}

    def add(self, nodes: Nodes, indexes: Iterable[int] | None = None, sign: int = 1) -> None:
        names, sizes = nodes.names, nodes.sizes
        if indexes is not None:
            chosen = list(indexes)
            names, sizes = [names[index] for index in chosen], [sizes[index] for index in chosen]
        members, families = _sizes_by_scope(names, sizes, self._depth), defaultdict(list)
        for scope in members:
            families[unnumbered(scope)].append(scope)
        for folded, scopes in families.items():
            together = list(chain.from_iterable(map(members.__getitem__, scopes)))
            self._nodes[folded] += sign * len(together)
            self._bytes[folded] += sign * sum(together)
            self._instances[folded] += len(scopes)
            self._names[folded] = pattern([self._names.get(folded, scopes[0]), *scopes])

    def repeats(self) -> Iterable[int]:
        return self._instances.values()

    def groups(self) -> tuple[Group, ...]:
        return _largest_first(Group(name, self._nodes[key], self._bytes[key]) for key, name in self._names.items())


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
            part = _sizes_by(_keys(nodes, by), nodes.sizes)
        else:
            part = {f"{function_family(function)}()": list(nodes.sizes)} if function else {}
        for key, members in part.items():
            total = totals.setdefault(key, [0, 0])
            total[0] += len(members)
            total[1] += sum(members)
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
