"""Changes a graph so that it still parses, but no longer makes sense."""

import random
from typing import Any

from google.protobuf.message import DecodeError

from graphaudit._formats.protobuf.schema import message_class, parse

_OPS = [
    "Const",
    "Identity",
    "NoOp",
    "Assign",
    "VariableV2",
    "VarHandleOp",
    "SaveV2",
    "Save",
    "RestoreV2",
    "Enter",
    "Exit",
    "Merge",
    "Switch",
    "NextIteration",
    "MakeIterator",
    "OneShotIterator",
    "RepeatDataset",
    "ZipDataset",
    "FlatMapDataset",
    "CacheDataset",
    "ShuffleDataset",
    "RangeDataset",
    "ConcatenateDataset",
    "DirectedInterleaveDataset",
    "TensorDataset",
    "MapDataset",
    "BatchDataset",
    "PyFunc",
    "SplitV",
    "f",
]
_KEYS = ("value", "shape", "f", "Targuments", "output_shapes", "output_types", "dataset_factory", "_output_shapes")
_NUMBERS = (0, 1, -1, 2, 7, 600, 1 << 31, (1 << 63) - 1)


def _value(chance: random.Random) -> Any:
    number = chance.choice(_NUMBERS)
    shape = {"dim": [{"size": chance.choice(_NUMBERS)} for _ in range(chance.randrange(3))]}
    contents = (
        {"tensor_content": b"\xff" * 128}, {"string_val": [b"a" * 70]}, {"int64_val": [number]}, {},
        {"int_val": [-1] * 600}, {"float_val": [0.5] * 600}, {"bool_val": [True] * 600},
    )  # fmt: skip
    tensor = {"dtype": chance.randrange(36), "tensor_shape": shape, **chance.choice(contents)}
    scalars = {"i": number, "s": b"[", "type": 1, "shape": shape, "tensor": tensor, "func": {"name": "f"}}
    kind = chance.choice(list(scalars))
    return message_class("AttrValue")(
        **chance.choice([{kind: scalars[kind]}, {"list": {kind: [scalars[kind]]}}, {"tensor": tensor}])
    )


def mutate_graph(data: bytes, seed: int) -> bytes | None:
    try:
        meta = parse("MetaGraphDef", data)
    except DecodeError:
        return None
    chance, graph = random.Random(seed), meta.graph_def
    for _ in range(chance.randint(1, 4)):
        nodes = chance.choice([graph.node] * 3 + [function.node_def for function in graph.library.function])
        node, other = (chance.choice(nodes) if nodes else nodes.add() for _ in range(2))
        key = chance.choice([*node.attr, chance.choice(_KEYS)])
        change = chance.randrange(7)
        if change == 0:
            node.op = chance.choice(_OPS)
        elif change == 1:
            node.input.insert(chance.randint(0, len(node.input)), chance.choice(["", "", "^"]) + other.name)
        elif change == 2:
            del node.input[chance.randint(0, len(node.input)) :]
        elif change == 3:
            node.attr[key].CopyFrom(_value(chance))
        elif change == 4 and key in node.attr:
            del node.attr[key]
        elif change == 5:
            nodes.append(node)
            nodes[-1].name += chance.choice(["", "_1"])
        else:
            nodes.remove(node)
    return bytes(meta.SerializeToString())
