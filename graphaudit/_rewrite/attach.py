"""Finishes one save of a script under `run`. The probe starts this, with an order as JSON on stdin."""

import json
import os
import sys
from contextlib import suppress
from typing import Any

from graphaudit._formats.checkpoint.read import shard_path
from graphaudit._formats.checkpoint.write import Index, write_shard
from graphaudit._formats.graph.editable import all_nodes
from graphaudit._formats.protobuf.schema import parse
from graphaudit._formats.tensors.describe import RAW_CONTENT, WHOLE_TENSOR, describe, note
from graphaudit._formats.tensors.values import Value
from graphaudit._model.errors import FileError, GraphAuditError
from graphaudit._probe import marks
from graphaudit._rewrite.convert import Converted, convert
from graphaudit._rewrite.plan import Options


def _read(order: dict[str, Any]) -> Any:
    """The graph that the script would have built, with its large values in the probe's spool."""
    with open(order["graph"], "rb") as file:
        meta = parse("MetaGraphDef", file.read())
    for node in all_nodes(meta.graph_def):
        if marks.SPOOLED in node.attr:
            key, offset, length = json.loads(node.attr[marks.SPOOLED].s)
            del node.attr[marks.SPOOLED]
            tensor = node.attr["value"].tensor
            encoding = WHOLE_TENSOR if describe(tensor).dtype == "string" else RAW_CONTENT
            tensor.MergeFromString(note(bytes.fromhex(key), length, offset, length, encoding))
    return meta


def _convert(order: dict[str, Any]) -> Converted:
    def attempt(*, to_placeholder: bool) -> Converted:
        return convert(
            _read(order), order["spool"], Options(to_placeholder, order["min_size"], include_functions=True), set(), {}
        )

    try:
        return attempt(to_placeholder=False)
    except FileError:
        # An initial value that has other users stays in the graph, unless that is then too large.
        return attempt(to_placeholder=True)


def _identity(path: str) -> list[int]:
    status = os.stat(path)
    return [status.st_ino, status.st_size, status.st_mtime_ns]


def _values_shard(path: str, variables: dict[str, Value], last: dict[str, Any] | None) -> dict[str, Any]:
    """Links to the last save's file if that has the same values, so that they are written only once."""
    with suppress(OSError):
        if last and list(last["entries"]) == list(variables) and _identity(last["path"]) == last["identity"]:
            os.link(last["path"], path)
            return {name: parse("BundleEntryProto", bytes.fromhex(entry)) for name, entry in last["entries"].items()}
    with open(path, "xb") as file:
        return write_shard(file, variables)


def _shard_count(prefix: str) -> int:
    try:
        return Index(prefix + ".index").shards
    except FileError:
        return 0


def _publish(order: dict[str, Any], converted: Converted) -> dict[str, Any]:
    """The index is replaced last, and no file that an older index of that name needs is touched before then."""
    staged, prefix = order["staged"], order["prefix"]
    index, old_count = Index(staged + ".index"), _shard_count(prefix)
    own = [shard_path(staged, shard, index.shards) for shard in range(index.shards)]
    if old_count == index.shards + 1:
        own.append(staged + ".empty")
        open(own[-1], "xb").close()
        index.shards += 1
    entries = _values_shard(staged + ".values", converted.variables, order["shard"])
    with open(staged + ".index", "wb") as file:
        file.write(index.with_shard(entries))
    count = index.shards + 1
    moves = {
        source: shard_path(prefix, shard, count)
        for shard, source in enumerate([*own, staged + ".values"])
        if os.path.exists(source)
    }
    moves[staged + ".index"] = prefix + ".index"
    for source, target in moves.items():
        os.replace(source, target)
    for shard in range(old_count):
        with suppress(FileNotFoundError):
            os.remove(shard_path(prefix, shard, old_count))
    path = moves[staged + ".values"]
    encoded = {name: entry.SerializeToString().hex() for name, entry in entries.items()}
    return {"files": list(moves.values()), "shard": {"path": path, "identity": _identity(path), "entries": encoded}}


def attach(order: dict[str, Any]) -> dict[str, Any]:
    converted = _convert(order)
    with open(order["graph"], "wb") as file:
        file.write(converted.graph)
    answer = _publish(order, converted) if order.get("staged") else {"files": []}
    if order["meta_file"]:
        os.replace(order["graph"], order["meta_file"])
        answer["files"].append(order["meta_file"])
    return answer


def main() -> None:
    try:
        print(json.dumps(attach(json.load(sys.stdin))))
    except (GraphAuditError, OSError) as error:
        sys.exit(str(error))
