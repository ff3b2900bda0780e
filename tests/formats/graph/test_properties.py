"""The reader against protobuf's own parser, on generated graphs."""

import random
from collections import Counter

import pytest
from google.protobuf import text_format
from google.protobuf.message import DecodeError
from hypothesis import given, settings
from hypothesis import strategies as st

import graphaudit
from graphaudit._formats.graph.editable import Editable, all_nodes, fill
from graphaudit._formats.graph.read import read_graph
from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.schema import MESSAGES, message_class, node_def, parse
from tests.support.environments import SAMPLES

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
names = st.text('ab/_1é模"\\\n', min_size=1, max_size=8)
# The sizes lie on both sides of each change in how a node is read.
contents = st.builds(
    lambda seed, size: random.Random(seed).randbytes(size),
    st.integers(0, 2),
    st.sampled_from([4, 16_300, 16_400, 70_000, 270_000]),
)
tensors = st.one_of(
    contents.map(lambda data: {"dtype": 4, "tensor_shape": {"dim": [{"size": len(data)}]}, "tensor_content": data}),
    st.lists(contents, min_size=1, max_size=2).map(
        lambda items: {"dtype": 7, "tensor_shape": {"dim": [{"size": len(items)}]}, "string_val": items}
    ),
    st.lists(st.floats(width=32), max_size=3).map(
        lambda items: {"dtype": 1, "tensor_shape": {"dim": [{"size": 3}]}, "float_val": items}
    ),
)
attributes = st.dictionaries(
    names, st.sampled_from([{"i": -1}, {"f": float("nan")}, {"s": b"\xff"}, {"list": {"i": [1, 2]}}, {}]), max_size=2
)
nodes = st.lists(
    st.one_of(
        st.fixed_dictionaries(
            {
                "name": names,
                "op": st.sampled_from(["Add", "Odd"]),
                "input": st.lists(names, max_size=3),
                "attr": attributes,
            }
        ),
        st.builds(
            lambda name, tensor: {"name": name, "op": "Const", "attr": {"value": {"tensor": tensor}}}, names, tensors
        ),
    ),
    min_size=1,
    max_size=6,
    unique_by=lambda node: node["name"],
).map(lambda listed: [node_def(**fields) for fields in listed])
graphs = st.builds(
    lambda top, inner: message_class("GraphDef")(
        node=top, library={"function": [{"signature": {"name": "f"}, "node_def": inner}]}
    ),
    nodes,
    nodes,
)


def reencoded(message, data, chance):
    """The same message with its fields in another order, some lengths padded, and an unknown field."""
    kinds, fields, position = {field.number: field.type for field in MESSAGES[message]}, [], 0
    while position < len(data):
        field = wire.decode_field(data, position)
        encoded, position = data[field.start : field.end], field.end
        if kinds.get(field.number) in MESSAGES:
            body = reencoded(kinds[field.number], data[field.body : field.end], chance)
            length = wire.encode_varint(len(body))
            padded = length[:-1] + bytes([length[-1] | 128, 0]) if chance.random() < 0.2 else length
            encoded = wire.tag(field.number, wire.DELIMITED) + padded + body
        fields.append((field.number, encoded))
    if message in ("GraphDef", "NodeDef"):
        fields.append((99, wire.integer(99, 1)))
    order = {number: chance.random() for number, _ in fields}
    return b"".join(encoded for _, encoded in sorted(fields, key=lambda field: order[field[0]]))


def summary(body):
    return [(node.name, node.op, tuple(node.input), sorted(node.attr)) for node in body]


@seeded
@given(graphs, st.randoms(use_true_random=False), st.booleans())
def test_the_reader_agrees_with_protobuf(tmp_path_factory, graph, chance, as_text):
    folder = tmp_path_factory.mktemp("graph")
    plain, other = folder / "plain", folder / "other"
    plain.write_bytes(graph.SerializeToString())
    data = reencoded("GraphDef", graph.SerializeToString(), chance)
    assert summary(parse("GraphDef", data).node) == summary(graph.node)
    other.write_bytes(
        text_format.MessageToString(graph, as_one_line=chance.random() < 0.5).encode() if as_text else data
    )
    read = read_graph(str(other))
    for ours, theirs in ((read.nodes, graph.node), (read.functions["f"].nodes, graph.library.function[0].node_def)):
        assert [(*node[:3], list(node.attrs)) for node in map(ours.node, range(len(ours)))] == summary(theirs)
        for index, tensor in ours.constants.items():
            proto = theirs[index].attr["value"].tensor
            assert tensor.logical_bytes == (len(proto.tensor_content) or sum(map(len, proto.string_val)) or 12)
    whole = Editable(str(other)).message()
    for ours, theirs in zip(all_nodes(whole), all_nodes(graph), strict=True):
        if ours.op == "Const":
            fill(ours.attr["value"].tensor, str(other))
            assert str(ours.attr["value"].tensor.float_val) == str(theirs.attr["value"].tensor.float_val)
            for field in ("tensor_content", "string_val", "tensor_shape", "dtype"):
                assert getattr(ours.attr["value"].tensor, field) == getattr(theirs.attr["value"].tensor, field)
    result = graphaudit.size(other)
    assert result.ops == Counter(node.op for node in graph.node)
    assert sum(result.sections.values()) == other.stat().st_size
    assert graphaudit.diff(other, other).relation == "identical"
    assert as_text or graphaudit.diff(plain, other).relation == "identical"


@settings(seeded, max_examples=300)
@given(st.integers(0, 1 << 30), st.integers(0, 255))
def test_damage_that_protobuf_finds_is_found(tmp_path_factory, place, byte):
    data = bytearray((SAMPLES / "healthy" / "model.ckpt-100.meta").read_bytes())
    data[random.Random(place).randrange(len(data))] = byte
    path = tmp_path_factory.getbasetemp() / "damaged.meta"
    path.write_bytes(data)
    try:
        expected = parse("MetaGraphDef", bytes(data)).graph_def.node
    except DecodeError:
        with pytest.raises(graphaudit.GraphAuditError):
            read_graph(str(path))
    else:
        assert list(read_graph(str(path)).nodes.names) == [node.name for node in expected]


@pytest.mark.parametrize("seed", range(4))
def test_many_nodes_are_framed_right_even_if_they_hold_what_looks_like_nodes(tmp_path, seed):
    chance, framed = random.Random(seed), []
    decoy = wire.delimited(1, node_def(name="decoy", op="NoOp").SerializeToString())
    for number in range(20_000):
        copies = chance.choices([0, 1, 9, 2000], [3000, 1000 * seed, 1000, seed])[0]
        node = node_def(name=f"s{number // 500}/n{number}", op="Odd", attr={"inner": {"s": decoy * copies}})
        framed.append(wire.delimited(1, node.SerializeToString()))
    (tmp_path / "graph.pb").write_bytes(b"".join(framed))
    assert list(read_graph(str(tmp_path / "graph.pb")).nodes.sizes) == list(map(len, framed))
    scopes = {group.name: group.bytes for group in graphaudit.size(tmp_path, top=0).groups["scope"]}
    assert scopes == {f"s{scope}": sum(map(len, framed[500 * scope :][:500])) for scope in range(40)}


def test_a_very_large_graph_still_says_what_its_constants_feed(tmp_path):
    scalar = {"value": {"tensor": {"dtype": 1, "float_val": [2]}}}
    table = {
        "value": {"tensor": {"dtype": 4, "tensor_shape": {"dim": [{"size": 9999}]}, "tensor_content": bytes(9999)}}
    }
    graph = message_class("GraphDef")(
        node=[
            node_def(name="two", op="Const", attr=scalar),
            node_def(name="table", op="Const", attr=table),
            node_def(name="product", op="Mul", input=["table", "two"]),
        ]
    )
    for number in range(100_000):
        graph.node.add(name=f"idle_{number}", op="NoOp")
    graph.node.add(name="data", op="TensorSliceDataset", input=["table"])
    (tmp_path / "graph.pb").write_bytes(graph.SerializeToString())
    assert [one.feeds for one in graphaudit.size(tmp_path).constants] == ["TensorSliceDataset", "Mul"]


def test_a_deep_chain_and_a_cycle_are_ordinary(tmp_path):
    graph = message_class("GraphDef")()
    for number in range(100_000):
        graph.node.add(name=f"link_{number}", op="Identity", input=[f"link_{(number - 1) % 100_000}"])
    graph.node.add(name="start", op="MakeIterator", input=["link_5", "link_6"])
    (tmp_path / "graph.pb").write_bytes(graph.SerializeToString())
    assert graphaudit.size(tmp_path, retained=True).retained["node"][0].nodes == 100_001
    assert graphaudit.audit(tmp_path).findings == ()
