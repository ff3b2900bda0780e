"""Files that claim too much, or that are built to be slow. Each runs with 2 GB of memory."""

import resource
import struct

import pytest

import graphaudit
from fuzz.exercise import NAMES, exercise
from graphaudit._formats.checkpoint import sstable_writer
from graphaudit._formats.files import limits
from graphaudit._formats.files.hashing import masked_crc
from graphaudit._formats.protobuf.schema import message_class, node_def
from graphaudit._formats.protobuf.wire import delimited, encode_varint, integer
from tests.support.environments import ROOT
from tests.support.helpers import cli

CALLS_F = {"f": {"func": {"name": "f"}}}


def node(name, op, inputs=(), **attrs):
    return delimited(1, node_def(name=name, op=op, input=inputs, attr=attrs).SerializeToString())


def library(name, *nodes):
    signature = {"name": name, "output_arg": [{"name": "out"}]}
    function = message_class("FunctionDef")(signature=signature, node_def=nodes, ret={"out": "last:handle:0"})
    return delimited(2, delimited(1, function.SerializeToString()))


def constant(tensor):
    value = delimited(1, b"value") + delimited(2, delimited(8, tensor))
    return delimited(1, delimited(1, b"c") + delimited(2, b"Const") + delimited(5, value))


def one_block(entries):
    """A table whose only block holds these encoded entries."""

    def sealed(block):
        return block + b"\0" + struct.pack("<I", masked_crc(block + b"\0"))

    block = entries + struct.pack("<II", 0, 1)
    index = sstable_writer._block([(b"z", b"\0" + encode_varint(len(block)))])
    handles = bytes(2) + encode_varint(len(sealed(block))) + encode_varint(len(index))
    return sealed(block) + sealed(index) + handles.ljust(40, b"\0") + sstable_writer.MAGIC


def named(length):
    return b"\0" + encode_varint(length) + b"\0" + b"a" * length


def capped(*arguments):
    return cli(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)))


START = node("a", "NoOp")
TOO_MUCH = {
    limits.FUNCTIONS: ("graph.pb", lambda: START + delimited(2, b"\x0a\x00" * 1_000_000)),
    limits.FIELDS: ("graph.pb", lambda: START + integer(3, 0) * 1_000_000),
    limits.DEPTH: ("graph.pbtxt", lambda: b"node { " + b"x { " * 100_000),
    limits.SHARDS: ("model.index", lambda: sstable_writer.encode_table({b"": integer(1, -1)})),
    limits.VARIABLES: ("model.index", lambda: one_block(bytes(3) * 2_000_001)),
    limits.NAME: ("model.index", lambda: one_block(bytes(3) + named(20_000))),
    limits.NAMES: (
        "model.index",
        lambda: one_block(bytes(3) + named(16_000) + (encode_varint(16_000) + bytes(2)) * 1_000_000),
    ),
}
# Too slow to reach, so their tests lower them.
LOWERED = {limits.OPS, limits.EDITED_OPS, limits.UNPACKED, limits.MEMBERS}


@pytest.mark.thorough
@pytest.mark.parametrize("limit", TOO_MUCH, ids=str)
def test_past_a_limit_a_file_is_refused(tmp_path, limit):
    name, make = TOO_MUCH[limit]
    (tmp_path / name).write_bytes(make())
    done = capped("size", tmp_path / name)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert f"{tmp_path / name}: it has more than {limit.most:,} {limit.what}" in done.stderr
    assert f"| {limit.most:,} |" in (ROOT / "docs" / "limits.md").read_text()


def test_a_file_that_does_not_fit_in_memory_is_named(tmp_path):
    with open(tmp_path / "graph.pb", "wb") as file:
        file.write(START + b"\x7a" + encode_varint(3 << 30))
        file.truncate(file.tell() + (3 << 30))
    done = capped("size", tmp_path / "graph.pb")
    assert (done.returncode, "graph.pb: there is not enough memory" in done.stderr) == (2, True)


ITERATOR = node("start", "MakeIterator", ["data", "iterator"])
ODD = {
    "numbers that almost end a name": lambda: node("a" + "_1" * 100_000 + "x", "NoOp"),
    "counters that almost end a function's name": lambda: START + library("f" + "_123456" * 500 + "!"),
    "a type said a million times": lambda: constant(integer(1, 1) * 1_000_000),
    "a shape larger than any memory": lambda: constant(integer(1, 7) + delimited(2, delimited(2, integer(1, 1 << 62)))),
    "a function that calls itself twice": lambda: (
        node("data", "FlatMapDataset", ["a"], **CALLS_F)
        + ITERATOR
        + library(
            "f",
            *(node_def(name=name, op="FlatMapDataset", attr=CALLS_F) for name in "pq"),
            node_def(name="last", op="ZipDataset", input="pq"),
        )
    ),
    "an iterator on each link of a long pipeline": lambda: b"".join(
        node(f"d{link + 1}", "MapDataset", [f"d{link}"]) + node(f"m{link}", "MakeIterator", [f"d{link + 1}", "i"])
        for link in range(2000)
    ),
    "attributes of the wrong type": lambda: (
        ITERATOR
        + node(
            "data",
            "FlatMapDataset",
            Targuments={"i": 1},
            output_shapes={"list": {"i": [1]}},
            output_types={"list": {"i": [1]}},
            _graphaudit_site={"s": b"["},
        )
    ),
    "a string in many pieces": lambda: b'node { op: "A" name: ' + b'"abcdefgh" ' * 20_000 + b"}",
}


@pytest.mark.parametrize("kind", ODD)
def test_odd_graphs_are_read(tmp_path, kind):
    path = tmp_path / "graph.pb"
    path.write_bytes(ODD[kind]())
    for arguments in (("size", path), ("audit", path), ("diff", path, path)):
        done = capped(*arguments)
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("file", sorted((ROOT / "tests" / "formats" / "fuzzed").iterdir()), ids=lambda file: file.name)
def test_what_the_fuzzers_found_is_handled(tmp_path, file):
    target = file.name.partition("-")[0]
    exercise(target, file.read_bytes(), tmp_path)
    assert (tmp_path / "source" / NAMES[target]).read_bytes() == file.read_bytes()


def test_a_file_past_the_limit_on_ops_is_not_called_damaged(tmp_path, monkeypatch):
    assert set(TOO_MUCH) == {one for one in vars(limits).values() if isinstance(one, limits.Limit)} - LOWERED
    assert all(f"| {limit.most:,} |" in (ROOT / "docs" / "limits.md").read_text() for limit in LOWERED)
    monkeypatch.setattr(limits, "OPS", limits.OPS._replace(most=9))
    (tmp_path / "graph.pb").write_bytes(START * 10)
    (finding,) = graphaudit.audit(tmp_path).findings
    assert (finding.code, "damaged" in finding.message + finding.fix) == ("unread-file", False)


def test_rewrite_advises_pruning_a_graph_that_it_cannot_hold(tmp_path, monkeypatch):
    monkeypatch.setattr("graphaudit._formats.graph.editable.EDITED_OPS", limits.EDITED_OPS._replace(most=9))
    with pytest.raises(graphaudit.GraphAuditError, match=r"more than 9 ops to rewrite.*use --prune"):
        graphaudit.rewrite(ROOT / "sample_checkpoints" / "healthy", tmp_path / "copy", verify=False)
    assert not (tmp_path / "copy").exists()
