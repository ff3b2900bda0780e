import os

from graphaudit._analysis.diff import compare_saves
from graphaudit._api.loading import load
from graphaudit._api.options import PathLike
from graphaudit._model.errors import GraphAuditError
from graphaudit._model.reports import DiffResult


def diff(old: PathLike, new: PathLike) -> DiffResult:
    """Compares two saves, and says whether `new` only extends `old`, as after a leak."""
    before, after = load(os.fspath(old), checksums=True), load(os.fspath(new), checksums=True)
    if not (before.graph and after.graph) and not (before.checkpoint and after.checkpoint):
        raise GraphAuditError(
            f"{before.path} and {after.path} cannot be compared: one has only a graph and the other only weights. "
            "Give two graphs, or two checkpoints."
        )
    return compare_saves(
        (before.path, after.path),
        (before.graph, after.graph),
        (before.checkpoint, after.checkpoint),
        before.findings + after.findings,
    )
