"""Questions about how the nodes of an editable MetaGraphDef are wired."""

from collections import defaultdict
from collections.abc import Iterable, Set
from functools import cached_property
from typing import Any

from graphaudit._analysis.graph.calls import CallGraph, callees_of_message
from graphaudit._formats.protobuf.schema import parse
from graphaudit._model.graph import producer

_ENTERS, _EXITS = ("Enter", "RefEnter"), ("Exit", "RefExit")


class Topology:
    """The graph as it was before any edit."""

    def __init__(self, meta: Any) -> None:
        self.meta = meta
        self.nodes: dict[str, Any] = {node.name: node for node in meta.graph_def.node}
        self.functions: dict[str, Any] = {
            function.signature.name: function for function in meta.graph_def.library.function
        }
        self.ops = {name: node.op for name, node in self.nodes.items()}
        self.sources = {name: [producer(read) for read in node.input] for name, node in self.nodes.items()}
        self.readers: dict[str, list[str]] = defaultdict(list)
        for name, sources in self.sources.items():
            for source in dict.fromkeys(sources):
                self.readers[source].append(name)

    def data_sources(self, name: str) -> list[str]:
        """The nodes that it reads, without its control inputs."""
        return [producer(read) for read in self.nodes[name].input if not read.startswith("^")]

    def collection(self, name: str, message: str) -> list[Any]:
        collections = self.meta.collection_def
        return [parse(message, item) for item in collections[name].bytes_list.value] if name in collections else []

    @cached_property
    def initializers(self) -> dict[str, str]:
        """Each global variable's initializer -> that variable."""
        variables = self.collection("variables", "VariableDef")
        return {producer(variable.initializer_name): producer(variable.variable_name) for variable in variables}

    def global_init_ops(self) -> list[str]:
        """The ops that initialise every global variable that was made before them."""
        covers: dict[str, set[str]] = {}
        found, earlier = [], set()
        for name, op in self.ops.items():
            if name in self.initializers:
                covers[name] = {name}
                earlier.add(name)
            elif op == "NoOp":
                covers[name] = {covered for source in self.sources[name] for covered in covers.get(source, ())}
                if earlier and covers[name] == earlier:
                    found.append(name)
        return found

    def ancestors(self, names: Iterable[str], barrier: Set[str] = frozenset()) -> set[str]:
        """These nodes and all that they need, without entering `barrier`."""
        found = {name for name in names if name in self.nodes} - barrier
        pending = list(found)
        while pending:
            for source in self.sources[pending.pop()]:
                if source not in found and source in self.nodes and source not in barrier:
                    found.add(source)
                    pending.append(source)
        return found

    @cached_property
    def calls(self) -> CallGraph:
        return CallGraph.of_messages(self.functions.values())

    def functions_called(self, names: Iterable[str]) -> set[str]:
        if not self.functions:
            return set()
        return set(self.calls.with_callees(callee for name in names for callee in callees_of_message(self.nodes[name])))

    @cached_property
    def frames(self) -> dict[str, tuple[str, ...]]:
        """For each node, an Enter node of each while loop around its output, outermost first."""
        frames: dict[str, tuple[str, ...]] = {name: () for name, sources in self.sources.items() if not sources}
        pending = list(frames)
        while pending:
            source = pending.pop()
            for name in self.readers[source]:
                if name not in frames:
                    frames[name] = frames[source]
                    if self.ops[name] in _ENTERS:
                        frames[name] += (name,)
                    elif self.ops[name] in _EXITS:
                        frames[name] = frames[name][:-1]
                    pending.append(name)
        return frames
