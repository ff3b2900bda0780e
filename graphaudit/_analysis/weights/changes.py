"""How the variables of two saves differ."""

import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import TYPE_CHECKING

from graphaudit._analysis.graph import ops
from graphaudit._analysis.weights.renames import renamed
from graphaudit._analysis.weights.slots import looks_trainable, owners_of_slots
from graphaudit._model.checkpoint import Variable
from graphaudit._model.graph import Graph
from graphaudit._model.reports import Rename, VariableChanges, VariableDetail

if TYPE_CHECKING:
    from graphaudit._analysis.weights.arithmetic import Movement


def variables_in(graph: Graph) -> list[Variable]:
    """Those that a Saver would save, under the names that it would give them."""
    nodes, variables = graph.nodes, {}
    for index in nodes.having_op(ops.VARIABLES.__contains__):
        node = nodes.node(index)
        declared = graph.variables.get(node.name)
        if declared or not graph.variables:
            name, shape = (
                (declared and declared.name) or node.name,
                (declared and declared.shape) or node.attrs.get("shape"),
            )
            variables[name] = Variable(name, str(node.attrs.get("dtype", "")), shape, None, None)
    return list(variables.values())


def compare_variables(old: Sequence[Variable], new: Sequence[Variable]) -> VariableChanges:
    before, after = ({variable.name: variable for variable in side} for side in (old, new))
    shared = [(before[name], variable) for name, variable in after.items() if name in before]
    reshaped = {right.name for left, right in shared if (left.dtype, left.shape) != (right.dtype, right.shape)}
    renames = renamed(old, new)
    sources = {name: name for name in after if name in before and name not in renames}
    sources |= {new_name: old_name for old_name, new_name in renames.items()}
    owners, gone = owners_of_slots(old) | owners_of_slots(new), before.keys() - sources.values() - after.keys()
    pairs = [(before.get(sources.get(name, "")), variable) for name, variable in after.items()]
    details = [
        _detail(left, right, owners) for left, right in [*pairs, *((before[name], None) for name in sorted(gone))]
    ]
    return VariableChanges(
        added=tuple(name for name in after if name not in before),
        removed=tuple(name for name in before if name not in after),
        changed=tuple(right.name for left, right in shared if right.name not in reshaped and _differ(left, right)),
        reshaped=tuple(sorted(reshaped)),
        renamed=tuple(Rename(old_name, new_name) for old_name, new_name in sorted(renames.items())),
        details=tuple(details),
    )


def _differ(old: Variable, new: Variable) -> bool:
    """The checksums of two ways to partition one value say nothing."""
    return None not in (old.checksum, new.checksum) and old.layout == new.layout and old.checksum != new.checksum


def _detail(old: Variable | None, new: Variable | None, owners: Mapping[str, str]) -> VariableDetail:
    either = new or old
    assert either is not None
    return VariableDetail(
        name=either.name,
        old_dtype=old.dtype if old else None,
        new_dtype=new.dtype if new else None,
        old_shape=old.shape if old else None,
        new_shape=new.shape if new else None,
        slot_of=owners.get(either.name),
    )


def with_movements(
    changes: VariableChanges, movements: "Mapping[str, Movement]", trainable: Set[str] | None
) -> VariableChanges:
    """Most changed first, each followed by its slots. `trainable` is None where no graph says."""
    details = [
        replace(one, max_change=moved.largest, relative_change=moved.relative, non_finite=moved.non_finite)
        if (moved := movements.get(one.name))
        else one
        for one in changes.details
    ]
    sizes = {name: math.inf if moved.largest is None else moved.largest for name, moved in movements.items()}
    details.sort(key=lambda one: (-sizes.get(one.slot_of or one.name, -1), one.slot_of or one.name, bool(one.slot_of)))
    if trainable is None:
        candidates = (Variable(one.name, one.new_dtype or "", None, None, None) for one in details if not one.slot_of)
        trainable = {variable.name for variable in candidates if looks_trainable(variable)}
    renames = {one.new for one in changes.renamed}
    moved_in_place = {name for name, size in sizes.items() if size and name not in renames} - set(changes.reshaped)
    return replace(
        changes,
        changed=tuple(sorted({*changes.changed, *moved_in_place})),
        details=tuple(details),
        unmoved=tuple(name for name, size in sorted(sizes.items()) if size == 0 and name in trainable),
    )
