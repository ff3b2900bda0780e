import os
from dataclasses import replace

from graphaudit._analysis.graph.compare import compare_nodes
from graphaudit._analysis.saves.diff import GraphPair, compare_weights, with_graphs
from graphaudit._api.advice import with_rewrite_advice
from graphaudit._api.loading import load
from graphaudit._api.options import PathLike
from graphaudit._model.errors import GraphAuditError
from graphaudit._model.picture import Picture
from graphaudit._model.reports import DiffResult


def diff(old: PathLike, new: PathLike) -> DiffResult:
    """Compares two saves, and says whether `new` only extends `old`, as after a leak."""
    return diff_with_picture(old, new, draw=False)[0]


def diff_with_picture(old: PathLike, new: PathLike, *, draw: bool) -> tuple[DiffResult, Picture | None]:
    before, after = load(os.fspath(old), checksums=True), load(os.fspath(new), checksums=True)
    if not (before.graph and after.graph) and not (before.checkpoint and after.checkpoint):
        raise GraphAuditError(
            f"{before.path} and {after.path} cannot be compared: one has only a graph and the other only weights. "
            "Give two graphs, or two checkpoints."
        )
    checkpoints = (before.checkpoint, after.checkpoint)
    result = compare_weights(before.path, after.path, checkpoints, before.findings + after.findings)
    if before.graph is None or after.graph is None:
        return result, None
    pair = GraphPair(before.graph, after.graph, compare_nodes(before.graph, after.graph))
    result = with_graphs(result, pair)
    result = replace(result, findings=with_rewrite_advice(result.findings, lambda _: os.path.isdir(new)))
    if not draw:
        return result, None
    from graphaudit._analysis.graph.scope_picture import draw_graph

    return result, draw_graph(pair.new, pair.old, pair.changes)
