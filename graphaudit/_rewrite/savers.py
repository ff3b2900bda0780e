"""Finds the Savers in a graph, whether or not its collections list them."""

from typing import NamedTuple

from graphaudit._analysis.graph import ops
from graphaudit._analysis.graph.names import leaf
from graphaudit._formats.tensors.describe import describe
from graphaudit._model.graph import producer
from graphaudit._model.strings import unnumbered
from graphaudit._rewrite.topology import Topology


class Saver(NamedTuple):
    restore_op: str
    filename: str  # the tensor that the path is fed to
    save_op: str | None  # one that can take more tensors
    variables: frozenset[str]
    nodes: frozenset[str]  # all that restoring and saving need


def _can_take_more(topology: Topology, save_op: str) -> bool:
    """Its second and third inputs must be constants that list a name and a slice for each tensor."""
    inputs = topology.data_sources(save_op)
    lists = [topology.nodes[name] for name in inputs[1:3] if topology.ops.get(name) == "Const"]
    values = [describe(node.attr["value"].tensor)[:2] for node in lists if "value" in node.attr]
    return topology.ops[save_op] != "Save" and values == [("string", (len(inputs) - 3,))] * 2


def find_savers(topology: Topology) -> dict[str, Saver]:
    """By the name of their restore op."""
    definitions = [topology.meta.saver_def, *topology.collection("savers", "SaverDef")]
    restore_ops = [
        definition.restore_op_name for definition in definitions if definition.restore_op_name in topology.nodes
    ]
    restore_ops += [
        name for name, op in topology.ops.items() if op == "NoOp" and unnumbered(leaf(name)) == "restore_all"
    ]
    saves_by_source: dict[str, list[str]] = {}
    for name, op in topology.ops.items():
        if op in ops.SAVES:
            for source in topology.ancestors(topology.sources[name][:1]):
                saves_by_source.setdefault(source, []).append(name)
    savers = {}
    for restore_op in dict.fromkeys(restore_ops):
        needed = topology.ancestors([restore_op])
        reads = sorted(name for name in needed if topology.ops[name] == "RestoreV2" and topology.sources[name])
        if reads and topology.ops[restore_op] == "NoOp":
            filename = topology.nodes[reads[0]].input[0]
            saves = saves_by_source.get(producer(filename), [])
            save_op = next((name for name in saves if _can_take_more(topology, name)), None)
            variables = frozenset(name for name in needed if topology.ops[name] in ops.VARIABLES)
            savers[restore_op] = Saver(
                restore_op, filename, save_op, variables, frozenset(needed | topology.ancestors(saves))
            )
    return savers
