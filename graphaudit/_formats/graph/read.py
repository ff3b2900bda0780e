"""Reads any file that holds a graph."""

from collections import Counter
from contextlib import suppress
from typing import Any, cast

from google.protobuf.message import DecodeError

from graphaudit._formats.files.blame import blaming
from graphaudit._formats.files.encoding import as_utf8
from graphaudit._formats.files.storage import Source
from graphaudit._formats.graph import sniff
from graphaudit._formats.graph.binary import read_binary
from graphaudit._formats.graph.builder import Container
from graphaudit._formats.graph.tfevents import LoggedGraph, check_record, is_events, scan_events
from graphaudit._formats.protobuf.schema import parse
from graphaudit._model.collector import collector_paused
from graphaudit._model.errors import DamagedFileError, FileError, NotAGraphError
from graphaudit._model.graph import Declared, Function, Graph, GraphKind, producer

_META_SECTIONS = {1: "op definitions", 3: "saver", 4: "collections", 5: "signatures", 6: "assets", 7: "object graph"}
_DEBUG_INFO = 5
_GRAPH_ADVICE = "Give a .meta, .pb or .pbtxt graph, an events file, or a model folder."


def read_graph(path: str) -> Graph:
    """Of an events file, the last graph that was logged."""
    with Source(path) as file, file.unpacked() as source, blaming(path), collector_paused():
        if not is_events(source):
            root, is_text = read_container(source)
            return build_graph(source, root, is_text=is_text)
        log = scan_events(source)
        if log.graphs:
            return read_logged_graph(source, log.graphs[-1], log.graphs)
        if log.damage:
            raise DamagedFileError(path, f"it holds no whole graph, and {log.damage}")
        raise NotAGraphError(
            path, "this events file holds no graph", "Give the events file of the run's start, or a .meta."
        )


def is_graph(path: str) -> bool:
    """Also true of a damaged graph."""
    with Source(path) as source, as_utf8(source) as (text, start):
        return bool(sniff.binary_message(source) or sniff.text_message(text, start))


def read_logged_graph(source: Source, logged: LoggedGraph, copies: list[LoggedGraph]) -> Graph:
    with blaming(source.path), collector_paused():
        check_record(source, logged)
        root = Container(logged.message)
        read_binary(source, logged.start, logged.end, root)
        size = logged.end - logged.start
        others = sum(copy.end - copy.start for copy in copies) - size
        outside = {"other graph copies": others, "summaries and other events": source.size - size - others}
        return build_graph(source, root, "events", outside=outside)._replace(binary_bytes=size)


def read_container(source: Source) -> tuple[Container, bool]:
    """The file's messages, and whether they were text."""
    source.refuse_stand_ins()
    if source.is_packed():
        raise FileError(source.path, "it is compressed", "Unpack it first.")
    if source.path.endswith(".cpb"):
        advice = "Export it again without experimental_image_format."
        raise FileError(source.path, "a chunked SavedModel, which graphaudit cannot read", advice)
    if message := sniff.binary_message(source):
        root = Container(message)
        read_binary(source, 0, source.size, root)
        return root, False
    from graphaudit._formats.graph.text import read_text

    with as_utf8(source) as (text, start):
        if message := sniff.text_message(text, start):
            root = Container(message)
            read_text(text, start, root)
            return root, True
    raise NotAGraphError(source.path, "not a TensorFlow graph", _GRAPH_ADVICE)


def build_graph(
    source: Source,
    root: Container,
    kind: GraphKind | None = None,
    *,
    is_text: bool = False,
    outside: dict[str, int] | None = None,
) -> Graph:
    metas = root.meta_graphs()
    meta = metas[0] if metas else Container("MetaGraphDef")
    graph = root if root.message == "GraphDef" else meta.only_child()
    library, nodes = graph.only_child(), graph.nodes.table
    sizes = nodes.bytes_by_kind()
    constants = sum(map(sizes.__getitem__, nodes.tensor_of_kind))
    sections = Counter({name: meta.field_bytes[number] for number, name in _META_SECTIONS.items()})
    sections.update(outside)
    sections.update({
        "constants": constants,
        "other nodes": sum(sizes) - constants,
        "functions": library.file_bytes if library.children else 0,
        "debug info": graph.field_bytes[_DEBUG_INFO],
        "other meta graphs": sum(other.file_bytes for other in metas[1:]),
    })  # fmt: skip
    sections["other"] = source.size - sections.total()
    fields = meta.own_fields()
    return Graph(
        path=source.path,
        kind=kind or cast("GraphKind", root.message),
        is_text=is_text,
        file_bytes=source.size,
        binary_bytes=_binary_bytes(root) if is_text else source.size,
        sections={name: size for name, size in sections.most_common() if size},
        nodes=nodes,
        functions={function.name: function for function in map(_function, library.children)},
        collections={name: value.ByteSize() for name, value in sorted(fields.collection_def.items())},
        tensorflow_version=fields.meta_info_def.tensorflow_version or None,
        meta_graphs=len(metas),
        variables=_declared(fields.collection_def),
    )


def _declared(collections: Any) -> dict[str, Declared]:
    variables = {}
    for collection, is_trainable in (("variables", False), ("trainable_variables", True)):
        for encoded in collections[collection].bytes_list.value if collection in collections else ():
            # A program may put anything into a collection.
            with suppress(DecodeError):
                definition = parse("VariableDef", encoded)
                node, whole = producer(definition.variable_name), definition.save_slice_info_def
                variables[node] = Declared(whole.full_name or node, tuple(whole.full_shape) or None, is_trainable)
    return variables


def _function(container: Container) -> Function:
    fields = container.own_fields()
    arguments = tuple(argument.name for argument in fields.signature.input_arg)
    returns = tuple(fields.ret.get(output.name, "") for output in fields.signature.output_arg)
    return Function(fields.signature.name, arguments, returns, container.nodes.table, container.file_bytes)


def _binary_bytes(container: Container) -> int:
    """What a text graph would take as binary, give or take the framing."""
    own = container.nodes.framed_bytes + container.left_in_file + sum(map(len, container.fields))
    return own + sum(map(_binary_bytes, container.children))
