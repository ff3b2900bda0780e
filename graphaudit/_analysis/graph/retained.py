"""How much of a graph exists only for one scope or node: what could go if that went.

The dominators are found here and not by networkx, whose import alone would double the time of `size`.
"""

from collections import Counter

from graphaudit._analysis.graph.totals import ScopeTally
from graphaudit._model.graph import Nodes
from graphaudit._model.reports import Group
from graphaudit._model.strings import scope_of, unnumbered

_MOST_SCOPES = 256
_ROOT = -1


def _readers_first(nodes: Nodes) -> tuple[list[int], list[list[int]]]:
    """An order in which each node comes before its inputs, and those inputs. A loop's way back is left out."""
    sources = [list(dict.fromkeys(nodes.sources(index))) for index in range(len(nodes))]
    order: list[int] = []
    state = bytearray(len(nodes))  # 1 while a node's inputs are being visited, then 2
    # Starting from the results makes the edge that closes a loop the one from its NextIteration.
    read = {source for inputs in sources for source in inputs}
    for start in sorted(range(len(nodes)), key=read.__contains__):
        pending = [start]
        while pending:
            index = pending.pop()
            if index < 0:
                state[~index] = 2
                order.append(~index)
            elif not state[index]:
                state[index] = 1
                sources[index] = [source for source in sources[index] if state[source] != 1]
                pending += [~index, *sources[index]]
    return order[::-1], sources


def retained(nodes: Nodes, depth: int, top: int | None) -> dict[str, tuple[Group, ...]]:
    order, sources = _readers_first(nodes)
    scopes = sorted(_by_scope(nodes, order, sources, depth), key=lambda group: -group.bytes)
    return {"scope": tuple(scopes[:top]), "node": _by_node(nodes, order, sources, top)}


def _by_scope(nodes: Nodes, order: list[int], sources: list[list[int]], depth: int) -> list[Group]:
    """Each node gets a bit for every scope that all ways from it to a result pass through."""
    tally = ScopeTally(depth)
    tally.add(nodes)
    largest = list(tally.by_family().items())[:_MOST_SCOPES]
    names = [group.name for _, group in largest]
    bit_of = {family: 1 << position for position, (family, _) in enumerate(largest)}
    bits: list[int | None] = [None] * len(nodes)
    counts, sizes = Counter[int](), Counter[int]()
    for index in order:
        own = (bits[index] or 0) | bit_of.get(unnumbered(scope_of(nodes.names[index], depth)), 0)
        counts[own] += 1
        sizes[own] += nodes.sizes[index]
        for source in sources[index]:
            known = bits[source]
            bits[source] = own if known is None else known & own
    return [
        Group(
            name,
            sum(count for mask, count in counts.items() if mask >> position & 1),
            sum(size for mask, size in sizes.items() if mask >> position & 1),
        )
        for position, name in enumerate(names)
    ]


def _by_node(nodes: Nodes, order: list[int], sources: list[list[int]], listed: int | None) -> tuple[Group, ...]:
    """The nodes that no other node dominates. What they retain adds up to the whole graph."""
    owner: dict[int, int] = {}
    counts, sizes = Counter[int](), Counter[int]()
    for index in order:
        top = owner.get(index, _ROOT)
        top = index if top == _ROOT else top
        counts[top] += 1
        sizes[top] += nodes.sizes[index]
        for source in sources[index]:
            owner[source] = top if owner.get(source, top) == top else _ROOT
    return tuple(Group(nodes.names[index], counts[index], size) for index, size in sizes.most_common(listed))
