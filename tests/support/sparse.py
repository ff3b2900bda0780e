"""Adds constants of any size to a real .meta without building them in memory."""

import os

from graphaudit._formats.protobuf import wire
from graphaudit._formats.protobuf.schema import message_class, node_def
from tests.support.environments import SAMPLES


def write_sparse_meta(path, copies, size):
    """The healthy sample's graph, and then `copies` constants of `size` zero bytes."""
    with open(path, "wb") as file:
        file.write((SAMPLES / "healthy" / "model.ckpt-100.meta").read_bytes())
        for copy in range(copies):
            node = node_def(name=f"table_{copy}", op="Const", attr={"dtype": {"type": 4}})
            tensor = message_class("TensorProto")(dtype=4, tensor_shape={"dim": [{"size": size}]})
            head = b""
            # From the inside out: content, tensor, value, attribute, node, graph.
            for before, number in (
                (tensor.SerializeToString(), 4), (b"", 8), (wire.delimited(1, b"value"), 2),
                (node.SerializeToString(), 5), (b"", 1), (b"", 2),
            ):  # fmt: skip
                head = before + wire.tag(number, wire.DELIMITED) + wire.encode_varint(len(head) + size) + head
            file.write(head)
            file.truncate(file.tell() + size)
            file.seek(0, os.SEEK_END)
