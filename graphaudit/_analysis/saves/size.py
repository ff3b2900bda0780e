"""Where the bytes of a save go."""

from collections.abc import Sequence

from graphaudit._analysis.graph import constants
from graphaudit._analysis.graph.retained import retained
from graphaudit._analysis.graph.totals import Grouper
from graphaudit._analysis.saves import graph_checks
from graphaudit._model.checkpoint import Checkpoint
from graphaudit._model.graph import Graph
from graphaudit._model.reports import SizeResult, VariableInfo
from graphaudit._model.result import Finding, worst_first
from graphaudit._model.units import GRAPH_LIMIT

# Past this, retained bytes take longer than all the rest.
_QUICK_NODES = 20_000


def variable_bytes(checkpoint: Checkpoint | None) -> int | None:
    return checkpoint and sum(variable.bytes or 0 for variable in checkpoint.variables)


def measure(
    path: str, graph: Graph | None, checkpoint: Checkpoint | None, findings: list[Finding],
    *, by: Sequence[str], depth: int, top: int | None, always_retained: bool,
) -> SizeResult:  # fmt: skip
    variables = sorted(checkpoint.variables if checkpoint else (), key=lambda variable: -(variable.bytes or 0))
    if graph and graph.meta_graphs > 1:
        message = (
            f"this SavedModel holds {graph.meta_graphs} graphs. "
            "The report describes the first; the others are one section."
        )
        findings = [
            *findings,
            Finding("several-graphs", "info", message, "Export only the graph that you serve.", {"path": path}),
        ]
    grouper = Grouper(graph, depth) if graph else None
    return SizeResult(
        findings=worst_first(findings + (graph_checks.size_findings(graph) if graph else [])),
        path=path,
        file_format=graph and graph.kind + " (text)" * graph.is_text,
        tensorflow_version=graph and graph.tensorflow_version,
        file_bytes=graph and graph.file_bytes,
        limit_share=graph and graph.binary_bytes / GRAPH_LIMIT,
        sections=graph.sections if graph else {},
        nodes=graph and len(graph.nodes),
        function_nodes=graph and graph.function_nodes(),
        ops=grouper.op_counts() if grouper else {},
        groups={grouping: grouper.groups(grouping, top) for grouping in by} if grouper else {},
        retained=retained(graph.nodes, depth, top)
        if graph and (always_retained or len(graph.nodes) <= _QUICK_NODES)
        else None,
        constant_bytes=graph and graph.constant_bytes(),
        constants=tuple(constants.largest(graph, top)) if graph else (),
        variable_bytes=variable_bytes(checkpoint),
        variables=tuple(VariableInfo(*variable[:4]) for variable in variables),
    )
