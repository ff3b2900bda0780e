"""Finds everything that could end a step's loop, by following the graph back from what the step fetches."""

from collections.abc import Iterable
from typing import Any

import networkx as nx

from graphaudit._analysis.graph import ops
from graphaudit._analysis.pipelines.length import (
    ENDLESS,
    ENDLESS_UNLESS_EMPTY,
    FINITE,
    UNKNOWN,
    Length,
    Lengths,
    shortest,
)
from graphaudit._analysis.pipelines.stages import Pipelines, Stage, nodes_called, site_of
from graphaudit._model.graph import Graph, Node, called_functions, producer

# The kinds of stage that are not datasets.
TENSORS, ARRAYS, PRODUCER, QUEUE, READER, EPOCH_LIMIT = (
    "tensors",
    "arrays",
    "producer",
    "queue",
    "reader",
    "epoch limit",
)
_MAY_END = ("PyFunc", "Iterator", "Dequeue", "Unstage", "Barrier", "CountUpTo", "ReaderRead", "RecordInput", "Recv")


class Dataflow:
    """`sources` are the trees of input that the fetches read; the first of them to end ends the loop."""

    def __init__(self, graph: Graph, fetches: Iterable[str], runners: Iterable[dict[str, Any]]) -> None:
        self._graph, self._runners = graph, list(runners)
        self._index = {name: index for index, name in enumerate(graph.nodes.names)}
        self._flow: nx.DiGraph[str] = nx.DiGraph()
        self._flow.add_nodes_from(graph.nodes.names)
        for name, op, inputs in zip(graph.nodes.names, graph.nodes.ops, graph.nodes.inputs(), strict=True):
            if not _is_source(op):
                self._flow.add_edges_from((name, producer(source)) for source in inputs)
        self._datasets = Pipelines(graph).by_iterator()
        self.sources = self._sources(fetches, ()) or (Stage(TENSORS, "tensors"),)

    def _node(self, name: str) -> Node:
        return self._graph.nodes.node(self._index[producer(name)])

    def _sources(self, fetches: Iterable[str], queues: tuple[str, ...]) -> tuple[Stage, ...]:
        starts = {producer(str(fetch)) for fetch in fetches}
        if not starts <= self._index.keys():
            return (Stage("", "an unknown fetch"),)
        needed = {name for layer in nx.bfs_layers(self._flow, starts) for name in layer if name in self._index}
        return tuple(
            stage
            for name in sorted(needed, key=self._index.__getitem__)
            for stage in self._stages(self._node(name), queues)
        )

    def _stages(self, node: Node, queues: tuple[str, ...]) -> list[Stage]:
        if node.op in ("IteratorGetNext", "IteratorGetNextSync"):
            return self._datasets.get(self._handle(node.inputs[0]).name) or [Stage("", node.name, site_of(node))]
        if "QueueDequeue" in node.op:
            return [self._queue(self._handle(node.inputs[0]), queues)]
        if "ReaderRead" in node.op:
            return [Stage(READER, node.name, site_of(node), (self._queue(self._handle(node.inputs[1]), queues),))]
        if "CountUpTo" in node.op:
            return [Stage(EPOCH_LIMIT, node.name)]
        is_fed = node.op in ops.PLACEHOLDERS - {"PlaceholderWithDefault"}
        called = nodes_called(self._graph, called_functions(node))
        if is_fed or _is_source(node.op) or any(_is_source(inner.op) for inner in called):
            return [Stage("", node.name, site_of(node))]
        return []

    def _handle(self, name: str) -> Node:
        node = self._node(name)
        while node.op in ("Switch", "RefSwitch", "Enter", "RefEnter", "Identity"):
            node = self._node(node.inputs[0])
        return node

    def _queue(self, queue: Node, queues: tuple[str, ...]) -> Stage:
        runners = [runner for runner in self._runners if runner["queue"] == queue.name]
        if len(runners) != 1 or queue.name in queues:
            return Stage("", queue.name, site_of(queue))
        if "epochs" in runners[0]:
            return Stage(ARRAYS, queue.name, site_of(queue), arguments=(runners[0]["epochs"],))
        feeding = self._sources(runners[0]["enqueues"], (*queues, queue.name))
        return Stage(QUEUE if feeding else PRODUCER, queue.name, site_of(queue), feeding)

    def length(self, *, generators_restart: bool) -> Length:
        datasets = Lengths(generators_restart=generators_restart)

        def of(stage: Stage) -> Length:
            if stage.kind in (TENSORS, PRODUCER) or (stage.kind == ARRAYS and stage.argument(0) is None):
                return Length(ENDLESS if stage.kind != PRODUCER else ENDLESS_UNLESS_EMPTY, stage)
            if stage.kind in (ARRAYS, EPOCH_LIMIT):
                return Length(FINITE)
            if stage.kind in (QUEUE, READER):
                return shortest([of(source) for source in stage.inputs])
            return datasets.of(stage) if stage.kind else Length(UNKNOWN)

        return shortest([of(source) for source in self.sources])


def _is_source(op: str) -> bool:
    return any(word in op for word in _MAY_END)
