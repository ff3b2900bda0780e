"""A graph file as one protobuf message that can be edited, with its large values still in the file."""

from collections.abc import Iterator
from typing import Any

from graphaudit._formats.files.blame import blaming
from graphaudit._formats.files.storage import Source
from graphaudit._formats.graph.builder import CHILD, Container
from graphaudit._formats.graph.read import build_graph, read_container
from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.schema import parse
from graphaudit._formats.tensors.values import Value
from graphaudit._model.collector import collector_paused
from graphaudit._model.errors import FileError
from graphaudit._model.graph import Graph


def read_editable(path: str) -> tuple[Any, Graph]:
    """A SavedModel, a MetaGraphDef or a GraphDef, and the same file as the analyses see it."""
    with Source(path) as source, blaming(path), collector_paused():
        root, is_text = read_container(source)
        graph = build_graph(source, root, is_text=is_text)
        message = parse(root.message, _encode(root))
    if root.skipped and not any(meta.HasField("object_graph_def") for meta in meta_graphs(message)):
        cause = (
            f"this text graph has parts that graphaudit could not carry over ({', '.join(sorted(root.skipped)[:3])})"
        )
        raise FileError(path, cause, "Save it in binary form, where unknown fields survive.")
    return message, graph


def _encode(container: Container) -> bytes:
    children = (wire.delimited(CHILD[container.message][0], _encode(child)) for child in container.children)
    return b"".join([*container.fields, *container.nodes.batches(), *children])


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
