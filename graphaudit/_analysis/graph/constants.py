"""Which constants a graph holds, and what each is for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from heapq import nlargest
from itertools import chain, compress
from typing import Literal, NamedTuple, get_args

from graphaudit._analysis.graph import ops
from graphaudit._analysis.graph.names import pattern, unnumbered
from graphaudit._model import versions
from graphaudit._model.graph import Graph, Nodes, Tensor
from graphaudit._model.reports import ConstantInfo
from graphaudit._model.units import NOTABLE_CONSTANT

# When a value has several uses, the first of these names its role.
Role = Literal["dataset", "lookup table", "initial value", "saver", "operand", "unused"]
_PRECEDENCE = get_args(Role)
_LONGEST_DETOUR = 4
_COPIES_EXAMINED = 64
_SEARCHED_NODES, _NEARBY_NODES = 100_000, 16


class Place(NamedTuple):
    function: str | None
    position: int


class Use(NamedTuple):
    role: Role
    op: str | None


def body(graph: Graph, function: str | None) -> Nodes:
    return graph.nodes if function is None else graph.functions[function].nodes


def places_by_value(graph: Graph, min_bytes: int = 0) -> dict[Tensor, list[Place]]:
    places = defaultdict(list)
    for function, nodes in graph.bodies():
        for index, tensor in nodes.constants.items():
            if tensor.stored_bytes >= min_bytes:
                places[tensor].append(Place(function, index))
    return places


def largest(graph: Graph, count: int | None) -> list[ConstantInfo]:
    """The values that take the most room, counting all of their copies."""
    copies = Counter(chain.from_iterable(nodes.constants.values() for _, nodes in graph.bodies()))
    totals = {tensor: tensor.stored_bytes * times for tensor, times in copies.items()}
    chosen = nlargest(count or len(totals), totals, key=lambda tensor: max(totals[tensor], tensor.logical_bytes or 0))
    chosen.sort(key=totals.__getitem__, reverse=True)
    places: dict[Tensor, list[Place]] = {tensor: [] for tensor in chosen}
    for function, nodes in graph.bodies():
        for index in compress(nodes.constants, map(places.__contains__, nodes.constants.values())):
            places[nodes.constants[index]].append(Place(function, index))
    return describe(graph, places.values())


def describe(graph: Graph, groups: Iterable[list[Place]], *, as_pattern: bool = False) -> list[ConstantInfo]:
    """One entry for each group of places, named after its first, or by the pattern of its names."""
    groups = list(groups)
    examined = [group[:_COPIES_EXAMINED] for group in groups]
    plain = [_next_reader(graph, group) for group in examined]
    use_at = uses(graph, [place for group, use in zip(examined, plain, strict=True) if not use for place in group])
    described = []
    for group, use in zip(groups, plain, strict=True):
        nodes = body(graph, group[0].function)
        name = nodes.names[group[0].position]
        if as_pattern:
            names = (body(graph, place.function).names[place.position] for place in group)
            name = pattern(other for other in names if unnumbered(other) == unnumbered(name))
        last = group[-1]
        tensor = body(graph, last.function).constants[last.position]
        role, feeds = use or _main_use(use_at[place] for place in group[:_COPIES_EXAMINED])
        described.append(
            ConstantInfo(
                name=name,
                dtype=tensor.dtype,
                shape=tensor.shape,
                stored_bytes=tensor.stored_bytes,
                logical_bytes=tensor.logical_bytes,
                copies=len(group),
                role=role,
                feeds=feeds,
                function=group[0].function,
            )
        )
    return described


def _next_reader(graph: Graph, places: list[Place]) -> Use | None:
    """A scalar or a shape is made for an op just after it, which spares a very large graph the search for others."""
    for function, index in places:
        nodes = body(graph, function)
        if len(nodes) <= _SEARCHED_NODES or nodes.constants[index].stored_bytes >= NOTABLE_CONSTANT:
            return None
        nearby = range(index + 1, min(len(nodes), index + _NEARBY_NODES))
        for reader, inputs in zip(nearby, nodes.inputs(nearby), strict=True):
            if nodes.names[index] in inputs and nodes.ops[reader] not in ops.PASS_THROUGH:
                return _use(nodes.ops[reader], inputs.index(nodes.names[index]))
    return None


def _main_use(found: Iterable[Use]) -> Use:
    return min(found, key=lambda use: _PRECEDENCE.index(use.role), default=Use("unused", None))


def uses(graph: Graph, places: Iterable[Place]) -> dict[Place, Use]:
    by_function = defaultdict(list)
    for place in places:
        by_function[place.function].append(place.position)
    return {
        Place(function, index): use
        for function, indexes in by_function.items()
        for index, use in _uses_in(body(graph, function), indexes, returned=function is not None).items()
    }


def _uses_in(nodes: Nodes, indexes: list[int], *, returned: bool) -> dict[int, Use]:
    found: dict[int, list[Use]] = {index: [] for index in indexes}
    frontier = {nodes.names[index]: {index} for index in indexes}
    for _ in range(_LONGEST_DETOUR):
        onward: dict[str, set[int]] = defaultdict(set)
        for name, readers in nodes.consumers(frontier.keys()).items():
            direct = dict.fromkeys(_use(nodes.ops[reader], position) for reader, position in readers)
            for origin in frontier[name]:
                # A use found further on says more than the op that passed the value along.
                found[origin][:0] = sorted(direct, key=lambda use: use.op in ops.PASS_THROUGH)
            for reader, position in readers:
                if nodes.ops[reader] in ops.PASS_THROUGH and position == 0:
                    onward[nodes.names[reader]] |= frontier[name]
        if not onward:
            break
        frontier = onward
    fallback = [Use("operand", None)] if returned else []
    return {index: _main_use(found[index] + fallback) for index in indexes}


def role_from_stack(library_files: Sequence[str]) -> Role:
    """For a constant of a running script, from the files between the script's line and its making."""
    roles: dict[Role, re.Pattern[str]] = {
        "initial value": versions.VARIABLE_FILES,
        "lookup table": versions.TABLE_FILES,
        "dataset": versions.DATASET_FILES,
    }
    return next((role for role, files in roles.items() if any(map(files.search, library_files))), "operand")


def _use(op: str, position: int) -> Use:
    if op in ops.TABLE_LOADS:
        return Use("lookup table", op)
    if op in ops.INITIAL_ASSIGNS and position == 1:
        return Use("initial value", op)
    if op in ops.SAVES or op in ops.RESTORES:
        return Use("saver", op)
    if op.endswith(("TensorSliceDataset", "TensorDataset")) or op.startswith("QueueEnqueueMany"):
        return Use("dataset", op)
    return Use("operand", op)
