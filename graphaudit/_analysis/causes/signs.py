"""The traces that each kind of code leaves in a graph."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from graphaudit._analysis.causes.added import AddedNodes, Component, Wiring
from graphaudit._analysis.fixes.growth import Assigning
from graphaudit._analysis.graph import ops
from graphaudit._analysis.graph.names import IMPORTED, leaf, parent_scope
from graphaudit._model.graph import producer
from graphaudit._model.strings import unnumbered

_REIMPORTED_SAVER = re.compile(r"restore_all_\d+")
_INITIALIZER = re.compile(r"init(_all_tables)?(_\d+)?")
_GRADIENTS = re.compile(r"(^|/)gradients(_\d+)?/")


def imported_nodes(added: AddedNodes) -> Iterator[int]:
    """Those in an import's own scope, and those that came with a Saver that was imported again."""
    names = added.nodes.names
    yield from (index for index in added.inputs if IMPORTED.match(names[index]))
    # A new Saver gets a scope of its own; only an import numbers the nodes inside an old one.
    savers = {index for index in added.inputs if _REIMPORTED_SAVER.fullmatch(leaf(names[index]))}
    if not savers:
        return
    components = list(added.components())
    saved = [index for one in components if not savers.isdisjoint(one.indexes) for index in one.indexes]
    first, last = min(saved, default=0), max(saved, default=-1)
    for component in components:
        if first <= component.indexes[0] <= last or component.ops <= ops.PLACEHOLDERS | {"Const", "HostConst"}:
            yield from component.indexes


def saver_nodes(added: AddedNodes) -> Iterator[int]:
    names, unclaimed = added.nodes.names, added.unclaimed()
    saver_ops = ops.SAVES | ops.RESTORES
    prefixes = defaultdict(set)
    for index in unclaimed:
        if added.nodes.ops[index] in saver_ops:
            prefixes[added.scope(index)].add(parent_scope(names[index]) + "/")
    return (index for index in unclaimed if names[index].startswith(tuple(prefixes.get(added.scope(index), ()))))


def is_initializer(nodes: Wiring, index: int) -> bool:
    return nodes.ops[index] == "NoOp" and _INITIALIZER.fullmatch(leaf(nodes.names[index])) is not None


def initializer_nodes(added: AddedNodes) -> Iterator[int]:
    for index in added.unclaimed():
        name = added.nodes.names[index]
        is_part_of_one = added.nodes.ops[index] == "NoOp" and _INITIALIZER.fullmatch(leaf(parent_scope(name)))
        if is_initializer(added.nodes, index) or is_part_of_one or "report_uninitialized_" in name:
            yield index


def is_model(component: Component) -> bool:
    if any(map(ops.is_update, component.ops)) or any(map(_GRADIENTS.search, component.names())):
        return True
    if component.ops & ops.VARIABLES:
        # A new variable by itself, such as a metric's counter, is not a model.
        has_weights = any(unnumbered(leaf(name)) in ("kernel", "weights") for name in component.names())
        return has_weights or bool(component.ops & ops.LAYERS)
    layers = [index for index in component.indexes if component.added.nodes.ops[index] in ops.LAYERS]
    if not layers or component.is_mostly_data():
        return False
    read = [unnumbered(leaf(producer(name))) for name in component.added.inputs[layers[0]]]
    return len(layers) > 1 or "read" in read or "ReadVariableOp" in read


def is_input(component: Component) -> bool:
    return any(map(ops.is_input, component.ops))


def is_summary(component: Component) -> bool:
    return any(map(ops.is_summary, component.ops))


def is_assignment(component: Component) -> bool:
    return bool(component.ops & ops.ASSIGNS) and not component.ops & ops.VARIABLES


def is_initialization_check(component: Component) -> bool:
    return bool(component.ops & ops.INITIALIZED_CHECKS) and not component.is_mostly_data()


def is_data(component: Component) -> bool:
    if component.is_mostly_data():
        return True
    has_other_sources = component.ops & (ops.PLACEHOLDERS | ops.VARIABLES) or component.reads_older_nodes()
    return component.constant_bytes > 0 and not has_other_sources


def assigning_of(nodes: Wiring, indexes: Sequence[int]) -> Assigning:
    """Of the added nodes that are of the kind "assign"."""
    inputs = {
        nodes.names[index]: (nodes.ops[index], read) for index, read in zip(indexes, nodes.inputs(indexes), strict=True)
    }
    assigns = [read for op, read in inputs.values() if op in ops.ASSIGNS and len(read) > 1]
    pending, seen = [producer(read[-1]) for read in assigns if not read[-1].startswith("^")], set()
    for name in pending:
        if name not in seen:
            seen.add(name)
            pending += map(producer, inputs.get(name, ("", ()))[1])
    return Assigning(
        reads_values=any(inputs[name][0] == "Const" for name in seen & inputs.keys()),
        reads_tensors=bool(seen - inputs.keys()),
        has_many_targets=len({read[0] for read in assigns}) > 1,
    )
