"""Reads a binary graph by walking its fields, so that neither 2 GiB nor memory is a limit."""

from graphaudit._formats import wire
from graphaudit._formats.container import CHILD, NODE_FIELD, Container
from graphaudit._formats.nodes import BATCH_BYTES
from graphaudit._formats.storage import Source
from graphaudit._formats.tensors import slim_node

_FIRST_WINDOW = 4096


def read_binary(source: Source, start: int, end: int, container: Container) -> None:
    node_number = NODE_FIELD.get(container.message)
    child_number = CHILD.get(container.message, (None,))[0]
    position, window = start, _FIRST_WINDOW
    while position < end:
        if node_number:
            data = source.read(position, min(window, end - position))
            lengths = _small_nodes(data, node_number << 3 | wire.DELIMITED)
            if lengths:
                consumed = sum(lengths)
                container.nodes.add(data[:consumed], lengths)
                source.done(consumed)
                position += consumed
                # Reading far ahead only pays in a run of small nodes, not between large ones.
                window = min(BATCH_BYTES, max(_FIRST_WINDOW, consumed * 8))
                continue
        field = wire.field_at(source, position, end)
        size = field.end - field.start
        if field.wire_type == wire.DELIMITED and field.number == node_number:
            framed = wire.delimited(field.number, slim_node(source, field.body, field.end))
            container.nodes.add(framed, [len(framed)], [size])
        elif field.wire_type == wire.DELIMITED and field.number == child_number:
            child = container.open_child()
            child.file_bytes += size
            read_binary(source, field.body, field.end, child)
        else:
            container.add_field(field.number, source.read(field.start, size), size)
        position = field.end
    container.nodes.flush()


def _small_nodes(data: bytes, node_tag: int) -> list[int]:
    """The framed lengths of the whole nodes under 16 KiB at the start of `data`."""
    lengths = []
    position, size = 0, len(data)
    last_header = size - 3
    while position <= last_header and data[position] == node_tag:
        length = data[position + 1]
        if length < 128:
            length += 2
        else:
            high = data[position + 2]
            if high >= 128:
                break
            length += (high << 7) - 125
        position += length
        if position > size:
            break
        lengths.append(length)
    return lengths
