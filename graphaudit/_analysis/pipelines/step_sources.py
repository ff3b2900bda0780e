"""Finds everything that could end a step's loop, by following the graph back from what the step fetches."""

from collections.abc import Iterable, Set

from graphaudit._analysis.graph import ops
from graphaudit._analysis.graph.calls import callees
from graphaudit._analysis.pipelines.length import (
    ENDLESS,
    ENDLESS_UNLESS_EMPTY,
    FINITE,
    UNKNOWN,
    Length,
    Lengths,
    shortest,
)
from graphaudit._analysis.pipelines.stages import Pipelines, Stage, site_of
from graphaudit._model.graph import Graph, Node, producer
from graphaudit._probe.events import QueueRunner

# The kinds of stage that are not datasets.
TENSORS, ARRAYS, PRODUCER, QUEUE, READER, EPOCH_LIMIT = (
    "tensors",
    "arrays",
    "producer",
    "queue",
    "reader",
    "epoch limit",
)
SOMETIMES = "sometimes"  # its inputs are read only in a branch, or their end does not raise
_MAY_END = (
    "PyFunc",
    "Iterator",
    "Dequeue",
    "Unstage",
    "Barrier",
    "CountUpTo",
    "ReaderRead",
    "RecordInput",
    "Recv",
    "FunctionBuffering",
)
_NEXT = ("IteratorGetNext", "IteratorGetNextSync")
_OPTIONAL_NEXT = "IteratorGetNextAsOptional"


class StepSources:
    """`sources` are the trees of input that the fetches read; the first of them to end ends the loop."""

    def __init__(self, graph: Graph, fetches: Iterable[str], runners: Iterable[QueueRunner]) -> None:
        self._nodes, self._runners = graph.nodes, list(runners)
        self._pipelines = Pipelines(graph)
        self._datasets = self._pipelines.by_iterator()
        self.sources = self._sources(fetches, ()) or (Stage(TENSORS, "tensors"),)

    def _node(self, name: str) -> Node:
        return self._nodes.node(self._nodes.positions[producer(name)])

    def _sources(self, fetches: Iterable[str], queues: tuple[str, ...]) -> tuple[Stage, ...]:
        starts = {producer(fetch) for fetch in fetches}
        if not starts <= self._nodes.positions.keys():
            return (Stage("", "an unknown fetch"),)
        stages = (stage for index in self._needed(starts) for stage in self._stages(self._nodes.node(index), queues))
        return tuple(dict.fromkeys(stages))

    def _needed(self, names: Set[str]) -> list[int]:
        """These nodes and all that they read, back to the sources, in file order."""
        positions, needed = self._nodes.positions, set[int]()
        while fresh := {positions[name] for name in names if name in positions} - needed:
            needed |= fresh
            readers = sorted(index for index in fresh if not _is_source(self._nodes.ops[index]))
            names = {producer(name) for inputs in self._nodes.inputs(readers) for name in inputs}
        return sorted(needed)

    def _stages(self, node: Node, queues: tuple[str, ...]) -> list[Stage]:
        if node.op in (*_NEXT, _OPTIONAL_NEXT):
            datasets = self._datasets.get(self._handle(node.inputs[0]).name) or [Stage("", node.name, site_of(node))]
            is_sure = node.op in _NEXT and "Switch" not in self._node(node.inputs[0]).op
            return datasets if is_sure else [Stage(SOMETIMES, node.name, inputs=tuple(datasets))]
        if node.name in self._datasets:
            # An iterator that is passed to a function counts where it is read.
            return []
        if "QueueDequeue" in node.op:
            return [self._queue(self._handle(node.inputs[0]), queues)]
        if "ReaderRead" in node.op:
            return [Stage(READER, node.name, site_of(node), (self._queue(self._handle(node.inputs[1]), queues),))]
        if "CountUpTo" in node.op:
            return [Stage(EPOCH_LIMIT, node.name)]
        is_fed = node.op in ops.PLACEHOLDERS - {"PlaceholderWithDefault"}
        inside = {inner.op for inner in self._pipelines.nodes_called(callees(node)) if _is_source(inner.op)}
        if inside and inside <= {*_NEXT, _OPTIONAL_NEXT}:
            handles = (self._handle(name) for name in node.inputs)
            passed = [self._datasets.get(one.name) for one in handles if "Iterator" in one.op and "Next" not in one.op]
            if passed and all(passed):
                return [Stage(SOMETIMES, node.name, inputs=tuple(one for some in passed for one in some or ()))]
        return [Stage("", node.name, site_of(node))] if is_fed or inside or _is_source(node.op) else []

    def _handle(self, name: str) -> Node:
        node = self._node(name)
        while node.op in ("Switch", "RefSwitch", "Enter", "RefEnter", "Identity"):
            node = self._node(node.inputs[0])
        return node

    def _queue(self, queue: Node, queues: tuple[str, ...]) -> Stage:
        runners = [runner for runner in self._runners if runner.queue == queue.name]
        if len(runners) != 1 or queue.name in queues:
            return Stage("", queue.name, site_of(queue))
        if runners[0].is_fed_arrays:
            return Stage(ARRAYS, queue.name, site_of(queue), arguments=(runners[0].epochs,))
        feeding = self._sources(runners[0].enqueues, (*queues, queue.name))
        return Stage(QUEUE if feeding else PRODUCER, queue.name, site_of(queue), feeding)

    def length(self, *, generators_restart: bool) -> Length:
        datasets = Lengths(generators_restart=generators_restart)

        def of(stage: Stage) -> Length:
            if stage.kind == PRODUCER:
                return Length(ENDLESS_UNLESS_EMPTY, stage)
            if stage.kind == TENSORS or (stage.kind == ARRAYS and stage.argument(0) is None):
                return Length(ENDLESS, stage)
            if stage.kind in (ARRAYS, EPOCH_LIMIT):
                return Length(FINITE)
            if stage.kind in (QUEUE, READER):
                return shortest([of(source) for source in stage.inputs])
            if stage.kind == SOMETIMES:
                read = shortest([of(source) for source in stage.inputs])
                return Length(UNKNOWN) if read.kind == FINITE else read
            return datasets.of(stage) if stage.kind else Length(UNKNOWN)

        return shortest([of(source) for source in self.sources])


def _is_source(op: str) -> bool:
    return any(word in op for word in _MAY_END)
