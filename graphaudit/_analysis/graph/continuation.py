"""Tells whether one graph continues another, from a summary that is far smaller than either."""

from array import array
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from graphaudit._analysis.graph import ops
from graphaudit._analysis.graph.names import unnumbered
from graphaudit._model.graph import Nodes, Shape


class VariableType(NamedTuple):
    dtype: object
    shape: Shape


def variable_types(nodes: Nodes) -> dict[str, VariableType]:
    variables = (nodes.node(index) for index, op in enumerate(nodes.ops) if op in ops.VARIABLES)
    return {node.name: VariableType(node.attrs.get("dtype"), node.attrs.get("shape")) for node in variables}


class Outline:
    def __init__(self, nodes: Nodes) -> None:
        self.order = array("q", map(hash, zip(nodes.names, nodes.ops, strict=True)))
        self.variables = variable_types(nodes)
        self.op_counts = Counter(nodes.ops)
        self._wiring = array("q")
        self._nodes: Nodes | None = nodes

    def let_go_of_nodes(self) -> None:
        if self._nodes is not None:
            # Versions of TensorFlow differ in how they order control inputs.
            pairs = zip(self.order, self._nodes.inputs(), strict=True)
            self._wiring.extend(hash((identity, *sorted(inputs))) for identity, inputs in pairs)
            self._nodes = None

    @property
    def wiring(self) -> Sequence[int]:
        """A hash of each node's name, op and inputs. It is slow to make, and seldom needed."""
        self.let_go_of_nodes()
        return self._wiring


def added_nodes(old: Outline, new: Outline) -> Sequence[int] | None:
    """The nodes that `new` has on top of all of `old`; None if it is another model or another run."""
    if len(new.order) < len(old.order) or not old.variables.items() <= new.variables.items():
        return None
    if new.order[: len(old.order)] == old.order:
        return range(len(old.order), len(new.order))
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
    shared = next(
        (index for index, pair in enumerate(zip(old.order, new.order, strict=False)) if pair[0] != pair[1]), 0
    )
    return range(shared, shared + len(new.order) - len(old.order))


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
