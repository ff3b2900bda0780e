"""Which constants a graph holds, and what each is for."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from heapq import nlargest
from itertools import chain
from typing import Literal, NamedTuple, get_args

from graphaudit._analysis.graph import ops
from graphaudit._analysis.graph.names import pattern
from graphaudit._model import columns, versions
from graphaudit._model.graph import Graph, Nodes, Tensor
from graphaudit._model.reports import ConstantInfo
from graphaudit._model.strings import unnumbered

# When a value has several uses, the first of these names its role.
Role = Literal["dataset", "lookup table", "initial value", "saver", "operand", "unused"]
_PRECEDENCE = get_args(Role)
_LONGEST_DETOUR = 4
_COPIES_EXAMINED = 64


class Place(NamedTuple):
    function: str | None
    position: int


class Use(NamedTuple):
    role: Role
    op: str | None


def body(graph: Graph, function: str | None) -> Nodes:
    return graph.nodes if function is None else graph.functions[function].nodes


def places_by_value(graph: Graph, min_bytes: int = 0) -> dict[Tensor, list[Place]]:
    return _places(graph, lambda tensor: tensor.stored_bytes >= min_bytes)


def _places(graph: Graph, wanted: Callable[[Tensor], bool], most: int | None = None) -> dict[Tensor, list[Place]]:
    places = defaultdict[Tensor, list[Place]](list)
    for function, nodes in graph.bodies():
        holding = nodes.holding(wanted)
        for index, kind in zip(holding, columns.take(nodes.kinds, holding), strict=True):
            found = places[nodes.tensor_of_kind[kind]]
            if len(found) != most:
                found.append(Place(function, index))
    return places


def largest(graph: Graph, count: int | None) -> list[ConstantInfo]:
    """The values that take the most room, counting all of their copies."""
    copies = Counter[Tensor]()
    for tensor, times in chain.from_iterable(nodes.copies() for _, nodes in graph.bodies()):
        copies[tensor] += times
    totals = {tensor: tensor.stored_bytes * times for tensor, times in copies.items()}
    chosen = nlargest(count or len(totals), totals, key=lambda tensor: max(totals[tensor], tensor.logical_bytes or 0))
    chosen.sort(key=totals.__getitem__, reverse=True)
    places = _places(graph, set(chosen).__contains__, _COPIES_EXAMINED)
    described = describe(graph, map(places.__getitem__, chosen))
    return [replace(one, copies=copies[tensor]) for one, tensor in zip(described, chosen, strict=True)]


def describe(graph: Graph, groups: Iterable[list[Place]], *, as_pattern: bool = False) -> list[ConstantInfo]:
    """One entry for each group of places, named after its first, or by the pattern of its names."""
    groups = list(groups)
    use_at = uses(graph, [place for group in groups for place in group[:_COPIES_EXAMINED]])
    described = []
    for group in groups:
        nodes = body(graph, group[0].function)
        name = nodes.names[group[0].position]
        if as_pattern:
            names = (body(graph, place.function).names[place.position] for place in group)
            name = pattern(other for other in names if unnumbered(other) == unnumbered(name))
        last = group[-1]
        tensor = body(graph, last.function).constants[last.position]
        role, feeds = _main_use(use_at[place] for place in group[:_COPIES_EXAMINED])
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
    frontier = {index: {index} for index in indexes}
    for _ in range(_LONGEST_DETOUR):
        onward: dict[int, set[int]] = defaultdict(set)
        for source, readers in nodes.consumers(frontier).items():
            direct = dict.fromkeys(_use(nodes.ops[reader], position) for reader, position in readers)
            for origin in frontier[source]:
                # A use found further on says more than the op that passed the value along.
                found[origin][:0] = sorted(direct, key=lambda use: use.op in ops.PASS_THROUGH)
            for reader, position in readers:
                if nodes.ops[reader] in ops.PASS_THROUGH and position == 0:
                    onward[reader] |= frontier[source]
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
