"""Lets the Savers of a graph that is older than the V2 format restore from it."""

from typing import Any

from graphaudit._model.dtypes import BY_NAME
from graphaudit._model.graph import producer


def upgrade_restores(graph_def: Any) -> None:
    """RestoreV2 reads both formats. It takes lists of names and of slices, where the old ops take one of each."""
    old_ops = [node for node in graph_def.node if node.op in ("Restore", "RestoreSlice") and len(node.input) > 1]
    nodes = {node.name: node for node in graph_def.node} if old_ops else {}
    for node in old_ops:
        data = [name for name in node.input if not name.startswith("^")]
        given = [nodes.get(producer(name)) for name in data[1:]]
        if any(one is None or one.op != "Const" for one in given):
            continue
        texts = [b"".join(one.attr["value"].tensor.string_val) for one in given if one is not None]
        lists = [
            _add_list(graph_def, f"{node.name}/v2_{role}", text, node.device)
            for role, text in zip(("names", "slices"), [*texts, b""], strict=False)
        ]
        node.op, node.input[1 : len(data)] = "RestoreV2", lists
        node.attr["dtypes"].list.type.append(node.attr["dt"].type)
        for name in ("dt", "preferred_shard"):
            node.attr.pop(name, None)


def _add_list(graph_def: Any, name: str, text: bytes, device: str) -> str:
    node, string = graph_def.node.add(name=name, op="Const", device=device), BY_NAME["string"].number
    node.attr["dtype"].type = string
    tensor = node.attr["value"].tensor
    tensor.dtype = string
    tensor.tensor_shape.dim.add(size=1)
    tensor.string_val.append(text)
    return name
