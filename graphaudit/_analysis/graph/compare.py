"""Which nodes, functions and variables differ between two saves."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, compress, count
from operator import ne
from typing import Any, NamedTuple

from graphaudit._analysis.graph.names import function_family
from graphaudit._model import columns
from graphaudit._model.graph import FunctionRef, Graph, Nodes
from graphaudit._model.reports import Changes

_SAVER_TEMPORARY = re.compile(rb"_temp_[0-9a-f]{32}")
_TEMPORARY_NAME_BYTES = 256
# Written only by some ways of saving, or different in each process.
_INCIDENTAL_ATTRIBUTES = ("_output_shapes", "_gradient_op_type")


class NodeChanges(NamedTuple):
    added: Sequence[int]  # in the new graph
    removed: list[int]  # in the old graph
    changed: list[tuple[int, int]]


def _comparable_value(value: Any) -> Hashable:
    if isinstance(value, list):
        return tuple(map(_comparable_value, value))
    if isinstance(value, FunctionRef):
        return function_family(value.name), tuple((key, _comparable_value(item)) for key, item in value.attrs)
    return value  # type: ignore[no-any-return]


def _comparable(graph: Graph, nodes: Nodes, index: int) -> Hashable:
    node = nodes.node(index)
    attrs = {key: _comparable_value(value) for key, value in node.attrs.items() if key not in _INCIDENTAL_ATTRIBUTES}
    tensor = nodes.constants.get(index)
    if tensor and tensor.dtype == "string" and tensor.stored_bytes < _TEMPORARY_NAME_BYTES:
        attrs["value"] = tensor.shape, tuple(_SAVER_TEMPORARY.sub(b"_temp", text) for text in nodes.values(index) or ())
    op = function_family(node.op) if node.op in graph.functions else node.op
    data = tuple(name.removesuffix(":0") for name in node.inputs if not name.startswith("^"))
    control = frozenset(name for name in node.inputs if name.startswith("^"))
    return node.name, op, data, control, node.device, tuple(attrs.items())


def _fingerprints(nodes: Nodes) -> list[int]:
    """Equal hashes mean equal nodes, though equal nodes may hash apart."""
    bodies = [hash(nodes.body(kind)) for kind in range(len(nodes.op_of_kind))]
    rows = zip(nodes.names, nodes.kinds, nodes.inputs(), strict=True)
    return [hash((name, bodies[kind], *inputs)) for name, kind, inputs in rows]


def _differing_in_place(before: Nodes, after: Nodes) -> Iterator[int]:
    """`after` starts with the names of `before`."""
    old, new = before.edges, after.edges
    # A stranger's number says nothing of its name.
    has_same_wiring = all(map(columns.begins, new[:3], old[:3])) and not before.reads_strangers()
    if not has_same_wiring or new.spellings[: len(old.spellings)] != old.spellings:
        return compress(count(), map(ne, _fingerprints(before), _fingerprints(after)))
    kind_of_body = {after.body(kind): kind for kind in range(len(after.op_of_kind))}
    new_kinds = (
        kind_of_body.get(before.body(kind), len(kind_of_body) + len(after)) for kind in range(len(before.op_of_kind))
    )
    expected = columns.take(columns.column(new_kinds), before.kinds)
    return iter(()) if columns.begins(after.kinds, expected) else compress(count(), map(ne, expected, after.kinds))


def compare_nodes(old: Graph, new: Graph) -> NodeChanges:
    before, after = old.nodes, new.nodes
    added: Sequence[int]
    if after.names.starts_with(before.names):
        suspects = [(index, index) for index in _differing_in_place(before, after)]
        added, removed = range(len(before), len(after)), []
    else:
        old_prints, new_prints = _fingerprints(before), _fingerprints(after)
        sources = list(map(before.positions.get, after.names))
        added = [index for index, source in enumerate(sources) if source is None]
        removed = sorted(set(before.positions.values()).difference(sources))
        suspects = [
            (left, right)
            for right, left in enumerate(sources)
            if left is not None and old_prints[left] != new_prints[right]
        ]
    changed = [pair for pair in suspects if _comparable(old, before, pair[0]) != _comparable(new, after, pair[1])]
    return NodeChanges(added, removed, changed)


def compare_functions(old: Graph, new: Graph) -> Changes:
    """Functions are matched by what they hold, since their names end in a counter."""

    meanings: dict[int, int] = {}  # by fingerprint, since the functions of a model are much alike

    def body(graph: Graph, nodes: Nodes) -> int:
        prints = _fingerprints(nodes)
        for index, fingerprint in enumerate(prints):
            if fingerprint not in meanings:
                meanings[fingerprint] = hash(_comparable(graph, nodes, index))
        return hash(frozenset(map(meanings.__getitem__, prints)))

    def contents(graph: Graph) -> dict[str, Hashable]:
        return {
            name: (function_family(name), function.returns, body(graph, function.nodes))
            for name, function in graph.functions.items()
            if name not in untouched
        }

    def unmatched(own: dict[str, Hashable], other: dict[str, Hashable]) -> list[str]:
        spare = Counter(other.values())
        spare.subtract(content for name, content in own.items() if other.get(name) == content)
        left = []
        for name, content in sorted(own.items()):
            if other.get(name) != content:
                spare[content] -= 1
                if spare[content] < 0:
                    left.append(name)
        return left

    untouched = {
        name
        for name, function in old.functions.items()
        if (other := new.functions.get(name))
        and (function.returns, _fingerprints(function.nodes)) == (other.returns, _fingerprints(other.nodes))
    }
    before, after = contents(old), contents(new)
    removed, added, changed = defaultdict(list), [], []
    for name in reversed(unmatched(before, after)):
        removed[function_family(name)].append(name)
    for name in unmatched(after, before):
        if twins := removed[function_family(name)]:
            twins.pop()
            changed.append(name)
        else:
            added.append(name)
    return Changes(tuple(added), tuple(sorted(chain.from_iterable(removed.values()))), tuple(changed))
