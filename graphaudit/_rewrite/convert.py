"""Turns one saved graph into its small form, in memory."""

from collections.abc import Set
from typing import Any, NamedTuple

from graphaudit._analysis.graph import constants, ops
from graphaudit._formats.graph import editable
from graphaudit._formats.protobuf.schema import message_class
from graphaudit._formats.tensors.values import Value
from graphaudit._model.errors import DamagedFileError, FileError
from graphaudit._model.graph import Tensor
from graphaudit._model.rewriting import ConstantAction
from graphaudit._model.units import GRAPH_LIMIT, format_bytes
from graphaudit._rewrite.apply import Edit
from graphaudit._rewrite.plan import DROPPED, FED, LEFT, VARIABLE, Decision, Options, Planner
from graphaudit._rewrite.topology import Topology

_LATE_INITIALIZERS = {
    constants.DATASET: "; initialise its iterator after restoring",
    constants.LOOKUP_TABLE: "; initialise its table after restoring",
    constants.INITIAL_VALUE: "; run the op that assigns it after restoring",
}


class Converted(NamedTuple):
    graph: bytes
    variables: dict[str, Value]  # to be added to the checkpoint
    feeds: dict[str, Value]  # to be written to constants.npz
    copies: dict[Tensor, list[Value]]  # every constant that one stored value now stands for
    actions: list[ConstantAction]
    changed: list[str]
    unset: list[str]  # constants that no longer have a value
    needs_weights: bool = False  # the original graph has variables


def convert(
    message: Any, path: str, options: Options, saved_names: Set[str], roles: dict[tuple[str | None, str], str]
) -> Converted:
    """`path` is the file that holds the message's large values."""
    if message.DESCRIPTOR.name == "GraphDef":
        if any(node.op in ops.VARIABLES for node in message.node):
            raise FileError(
                path,
                "this graph has variables, so it is not frozen",
                "Give the .meta of a save, which comes with their values.",
            )
        message = message_class("MetaGraphDef")(graph_def=message)
    result = Converted(b"", {}, {}, {}, [], [], [])
    needs_weights = any(
        node.op in ops.VARIABLES for meta in editable.meta_graphs(message) for node in meta.graph_def.node
    )
    for meta in editable.meta_graphs(message):
        if meta.HasField("object_graph_def"):
            cause = "a TensorFlow 2 SavedModel, whose object graph would not know the new variables"
            raise FileError(path, cause, "Hold the arrays in a tf.Variable of the module, and export it again.")
        topology = Topology(meta)
        if len(topology.nodes) < len(meta.graph_def.node):
            raise DamagedFileError(path, "corrupt: two of its ops have the same name")
        _convert_graph(topology, path, options, saved_names, roles, result)
    remaining = editable.left_in_file(message)
    size = message.ByteSize() + sum(tensor.left_in_file.stored_bytes for tensor in remaining)
    if size >= GRAPH_LIMIT:
        advice = (
            "See the reasons with `graphaudit size`, and try --include-functions, "
            "--to placeholder or a smaller --min-size."
        )
        raise FileError(path, f"the graph would still take {format_bytes(size)}, too much to load", advice)
    for tensor in remaining:
        editable.fill(tensor, path)
    return result._replace(graph=message.SerializeToString(deterministic=True), needs_weights=needs_weights)


def _convert_graph(
    topology: Topology,
    path: str,
    options: Options,
    saved_names: Set[str],
    roles: dict[tuple[str | None, str], str],
    result: Converted,
) -> None:
    planner = Planner(topology, path, options, saved_names)
    decisions = list(planner.decide())
    if planner.has_foreign_saver and any(decision.fate != LEFT for decision in decisions):
        raise FileError(
            path,
            "its Saver is of a kind that cannot be extended",
            "Restore it in TensorFlow, and save it with a new tf.train.Saver().",
        )
    edit = Edit(topology, saved_names, to_placeholder=options.to_placeholder)
    edit.apply(decisions, planner.full_savers, path)
    result.variables.update({variable.name: variable.value for variable in edit.variables.values()})
    result.feeds.update(edit.feeds)
    result.changed.extend(edit.changed)
    first: dict[tuple[str, Tensor], str] = {}
    for decision in decisions:
        name, tensor = decision.node.name, decision.value.tensor
        role = roles.get((decision.function, name), constants.OPERAND)
        action, reason = _outcome(decision, edit, first.get((decision.fate, tensor)))
        first.setdefault((decision.fate, tensor), name)
        if decision.fate in (VARIABLE, FED):
            result.copies.setdefault(tensor, []).append(decision.value)
        if decision.fate in (DROPPED, FED):
            result.unset.append(name)
        if decision.fate == VARIABLE and action == "lifted" and not decision.function and not decision.initializing:
            reason += _LATE_INITIALIZERS.get(role, "")
        result.actions.append(ConstantAction(name, action, reason, *tensor[:3], role, decision.function))


def _outcome(decision: Decision, edit: Edit, twin: str | None) -> tuple[str, str]:
    tensor = decision.value.tensor
    if decision.fate in (LEFT, DROPPED):
        return decision.fate, decision.reason
    if twin is not None:
        return "merged", f"it has the same bytes as {twin}"
    if decision.fate == FED:
        return "lifted", f"it is fed as {edit.placeholders[tensor]}:0 when variables are initialised"
    return "lifted", f"it is now the variable {edit.variables[tensor].name}"
