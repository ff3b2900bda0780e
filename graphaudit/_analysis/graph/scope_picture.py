"""Collapses a graph of any size to a tree of scopes, and to a few dozen boxes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import networkx as nx

from graphaudit._analysis.graph.compare import NodeChanges
from graphaudit._analysis.graph.names import function_family, pattern
from graphaudit._model.graph import Graph, producer
from graphaudit._model.picture import Box, Branch, Picture
from graphaudit._model.strings import scope_of, unnumbered

_DEEPEST = 8
_FEWEST_BOXES, _MOST_BOXES = 8, 32
_MOST_LINKS_IN = 4
_NOTABLE_SHARE = 0.02
_FUNCTIONS = "(functions)"
Path = tuple[str, ...]


class _Item(NamedTuple):
    name: str
    bytes: int
    change: str = ""


def _items(graph: Graph, old: Graph | None, changes: NodeChanges | None) -> Iterator[_Item]:
    marks = (
        dict.fromkeys(changes.added, "added") | {index: "changed" for _, index in changes.changed} if changes else {}
    )
    for index, (name, size) in enumerate(zip(graph.nodes.names, graph.nodes.sizes, strict=True)):
        yield _Item(name, size, marks.get(index, ""))
    old_families = set(map(function_family, old.functions if old else ()))
    for function in graph.functions.values():
        family = function_family(function.name)
        change = "added" if old and family not in old_families else ""
        for name, size in zip(function.nodes.names, function.nodes.sizes, strict=True):
            yield _Item(f"{_FUNCTIONS}/{family}/{name}", size, change)
    if old and changes:
        yield from (_Item(old.nodes.names[index], old.nodes.sizes[index], "removed") for index in changes.removed)


def draw_graph(graph: Graph, old: Graph | None = None, changes: NodeChanges | None = None) -> Picture:
    """With `old` and `changes`, the picture holds both graphs."""
    by_path: dict[str, list[_Item]] = defaultdict(list)
    for item in _items(graph, old, changes):
        by_path[unnumbered(item.name)].append(item)
    tree = Branch("")
    for path, items in by_path.items():
        size, branches = sum(item.bytes for item in items), [tree]
        for part in path.split("/")[:_DEEPEST]:
            branches.append(branches[-1].children.setdefault(part, Branch(part)))
        for branch in branches:
            branch.nodes, branch.bytes = branch.nodes + len(items), branch.bytes + size
    changed = {
        tuple(path.split("/")[:depth])
        for path, items in by_path.items()
        if any(item.change for item in items)
        for depth in range(1, _DEEPEST + 1)
    }
    chosen = _choose(tree, changed)
    members: dict[Path, list[_Item]] = defaultdict(list)
    for path, items in by_path.items():
        parts = tuple(path.split("/"))
        members[
            next((parts[:depth] for depth in range(min(len(parts), _DEEPEST), 0, -1) if parts[:depth] in chosen), ())
        ] += items
    # A way through the box of leftovers would not be a real one, so it gets no links.
    box_of = {item.name: position for position, (path, items) in enumerate(members.items()) if path for item in items}
    boxes = tuple(_box(path, items) for path, items in members.items())
    return Picture(tree, boxes, _links([graph, *filter(None, [old])], box_of))


def _choose(tree: Branch, changed: set[Path]) -> set[Path]:
    """Opens up a scope that holds most of the graph, and then keeps the boxes that matter most."""
    boxes: dict[Path, Branch] = {(name,): branch for name, branch in tree.children.items()}
    while candidates := [path for path, branch in boxes.items() if branch.children]:
        path = max(candidates, key=lambda path: boxes[path].nodes)
        is_dominant = 2 * boxes[path].nodes > tree.nodes and path[-1] != "gradients"
        if not is_dominant and (len(boxes) >= _FEWEST_BOXES or len(boxes) + len(boxes[path].children) > _MOST_BOXES):
            break
        boxes.update({(*path, name): child for name, child in boxes.pop(path).children.items()})
    weight = {
        path: (path in changed, branch.bytes / tree.bytes + branch.nodes / tree.nodes) for path, branch in boxes.items()
    }
    ranked = sorted(boxes, key=weight.__getitem__, reverse=True)[:_MOST_BOXES]
    # Many single ops side by side would shrink the whole drawing.
    return {
        path
        for place, path in enumerate(ranked)
        if place < 2 * _FEWEST_BOXES or weight[path] >= (False, _NOTABLE_SHARE)
    }


def _box(path: Path, items: list[_Item]) -> Box:
    scopes = list(dict.fromkeys(scope_of(item.name, len(path)) for item in items)) if path else ["(other scopes)"]
    counts = Counter(item.change for item in items)
    size = sum(item.bytes for item in items)
    return Box(pattern(scopes), len(scopes), len(items), size, counts["added"], counts["removed"], counts["changed"])


def _links(graphs: list[Graph], box_of: dict[str, int]) -> tuple[tuple[int, int], ...]:
    """Leaves out each link that a longer way round implies, and most of those into a Saver or an initializer."""
    weights: Counter[tuple[int, int]] = Counter()
    for graph in graphs:
        for name, inputs in zip(graph.nodes.names, graph.nodes.inputs(), strict=True):
            target = box_of.get(name)
            sources = (box_of.get(producer(source)) for source in inputs)
            weights.update(
                (source, target) for source in sources if source is not None and target is not None and source != target
            )
    flow: nx.DiGraph[int] = nx.DiGraph(list(weights))
    for link, _ in reversed(weights.most_common()):
        flow.remove_edge(*link)
        is_needed = flow.in_degree(link[1]) < _MOST_LINKS_IN or not flow.degree(link[0])
        if is_needed and not nx.has_path(flow, *link):
            flow.add_edge(*link)
    return tuple(sorted(flow.edges))
