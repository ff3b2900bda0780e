"""Tells from its first bytes what a file holds. Names and suffixes are never trusted."""

import re

from graphaudit._formats.files.storage import Source
from graphaudit._formats.graph.builder import CHILD, NODE_FIELD
from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.schema import MESSAGES

_HEAD = 64 * 1024
_FIELDS_CHECKED = 64
_FIRST_WORD = re.compile(rb"(?:\s|#[^\n]*\n)*(\w+)(?:\s|#[^\n]*\n)*[:{<\[]")
_NODE_WORD = re.compile(rb"\bnode\s*:?\s*[{<\[]")
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_OP_NAME = re.compile(rb"[A-Za-z_][\w>.<-]*")
# The first fields of a text file that only a graph would start with.
_TEXT_OPENINGS = {
    "SavedModel": rb"saved_model_schema_version|meta_graphs",
    "MetaGraphDef": rb"meta_info_def|graph_def|saver_def|collection_def|signature_def|asset_file_def",
    "GraphDef": rb"node|versions?|library|debug_info",
}


def text_message(source: Source, start: int) -> str | None:
    head = source.read_up_to(start, _HEAD)
    first = _FIRST_WORD.match(head)
    if first is None or _BINARY_BYTE.search(head, 0, first.end()):
        return None
    if first[1] == b"version" and not _NODE_WORD.search(head):
        return None  # Many configurations start so.
    return next((name for name, words in _TEXT_OPENINGS.items() if re.fullmatch(words, first[1])), None)


def binary_message(source: Source) -> str | None:
    """Also recognises a graph that is cut off, so that it can be reported as truncated."""
    for message in ("GraphDef", "MetaGraphDef", "SavedModel"):
        if _leads_to_node(source, message, 0, source.size):
            return message
    return "GraphDef" if _is_empty_graph(source) else None


def _fields(source: Source, start: int, end: int) -> list[wire.Field]:
    """The first fields of a message, as far as they can be read."""
    fields: list[wire.Field] = []
    while start < min(end, source.size) and len(fields) < _FIELDS_CHECKED:
        try:
            fields.append(wire.decode_field(source.read_up_to(start, 20), 0, start))
        except (IndexError, wire.WireError):
            break
        start = fields[-1].end
    return fields


def _leads_to_node(source: Source, message: str, start: int, end: int) -> bool:
    tried = set()
    for field in _fields(source, start, end):
        if field.wire_type != wire.DELIMITED or field.number in tried:
            continue
        tried.add(field.number)
        if field.number == NODE_FIELD.get(message):
            return _is_node(source, field)
        number, child = CHILD.get(message, (0, ""))
        if field.number == number and _leads_to_node(source, child, field.body, field.end):
            return True
        if message == "MetaGraphDef" and field.number == 1 and _is_meta_info(source, field):
            return True
    return False


def _first_values(source: Source, outer: wire.Field) -> dict[int, wire.Field]:
    return {
        field.number: field
        for field in reversed(_fields(source, outer.body, outer.end))
        if field.wire_type == wire.DELIMITED
    }


def _is_op_name(source: Source, field: wire.Field | None) -> bool:
    if field is None or field.end > source.size or field.end - field.body > 4096:
        return False
    return _OP_NAME.fullmatch(source.read(field.body, field.end - field.body)) is not None


def _is_node(source: Source, node: wire.Field) -> bool:
    values = _first_values(source, node)
    return 1 in values and _is_op_name(source, values.get(2))


def _is_meta_info(source: Source, info: wire.Field) -> bool:
    """Its list of op definitions comes before the first node, and may be all that is left of the file."""
    op_list = _first_values(source, info).get(2)
    op = op_list and _first_values(source, op_list).get(1)
    if not op:
        return False
    definition = _first_values(source, op)
    return _is_op_name(source, definition.get(1)) and not definition.keys().isdisjoint((2, 3, 4))


def _is_empty_graph(source: Source) -> bool:
    """A graph with no nodes is only its versions, and perhaps an empty library."""
    fields = _fields(source, 0, source.size)
    known = {field.number for field in MESSAGES["GraphDef"]} - {NODE_FIELD["GraphDef"]}
    is_whole = bool(fields) and fields[-1].end == source.size < 32
    return is_whole and any(field.number == 4 for field in fields) and all(field.number in known for field in fields)
