"""Tells whether one graph continues another, from a summary that is far smaller than either."""

from array import array
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from graphaudit._analysis.graph import ops
from graphaudit._analysis.graph.names import unnumbered
from graphaudit._model.graph import Graph, Nodes, Shape, Tensor
from graphaudit._model.units import NOTABLE_CONSTANT


class Outline(NamedTuple):
    order: "array[int]"  # a hash of each node's name and op
    wiring: "array[int]"  # the same, with its inputs
    variables: Mapping[str, Shape]
    functions: frozenset[str]
    values: frozenset[Tensor]
    constant_bytes: int
    collections: Mapping[str, int]


def variable_shapes(nodes: Nodes) -> dict[str, Shape]:
    return {
        nodes.names[index]: nodes.node(index).attrs.get("shape")
        for index, op in enumerate(nodes.ops)
        if op in ops.VARIABLES
    }


def outline(graph: Graph) -> Outline:
    nodes = graph.nodes
    order = array("q", map(hash, zip(nodes.names, nodes.ops, strict=True)))
    wiring = array("q", [hash((identity, *inputs)) for identity, inputs in zip(order, nodes.inputs(), strict=True)])
    values = frozenset(
        tensor
        for _, body in graph.bodies()
        for tensor in body.constants.values()
        if tensor.stored_bytes >= NOTABLE_CONSTANT
    )
    return Outline(
        order,
        wiring,
        variable_shapes(nodes),
        frozenset(graph.functions),
        values,
        graph.constant_bytes(),
        graph.collections,
    )


def added_nodes(old: Outline, new: Outline) -> Sequence[int] | None:
    """The nodes that `new` has on top of all of `old`; None if it is another model or another run."""
    if len(new.order) < len(old.order) or any(
        new.variables.get(name, ...) != shape for name, shape in old.variables.items()
    ):
        return None
    if new.order[: len(old.order)] == old.order:
        return range(len(old.order), len(new.order))
    # An import reorders nodes. Names alone will not do here: a deeper network has all those of a shallower one.
    known = set(old.wiring)
    added = [index for index, identity in enumerate(new.wiring) if identity not in known]
    return added if len(new.wiring) - len(added) == len(old.wiring) else None


def is_repetition(nodes: Nodes, added: Sequence[int]) -> bool:
    """Whether most of the added nodes are numbered copies, as a leak's are, and not something new."""
    wanted = Counter((unnumbered(nodes.names[index]), nodes.ops[index]) for index in added)
    seen, repeated = set(), 0
    # A leak's last copy is close by, so looking backwards soon settles it.
    for key in zip(map(unnumbered, reversed(nodes.names)), reversed(nodes.ops), strict=True):
        if key in wanted and key not in seen:
            seen.add(key)
        elif key in wanted:
            repeated += wanted.pop(key)
            if 2 * repeated > len(added):
                return True
    return False
