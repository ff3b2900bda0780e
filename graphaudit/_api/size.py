import os

from graphaudit._analysis.groups import GROUPINGS
from graphaudit._analysis.size import measure
from graphaudit._api.loading import load
from graphaudit._api.options import PathLike
from graphaudit._model.errors import GraphAuditError
from graphaudit._model.reports import SizeResult


def size(path: PathLike, *, by: str | None = None, depth: int = 1, top: int = 20) -> SizeResult:
    """Says where the bytes of one save go.

    `path` is a folder, a checkpoint prefix or any file of a save. `by` is "scope", "op" or
    "device"; by default the result has the first two. Scopes are cut `depth` levels deep. Lists of
    groups and constants keep their `top` largest entries, or all of them for 0.
    """
    if by not in (None, *GROUPINGS):
        raise GraphAuditError(f"Cannot group by {by!r}. Choose from {', '.join(GROUPINGS)}.")
    if depth < 1 or top < 0:
        raise GraphAuditError("depth must be 1 or more, and top 0 or more.")
    loaded = load(os.fspath(path))
    groupings = (by,) if by else ("scope", "op")
    return measure(
        loaded.path, loaded.graph, loaded.checkpoint, loaded.findings, by=groupings, depth=depth, top=top or None
    )
