"""Finds the graphs in a TensorBoard events file."""

import struct
from typing import NamedTuple

from graphaudit._formats.files.hashing import masked_crc, masked_crc_of_blocks
from graphaudit._formats.files.storage import Source
from graphaudit._formats.protobuf import wire
from graphaudit._model.errors import DamagedFileError
from graphaudit._native import loader

_HEADER = struct.Struct("<QI")
_FOOTER_BYTES = 4
_WINDOW = 128 * 1024
_GRAPH_FIELDS = {4: "GraphDef", 9: "MetaGraphDef"}
# The time and the step, which come before what an event holds.
_PREAMBLE = (1, 2)
_PREAMBLE_BYTES = 40


class LoggedGraph(NamedTuple):
    message: str
    start: int
    end: int
    record: range  # what its checksum covers


class EventLog(NamedTuple):
    graphs: list[LoggedGraph]
    damage: str | None
    cut_off: bool


def is_events(source: Source) -> bool:
    head = source.read_up_to(0, _HEADER.size + 1)
    # The first record is tiny, which spares other files the checksum library's import.
    return len(head) > _HEADER.size and head[2:8] == bytes(6) and _HEADER.unpack_from(head)[1] == masked_crc(head[:8])


def scan_events(source: Source) -> EventLog:
    """Reads only the start of each record."""
    graphs: list[LoggedGraph] = []
    checksums: dict[int, int] = {}
    data, base, position = b"", 0, 0
    while position < source.size:
        if position + _HEADER.size + _PREAMBLE_BYTES > base + len(data):
            source.done(position - base)
            data, base = source.read_up_to(position, _WINDOW), position
        offset = position - base
        if loader.scanner and (skipped := loader.scanner.skip_records(data, offset)) > offset:
            position = base + skipped
            continue
        if len(data) - offset < _HEADER.size:
            return EventLog(graphs, "its last record is cut off", cut_off=True)
        length, checksum = _HEADER.unpack_from(data, offset)
        if length not in checksums:
            checksums[length] = masked_crc(data[offset : offset + 8])
        if checksum != checksums[length]:
            return EventLog(graphs, f"corrupt at byte {position:,}: a record fails its checksum", cut_off=False)
        end = position + _HEADER.size + length
        if end + _FOOTER_BYTES > source.size:
            return EventLog(graphs, "its last record is cut off", cut_off=True)
        field = _content(data, offset + _HEADER.size, base) if length else None
        if field and field.number in _GRAPH_FIELDS and field.wire_type == wire.DELIMITED and field.end <= end:
            graphs.append(LoggedGraph(_GRAPH_FIELDS[field.number], field.body, field.end, range(end - length, end)))
        position = end + _FOOTER_BYTES
    return EventLog(graphs, None, cut_off=False)


def check_record(source: Source, logged: LoggedGraph) -> None:
    start, end = logged.record.start, logged.record.stop
    if masked_crc_of_blocks(source.blocks(start, end)) != int.from_bytes(source.read(end, _FOOTER_BYTES), "little"):
        raise DamagedFileError(source.path, f"corrupt: the graph at byte {start:,} fails its checksum")


def _content(data: bytes, offset: int, base: int) -> wire.Field | None:
    try:
        for _ in range(len(_PREAMBLE) + 1):
            field = wire.decode_field(data, offset, base)
            if field.number not in _PREAMBLE:
                return field
            offset = field.end - base
    except (IndexError, wire.WireError):
        pass
    return None
