"""Reads a binary graph by walking its fields, so that neither 2 GiB nor memory is a limit."""

from graphaudit._formats.files.storage import Source
from graphaudit._formats.graph.builder import CHILD, NODE_FIELD, Container
from graphaudit._formats.graph.node_table import BATCH_BYTES
from graphaudit._formats.protobuf import wire
from graphaudit._formats.tensors.describe import LARGE_MESSAGE
from graphaudit._formats.tensors.leave_in_file import slim_in_file, slim_in_memory

_FIRST_WINDOW = 4096


def read_binary(source: Source, start: int, end: int, container: Container) -> None:
    node_number = NODE_FIELD.get(container.message)
    child_number = CHILD.get(container.message, (None,))[0]
    position, window = start, _FIRST_WINDOW
    while position < end:
        data = source.read(position, min(window, end - position))
        if node_number and (consumed := _take_nodes(data, node_number, position, container)):
            source.done(consumed)
            position += consumed
            # Reading far ahead only pays in a run of small nodes, not between large ones.
            window = min(BATCH_BYTES, max(_FIRST_WINDOW, consumed * 8))
            continue
        field = wire.field_in(source, data, position, position, end)
        size, is_delimited = field.end - field.start, field.wire_type == wire.DELIMITED
        if is_delimited and field.number == node_number:
            if len(data) < size <= BATCH_BYTES:
                window = min(BATCH_BYTES, size * 8)
                continue
            container.add_nodes(wire.delimited(field.number, slim_in_file(source, field.body, field.end)), [size])
        elif is_delimited and field.number == child_number:
            child = container.open_child()
            child.file_bytes += size
            read_binary(source, field.body, field.end, child)
        else:
            container.add_field(field.number, data[:size] if size <= len(data) else source.read(position, size), size)
        position, window = field.end, _FIRST_WINDOW
    container.nodes.flush()


def _take_nodes(data: bytes, number: int, base: int, container: Container) -> int:
    """The scanner stops at a large or an unusual node. Where that comes soon, the rest of `data` is walked."""
    scanned = container.scan_nodes(data)
    if 2 * scanned > len(data):
        return scanned
    framed, lengths = _walk_nodes(data[scanned:], number, base + scanned)
    if lengths:
        container.add_nodes(framed, lengths)
    return scanned + sum(lengths)


def _walk_nodes(data: bytes, number: int, base: int) -> tuple[bytes, list[int]]:
    """The whole nodes at the start of `data`, without their large values, and the length of each in the file."""
    parts, lengths, kept_from = list[bytes](), [], 0
    position, size, node_tag = 0, len(data), number << 3 | wire.DELIMITED
    while position + 4 <= size and data[position] == node_tag:
        length, body = data[position + 1], position + 2
        if length > 127:
            length, body = length - 128 + (data[body] << 7), body + 1
            if length >= 1 << 14:
                length, body = length - (1 << 14) + (data[body] << 14), body + 1
        end = body + length
        # A length of four bytes or more is left to the caller.
        if end > size or data[body - 1] > 127:
            break
        if length >= LARGE_MESSAGE:
            parts += data[kept_from:position], wire.delimited(number, slim_in_memory(data, body, end, base))
            kept_from = end
        lengths.append(end - position)
        position = end
    return b"".join([*parts, data[kept_from:position]]), lengths
