"""Fuzzes one parser, and the analyses behind it.

Usage: python fuzz/fuzz.py wire|text|table|events FOLDER [-max_total_time=600]

Needs atheris. FOLDER keeps the inputs that were found, and starts with a few seeds.
"""

import resource
import struct
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import atheris
from google.protobuf import text_format

with atheris.instrument_imports(include=["graphaudit"]):
    import graphaudit
    from graphaudit._api import audit, diff, size  # noqa: F401
    from graphaudit._formats import events, table, text, wire  # noqa: F401
    from graphaudit._formats.schema import node_def, parse
    from graphaudit._report.render import render

SAMPLES = Path(__file__).parents[1] / "sample_checkpoints"
NAMES = {"wire": "model.meta", "text": "model.pbtxt", "table": "model.index", "events": "events.out.tfevents.1"}


class _AnyChecksum:
    """Passes every check, or the fuzzer would never get past them."""

    def __eq__(self, other: object) -> bool:
        return True

    def __ne__(self, other: object) -> bool:
        return False

    __hash__ = None


def seeds(target: str) -> Iterator[bytes]:
    if target == "table":
        yield (SAMPLES / "healthy" / "model.ckpt-100.index").read_bytes()
        return
    meta = parse("MetaGraphDef", (SAMPLES / "estimator_dataset" / "model.ckpt-0.meta").read_bytes())
    nodes = [node for node in meta.graph_def.node if node.ByteSize() < 2000]
    tensor = {"dtype": 7, "tensor_shape": {"dim": [{"size": 2}]}, "string_val": [b"x" * 9000] * 2}
    large = node_def(name="large", op="Const", attr={"value": {"tensor": tensor}})
    function = {"signature": {"name": "f", "output_arg": [{"name": "o"}]}, "node_def": nodes[:2], "ret": {"o": "a:b:0"}}
    for chosen in [nodes[start : start + 24] for start in range(0, 96, 24)] + [[large]]:
        graph = type(meta.graph_def)(node=chosen, library={"function": [function]})
        message = type(meta)(graph_def=graph, saver_def=meta.saver_def)
        if target == "events":
            record = wire.delimited(4, graph.SerializeToString())
            yield (struct.pack("<QI", len(record), 0) + record + bytes(4)) * 2
        else:
            yield text_format.MessageToString(message).encode() if target == "text" else message.SerializeToString()


def main() -> None:
    target, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(target)):
        (folder / f"seed{number}").write_bytes(seed)
    table.masked_crc = events.masked_crc = lambda _: _AnyChecksum()
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / NAMES[target]

        def check(data: bytes) -> None:
            path.write_bytes(data)
            with suppress(graphaudit.GraphAuditError):
                result = graphaudit.size(path)
                assert sum(result.sections.values()) == (result.file_bytes or 0)
                assert graphaudit.diff(path, path).relation in (None, "identical")
                render(result, "text")
                render(graphaudit.audit(path), "json")

        atheris.Setup([sys.argv[0], str(folder), "-timeout=10", "-max_len=24000", *sys.argv[3:]], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
