"""Tells whether one graph continues another, from a summary that is far smaller than either."""

from array import array
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from graphaudit._analysis.graph import ops
from graphaudit._model import columns
from graphaudit._model.graph import Nodes, Shape


class VariableType(NamedTuple):
    dtype: object
    shape: Shape


def variable_types(nodes: Nodes) -> dict[str, VariableType]:
    variables = map(nodes.node, nodes.having_op(ops.VARIABLES.__contains__))
    return {node.name: VariableType(node.attrs.get("dtype"), node.attrs.get("shape")) for node in variables}


class Outline:
    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes.bare()
        self.variables = variable_types(nodes)
        self.op_counts = nodes.op_counts()

    @cached_property
    def wiring(self) -> Sequence[int]:
        """A hash of each node's name, op and inputs. It is slow to make, and seldom needed."""
        rows = zip(self.nodes.names, self.nodes.ops, self.nodes.inputs(), strict=True)
        # Versions of TensorFlow differ in how they order control inputs.
        return array("q", (hash((name, op, *sorted(inputs))) for name, op, inputs in rows))


def added_nodes(old: Outline, new: Outline) -> Sequence[int] | None:
    """The nodes that `new` has on top of all of `old`; None if it is another model or another run."""
    if not old.op_counts <= new.op_counts or not old.variables.items() <= new.variables.items():
        return None
    if new.nodes.starts_with(old.nodes):
        return range(len(old.nodes), len(new.nodes))
    # An import reorders nodes. Names alone will not do here: a deeper network has all those of a shallower one.
    known = set(old.wiring)
    added = [index for index, identity in enumerate(new.wiring) if identity not in known]
    return added if len(new.wiring) - len(added) == len(old.wiring) else None


def imported_nodes(old: Outline, new: Outline) -> Sequence[int] | None:
    """As many nodes as `new` has gained, if it is the same model built anew with all of `old` imported on top."""
    has_another_saver = sum(new.op_counts[op] - old.op_counts[op] for op in ops.SAVES) > 0
    if not has_another_saver or not old.op_counts <= new.op_counts or not old.variables:
        return None
    first_variable = next(iter(old.variables.items()))
    before, after = (Counter(map(repr, one.variables.values())) for one in (old, new))
    if first_variable != next(iter(new.variables.items())) or not all(after[kind] > before[kind] for kind in before):
        return None
    old_rows, new_rows = (zip(one.nodes.names, one.nodes.ops, strict=True) for one in (old, new))
    shared = next(compress(count(), map(ne, old_rows, new_rows)), 0)
    return range(shared, shared + len(new.nodes) - len(old.nodes))


def is_repetition(nodes: Nodes, added: Sequence[int]) -> bool:
    """Whether most of the added nodes are numbered copies, as a leak's are, and not something new."""
    ids, firsts = nodes.namesakes()
    in_all, in_added = (columns.total(some, len(firsts)) for some in (ids, columns.take(ids, columns.column(added))))
    return 2 * sum(copies for copies, overall in zip(in_added, in_all, strict=True) if overall > 1) > len(added)
