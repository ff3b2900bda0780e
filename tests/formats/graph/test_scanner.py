"""The scanner against the Python that does the same."""

import random
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.scanner import both_ways, events_in, nodes_in
from graphaudit._formats.files.hashing import masked_crc
from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.schema import node_def, parse
from graphaudit._native import loader
from tests.support.environments import SAMPLES
from tests.support.helpers import cli

pytestmark = pytest.mark.skipif(not loader.scanner, reason="the scanner is not built, or is switched off")
seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)
names = st.lists(st.sampled_from(["a", "b", "/", "_", "_1", "_02", "é", "^", ":1", "_" + "9" * 21]), max_size=4).map(
    "".join
)
nodes = st.builds(
    node_def,
    name=names,
    op=st.sampled_from(["Add", "Const", "NextIteration", ""]),
    input=st.lists(names, max_size=3),
    attr=st.dictionaries(st.sampled_from(["", "T", "N", "value"]), st.sampled_from([{"i": 1}, {"s": b"\xff"}, {}])),
)
# An unknown field, a group, the field in which the reader wraps such nodes, a second name, and a value before its key.
oddities = st.sampled_from(
    [b"", b"", b"", b"\xf8\x07\x01", b"\x4b\x4c", b"\x7a\x01x", b"\x0a\x01z", b"\x2a\x05\x12\x00\x0a\x01k"]
)


@seeded
@given(st.lists(st.tuples(nodes, oddities), max_size=12))
def test_nodes_and_all_that_is_computed_from_them(listed):
    data = b"".join(wire.delimited(1, node.SerializeToString() + odd) for node, odd in listed)
    assert [row[0][0] for row in both_ways(nodes_in, data)[0]] == [node.name for node in parse("GraphDef", data).node]


def test_a_real_graph_with_damage_anywhere():
    whole = parse(
        "MetaGraphDef", (SAMPLES / "healthy" / "model.ckpt-100.meta").read_bytes()
    ).graph_def.SerializeToString()
    chance, outcomes = random.Random(0), set()
    for _ in range(300):
        data = bytearray(whole)
        data[chance.randrange(len(data))] = chance.randrange(256)
        outcomes.add(both_ways(nodes_in, bytes(data)) is None)
    assert outcomes == {False, True}


@seeded
@given(
    st.lists(st.tuples(st.sampled_from([3, 4, 5, 5, 9]), st.sampled_from([0, 9, 70_000])), max_size=9),
    st.integers(0, 400),
)
def test_event_records(contents, flipped):
    def record(number, size):
        event = wire.tag(1, wire.FIXED64) + bytes(8) + wire.integer(2, 300) + wire.delimited(number, bytes(size))
        length = struct.pack("<Q", len(event))
        return length + struct.pack("<I", masked_crc(length)) + event + struct.pack("<I", masked_crc(event))

    data = bytearray(b"".join(record(*content) for content in contents))
    assert len(both_ways(events_in, bytes(data)).graphs) == sum(number in (4, 9) for number, _ in contents)
    data[flipped : flipped + 1] = b"\xff"
    both_ways(events_in, bytes(data))


def test_the_version_names_the_reader(monkeypatch):
    assert "C scanner" in cli("--version").stderr
    monkeypatch.setenv("GRAPHAUDIT_NO_SCANNER", "1")
    assert "reader: Python" in cli("--version").stderr


def test_a_node_with_two_op_types_does_not_lend_one_to_a_node_without():
    twice = wire.delimited(1, b"a") + wire.delimited(2, b"First") + wire.delimited(2, b"Second")
    rows, *_ = both_ways(nodes_in, wire.delimited(1, twice) + wire.delimited(1, wire.delimited(1, b"b")))
    assert [node.op for node, *_ in rows] == ["Second", ""]
