"""Writes graphs that TensorFlow can load, of any size. Usage: python -m benchmarks.workloads NAME PATH NUMBER..."""

import random
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from graphaudit._formats import wire
from graphaudit._formats.schema import message_class, parse

SAMPLE = Path(__file__).parents[1] / "sample_checkpoints" / "healthy" / "model.ckpt-100"
FLOAT = 1


def node(name: str, op: str, inputs: Iterable[str] = (), **attrs: Any) -> bytes:
    return wire.delimited(1, message_class("NodeDef")(name=name, op=op, input=inputs, attr=attrs).SerializeToString())


def constant(name: str, content: bytes) -> bytes:
    tensor = {"dtype": FLOAT, "tensor_shape": {"dim": [{"size": len(content) // 4}]}, "tensor_content": content}
    return node(name, "Const", dtype={"type": FLOAT}, value={"tensor": tensor})


def write_save(path: Path, nodes: Iterable[bytes]) -> None:
    """The healthy sample, with these nodes after its own."""
    meta = parse("MetaGraphDef", Path(f"{SAMPLE}.meta").read_bytes())
    parts = [meta.graph_def.SerializeToString(), *nodes]
    meta.ClearField("graph_def")
    with path.open("wb") as file:
        file.write(meta.SerializeToString() + wire.tag(2, wire.DELIMITED) + wire.encode_varint(sum(map(len, parts))))
        file.writelines(parts)
    for suffix in (".index", ".data-00000-of-00001"):
        shutil.copy(f"{SAMPLE}{suffix}", path.with_suffix(suffix))


def repeated_constants(path: Path, copies: int, size: int) -> None:
    """Two arrays, embedded in turn."""
    contents = [random.Random(seed).randbytes(size) for seed in range(2)]
    nodes = []
    for copy in range(copies):
        nodes.append(constant(f"embedding_{copy}/Const", contents[copy % 2]))
        nodes.append(node(f"embedding_{copy}/Neg", "Neg", [f"embedding_{copy}/Const"], T={"type": FLOAT}))
    write_save(path, nodes)


def small_nodes(path: Path, count: int) -> None:
    """A chain in which every fourth node is a scalar, with the attributes that real nodes carry."""
    shapes = {"list": {"shape": [{"dim": [{"size": -1}, {"size": 128}]}]}}
    common = {"_output_shapes": shapes, "_class": {"list": {"s": [b"loc:@dense/kernel"]}}}
    nodes, last = [], "dense/kernel/read"
    for block in range(count // 4):
        scope = f"tower_{block // 250}/encoder/layer_{block % 250}/attention"
        scalar = {"tensor": {"dtype": FLOAT, "tensor_shape": {}, "float_val": [block % 100]}}
        nodes.append(node(f"{scope}/mul/y", "Const", dtype={"type": FLOAT}, value=scalar, **common))
        for name, op, inputs in (
            ("mul", "Mul", [last, f"{scope}/mul/y"]),
            ("add", "Add", [f"{scope}/mul", last]),
            ("Tanh", "Tanh", [f"{scope}/add"]),
        ):
            nodes.append(node(f"{scope}/{name}", op, inputs, T={"type": FLOAT}, **common))
        last = f"{scope}/Tanh"
    write_save(path, nodes)


def tree(path: Path, folders: int) -> None:
    """Model folders that each hold a leak."""
    for number in range(folders):
        shutil.copytree(SAMPLE.parents[1] / "nfm_leak", path / f"team_{number % 10}" / f"run_{number}")


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]), *map(int, sys.argv[3:]))
