"""Reads the tf.data pipelines of a graph as trees of stages."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

from graphaudit._analysis.graph.calls import CallGraph, callees, nodes_of
from graphaudit._model.dtypes import BY_NAME, element_count
from graphaudit._model.graph import FunctionRef, Graph, Node, Nodes, Tensor, producer
from graphaudit._probe import marks
from graphaudit._probe.events import Frame

_DECORATION = re.compile(r"^(Experimental|Legacy)|Dataset(V\d+)?$")
_MAKES_DATASETS = ("FlatMap", "Interleave", "ParallelInterleave")
# Past these, the rest of a pipeline counts as unknown.
_DEEPEST, _MOST_STAGES = 120, 5000


@dataclass(frozen=True, eq=False)
class Stage:
    kind: str  # the op's name without "Dataset": "Repeat", "ParallelMap"; "" if it cannot be followed
    name: str
    site: Frame | None = None
    inputs: tuple["Stage", ...] = ()
    inner: "Stage | None" = None  # what the function of a flat_map or an interleave returns
    arguments: tuple[Any, ...] = ()  # the other inputs: a scalar, a Tensor, or None if unknown
    attrs: Mapping[str, Any] = field(default_factory=dict)
    function_ops: frozenset[str] = frozenset()
    may_stop: bool = False  # its Python code could raise StopIteration
    height: int = 0  # the longest chain of stages that feeds it

    def argument(self, position: int) -> Any:
        return self.arguments[position] if position < len(self.arguments) else None

    def walk(self) -> Iterator["Stage"]:
        """Itself and every stage that feeds it, once each."""
        stages, seen = [self], {self}
        for stage in stages:
            yield stage
            fresh = [other for other in (*stage.inputs, stage.inner) if other and other not in seen]
            seen.update(fresh)
            stages += fresh

    def element_bytes(self) -> int | None:
        shapes, dtypes = self.attrs.get("output_shapes"), self.attrs.get("output_types")
        if not isinstance(shapes, list) or not isinstance(dtypes, list) or len(shapes) != len(dtypes):
            return None
        sizes = [
            (element_count(shape), BY_NAME.get(dtype))
            for shape, dtype in zip(shapes, dtypes, strict=True)
            if type(shape) in (tuple, list)
        ]
        return sum(count * dtype.width for count, dtype in sizes if count and dtype) or None


def site_of(node: Node) -> Frame | None:
    with suppress(TypeError, ValueError, RecursionError):
        file, line, function = json.loads(node.attrs.get(marks.SITE, b"null"))
        return file, line, function
    return None


class _Body(NamedTuple):
    nodes: Nodes
    captured: dict[str, tuple["_Body", str]]  # a function's argument -> the tensor that its caller passes


class Pipelines:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._inspect = cache(self._inspect_functions)
        self._top = _Body(graph.nodes, {})
        self._stages: dict[tuple[int, int], Stage] = {}
        self._bodies = [self._top]  # keeps the identities in the keys above from being used again

    @cached_property
    def _calls(self) -> CallGraph:
        return CallGraph.of(self._graph.functions.values())

    def nodes_called(self, functions: Iterable[str]) -> Iterator[Node]:
        """Every node of these functions, and of those that they call."""
        if known := [name for name in functions if name in self._graph.functions]:
            for name in self._calls.with_callees(known):
                yield from nodes_of(self._graph.functions[name])

    def by_iterator(self) -> dict[str, list[Stage]]:
        """For each iterator, the datasets that it can be started on."""
        found: dict[str, list[Stage]] = {}
        nodes = self._graph.nodes
        for index, op in enumerate(nodes.ops):
            if op == "MakeIterator" and len(inputs := nodes.node(index).inputs) > 1:
                found.setdefault(producer(inputs[1]), []).append(self._stage(self._top, inputs[0], 0))
            elif op == "OneShotIterator":
                found[nodes.names[index]] = [self._returned(nodes.node(index).attrs.get("dataset_factory"), [], 0)]
        return found

    def all(self) -> list[Stage]:
        return [stage for stages in self.by_iterator().values() for stage in stages]

    def _follow(self, body: _Body, name: str) -> tuple[_Body, int | None]:
        for _ in range(_DEEPEST):
            index = body.nodes.positions.get(producer(name))
            if index is None and producer(name) in body.captured:
                body, name = body.captured[producer(name)]
            elif (
                index is not None and body.nodes.ops[index] == "Identity" and (inputs := body.nodes.node(index).inputs)
            ):
                name = inputs[0]
            else:
                return body, index
        return body, None

    def _returned(self, reference: Any, passed: list[tuple[_Body, str]], depth: int) -> Stage:
        function = self._graph.functions.get(reference.name) if isinstance(reference, FunctionRef) else None
        if function is None or not function.returns:
            return Stage("", "")
        self._bodies.append(_Body(function.nodes, dict(zip(function.arguments[::-1], passed[::-1], strict=False))))
        return self._stage(self._bodies[-1], function.returns[0], depth + 1)

    def _stage(self, body: _Body, name: str, depth: int) -> Stage:
        body, index = self._follow(body, name)
        if index is None or depth > _DEEPEST or not _is_dataset(body.nodes.ops[index]):
            return Stage("", name)
        if spread := _spread_dataset(body.nodes, index):
            return self._stage(body, spread, depth + 1)
        key = (id(body), index)
        if key not in self._stages and len(self._stages) < _MOST_STAGES:
            # A file can describe a cycle.
            self._stages[key] = Stage("", name)
            self._stages[key] = self._build(body, body.nodes.node(index), depth)
        stage = self._stages.get(key)
        return stage if stage and stage.height <= _DEEPEST else Stage("", name)

    def _build(self, body: _Body, node: Node, depth: int) -> Stage:
        kind, inputs, arguments = _DECORATION.sub("", node.op), [], []
        data = [name for name in node.inputs if not name.startswith("^")]
        for position, name in enumerate(data):
            home, index = self._follow(body, name)
            takes_many = kind in ("Zip", "Concatenate", "DirectedInterleave")
            if takes_many or (position == 0 and index is not None and _is_dataset(home.nodes.ops[index])):
                inputs.append(self._stage(body, name, depth + 1))
            else:
                arguments.append(None if index is None else _constant(home.nodes, index))
        inner = None
        if kind in _MAKES_DATASETS:
            types = node.attrs.get("Targuments")
            captured = data[1 : 1 + len(types)] if isinstance(types, list) else []
            inner = self._returned(node.attrs.get("f"), [(body, name) for name in captured], depth)
        functions = () if inner else tuple(callees(node))
        height = 1 + max((source.height for source in filter(None, [inner, *inputs])), default=0)
        function_ops, may_stop = self._inspect(functions)
        return Stage(
            kind,
            node.name,
            site_of(node),
            inputs=tuple(inputs),
            inner=inner,
            arguments=tuple(arguments),
            attrs=node.attrs,
            function_ops=function_ops,
            may_stop=may_stop,
            height=height,
        )

    def _inspect_functions(self, names: tuple[str, ...]) -> tuple[frozenset[str], bool]:
        called = list(self.nodes_called(names))
        return frozenset(node.op for node in called), any(map(_may_stop, called))


def _spread_dataset(nodes: Nodes, index: int) -> str | None:
    """Under a distribution strategy, each device reads its share of the user's dataset through a generator."""
    if nodes.ops[index] == "GeneratorDataset":
        for name in nodes.node(index).inputs:
            source = nodes.positions.get(producer(name))
            if source is not None and nodes.ops[source] == "MultiDeviceIteratorInit":
                return next(iter(nodes.node(source).inputs), None)
    return None


def _may_stop(node: Node) -> bool:
    """Python code counts unless the probe has looked into it."""
    return bool(node.attrs.get(marks.MAY_STOP, "PyFunc" in node.op)) or "Iterator" in node.op or "Queue" in node.op


def _is_dataset(op: str) -> bool:
    return _DECORATION.sub("", op) != op and "Dataset" in op


def _constant(nodes: Nodes, index: int) -> Any:
    tensor: Tensor | None = nodes.constants.get(index)
    if tensor is None or tensor.shape != ():
        return tensor
    return (nodes.values(index) or [b"" if tensor.dtype == "string" else 0])[0]
