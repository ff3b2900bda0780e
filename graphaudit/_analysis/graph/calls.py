"""Which functions of a graph call which."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import Any

from graphaudit._model.graph import Function, FunctionRef, Node


def callees(node: Node) -> list[str]:
    """The functions that a node may call. A Defun is called by using its name as the op."""
    values = (item for value in node.attrs.values() for item in (value if isinstance(value, list) else [value]))
    return [node.op, *(value.name for value in values if isinstance(value, FunctionRef))]


def callees_of_message(node_def: Any) -> list[str]:
    """The same for a NodeDef that is being edited."""
    references = (reference for value in node_def.attr.values() for reference in (value.func, *value.list.func))
    return [node_def.op, *(reference.name for reference in references)]


class CallGraph:
    def __init__(self, calls: Mapping[str, Iterable[str]]) -> None:
        """`calls` has the callees of each function. Names that are not its keys are ignored, here and in queries."""
        self._functions = set(calls)
        self._edges = [(caller, callee) for caller in calls for callee in calls[caller] if callee in calls]

    @classmethod
    def of(cls, functions: Iterable[Function]) -> "CallGraph":
        return cls({function.name: chain.from_iterable(map(callees, nodes_of(function))) for function in functions})

    @classmethod
    def of_messages(cls, functions: Iterable[Any]) -> "CallGraph":
        """The same for FunctionDefs that are being edited."""
        return cls(
            {one.signature.name: chain.from_iterable(map(callees_of_message, one.node_def)) for one in functions}
        )

    def with_callees(self, names: Iterable[str]) -> list[str]:
        """These functions and all that they call, directly or not, nearest first."""
        return self._reach(names, backwards=False)

    def with_callers(self, names: Iterable[str]) -> list[str]:
        return self._reach(names, backwards=True)

    @cached_property
    def _digraph(self) -> Any:
        # Its import takes longer than most audits, and in most graphs no function calls another.
        import networkx as nx

        digraph: nx.DiGraph[str] = nx.DiGraph(self._edges)
        digraph.add_nodes_from(self._functions)
        return digraph

    def _reach(self, names: Iterable[str], *, backwards: bool) -> list[str]:
        starts = [name for name in dict.fromkeys(names) if name in self._functions]
        if not starts or not self._edges:
            return starts
        import networkx as nx

        digraph = self._digraph.reverse(copy=False) if backwards else self._digraph
        return list(dict.fromkeys(chain(starts, *nx.bfs_layers(digraph, starts))))


def nodes_of(function: Function) -> Iterator[Node]:
    return map(function.nodes.node, range(len(function.nodes)))
