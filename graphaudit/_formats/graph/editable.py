"""A graph file as one protobuf message that can be edited, with its large values still in the file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from graphaudit._formats.files.blame import blaming
from graphaudit._formats.files.limits import EDITED_OPS
from graphaudit._formats.files.storage import Source
from graphaudit._formats.graph.builder import CHILD, Container
from graphaudit._formats.graph.read import build_graph, read_container
from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.schema import parse
from graphaudit._formats.tensors.values import Value
from graphaudit._model.collector import collector_paused
from graphaudit._model.errors import FileError
from graphaudit._model.graph import Nodes


class Editable:
    """A graph file as the analyses see it, and on demand as a SavedModel, a MetaGraphDef or a GraphDef."""

    def __init__(self, path: str) -> None:
        with Source(path) as source, blaming(path), collector_paused():
            self._root, is_text = read_container(source)
            self.graph = build_graph(source, self._root, is_text=is_text)
        self._metas = self._root.meta_graphs()

    def bodies(self) -> list[tuple[Nodes, Any]]:
        """Of each MetaGraphDef, the top-level nodes and all that is outside its graph."""
        return [(meta.only_child().nodes.table, meta.own_fields()) for meta in self._metas]

    def message(self, kept: Sequence[Sequence[int]] = ()) -> Any:
        """`kept` are the nodes to take from each of the bodies, if not all."""
        chosen = {meta.only_child(): indexes for meta, indexes in zip(self._metas, kept, strict=False)}
        if (sum(map(len, kept)) if kept else len(self.graph.nodes)) > EDITED_OPS.most:
            advice = "Use an earlier save." if kept else "If a leak has added them, use --prune."
            raise FileError(self.graph.path, EDITED_OPS.excess, advice)
        with blaming(self.graph.path), collector_paused():
            message = parse(self._root.message, _encode(self._root, chosen))
        if self._root.skipped and not any(meta.HasField("object_graph_def") for meta in meta_graphs(message)):
            parts = ", ".join(sorted(self._root.skipped)[:3])
            cause = f"this text graph has parts that graphaudit could not carry over ({parts})"
            raise FileError(self.graph.path, cause, "Save it in binary form, where unknown fields survive.")
        return message


def _encode(container: Container, chosen: Mapping[Container, Iterable[int]]) -> bytes:
    children = (wire.delimited(CHILD[container.message][0], _encode(child, chosen)) for child in container.children)
    return b"".join([*container.fields, *container.nodes.table.framed(chosen.get(container)), *children])


def meta_graphs(message: Any) -> list[Any]:
    kind = message.DESCRIPTOR.name
    if kind == "SavedModel":
        return list(message.meta_graphs)
    return [message] if kind == "MetaGraphDef" else []


def all_nodes(graph: Any) -> Iterator[Any]:
    yield from graph.node
    for function in graph.library.function:
        yield from function.node_def


def left_in_file(message: Any) -> list[Any]:
    """The TensorProtos that have yet to get their values back."""
    attributes = (
        value for meta in meta_graphs(message) for node in all_nodes(meta.graph_def) for value in node.attr.values()
    )
    return [value.tensor for value in attributes if value.tensor.HasField("left_in_file")]


def fill(tensor: Any, path: str) -> None:
    if tensor.HasField("left_in_file"):
        tensor.CopyFrom(Value(path, tensor).whole())
