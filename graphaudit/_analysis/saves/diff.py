"""Whether one save only extends another, and with what."""

from collections import Counter
from dataclasses import replace

from graphaudit._analysis.causes.tally import CauseTally
from graphaudit._analysis.graph import ops
from graphaudit._analysis.graph.compare import NodeChanges, compare_functions, compare_variables
from graphaudit._analysis.graph.continuation import is_repetition
from graphaudit._analysis.graph.totals import ScopeTally
from graphaudit._analysis.saves.series import growth_finding
from graphaudit._model.checkpoint import Checkpoint
from graphaudit._model.graph import Graph
from graphaudit._model.reports import Changes, DiffResult
from graphaudit._model.result import Finding, worst_first
from graphaudit._model.units import format_bytes, plural

_LISTED = 20


def compare_saves(
    paths: tuple[str, str],
    graphs: tuple[Graph | None, Graph | None],
    checkpoints: tuple[Checkpoint | None, Checkpoint | None],
    changes: NodeChanges | None,
    findings: list[Finding],
) -> DiffResult:
    variables = compare_variables(checkpoints[0], checkpoints[1]) if checkpoints[0] and checkpoints[1] else None
    unknown = DiffResult(
        worst_first(findings), *paths, None, None, None, None, None, None, {}, (), (), Changes(), Changes(), variables
    )
    old, new = graphs
    if old is None or new is None or changes is None:
        return unknown
    functions = compare_functions(old, new)
    relation = _relation(old, new, changes, functions)
    tally = CauseTally()
    if relation == "extends":
        tally.add_nodes(new, changes.added, old.functions.keys())
        findings = [*findings, _growth(old, new, changes, tally)]
    op_counts = Counter(new.nodes.ops)
    op_counts.subtract(Counter(old.nodes.ops))
    return replace(
        unknown,
        findings=worst_first(findings),
        relation=relation,
        nodes_added=len(changes.added),
        nodes_removed=len(changes.removed),
        nodes_changed=len(changes.changed),
        file_bytes_delta=new.file_bytes - old.file_bytes,
        constant_bytes_delta=new.constant_bytes() - old.constant_bytes(),
        ops={op: count for op, count in sorted(op_counts.items(), key=lambda item: (-abs(item[1]), item[0])) if count},
        scopes=tuple(group for group in _scopes(old, new, changes).groups() if group.nodes or group.bytes)[:_LISTED],
        causes=tally.causes(),
        examples=Changes(
            tuple(new.nodes.names[index] for index in changes.added[:_LISTED]),
            tuple(old.nodes.names[index] for index in changes.removed[:_LISTED]),
            tuple(new.nodes.names[index] for _, index in changes.changed[:_LISTED]),
        ),
        functions=functions,
    )


def _scopes(old: Graph, new: Graph, changes: NodeChanges) -> ScopeTally:
    scopes = ScopeTally()
    scopes.add(new.nodes, changes.added + [index for _, index in changes.changed])
    scopes.add(old.nodes, changes.removed + [index for index, _ in changes.changed], sign=-1)
    return scopes


def _relation(old: Graph, new: Graph, changes: NodeChanges, functions: Changes) -> str:
    if not any(changes):
        return "identical" if functions == Changes() else "modified"
    # After a restart, constants such as a random initial value differ in a model that is still the same.
    restructured = [
        (left, right)
        for left, right in changes.changed
        if left not in old.nodes.constants or right not in new.nodes.constants
    ]
    if any(
        old.nodes.ops[left] in ops.VARIABLES or old.nodes.ops[left] != new.nodes.ops[right]
        for left, right in restructured
    ):
        return "different"
    if not changes.added and not changes.removed:
        return "modified"
    shorter, longer = sorted((old.nodes.names, new.nodes.names), key=len)
    if (changes.added and changes.removed) or (restructured and longer[: len(shorter)] != shorter):
        return "different"
    return "extends" if changes.added else "shrinks"


def _growth(old: Graph, new: Graph, changes: NodeChanges, tally: CauseTally) -> Finding:
    size = format_bytes(sum(cause.bytes for cause in tally.causes()))
    message = f"the new graph is the old one plus {plural(len(changes.added), 'op')} ({size})"
    is_leak = is_repetition(new.nodes, changes.added)
    message += (
        " that repeat earlier ones: a leak."
        if is_leak
        else ". They repeat nothing, so they may simply have been built late."
    )
    return growth_finding(
        "warning" if is_leak else "info", message, tally.causes(), {"path": new.path, "old": old.path}
    )
