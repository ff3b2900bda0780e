"""Findings about the files of a save that are damaged, missing or only copies."""

from collections.abc import Sequence

from graphaudit._model.checkpoint import Save
from graphaudit._model.errors import FileError
from graphaudit._model.result import Finding, Severity, rank
from graphaudit._model.units import format_bytes, plural

_LISTED = 10


def damaged(error: FileError, severity: Severity = "warning") -> Finding:
    return Finding(
        "damaged-file",
        severity,
        f"{error.path}: {error.cause}.",
        error.advice,
        {"path": error.path, "reason": error.cause},
    )


def _subject(saves: Sequence[Save], predicate: str) -> str:
    return (
        f"{saves[0].name} has {predicate}"
        if len(saves) == 1
        else f"{saves[-1].name} and {len(saves) - 1:,} more have {predicate}"
    )


def _evidence(saves: Sequence[Save]) -> dict[str, object]:
    return {"path": saves[-1].prefix, "count": len(saves), "saves": [save.prefix for save in saves[-_LISTED:]]}


def missing_meta(saves: Sequence[Save], *, is_newest: bool, is_growing: bool) -> Finding:
    """`saves` have weights and no graph. TensorFlow writes the .meta last, so a failed save looks like this."""
    message = _subject(saves, "weights but no .meta.")
    restore = "The weights are usable: build the model in code, then\n  tf.train.Saver().restore(sess, prefix)"
    severity: Severity = "info"
    if saves[-1].unfinished:
        message += " It is being written now, or the job was stopped while writing it."
    elif is_newest and (is_growing or (len(saves) == 1 and saves[0].index_file)):
        severity = "warning"
        message += " A save leaves this behind when the graph has passed 2 GiB, or the job dies while saving."
        restore += "\nIf you pass write_meta_graph=False, or left the file out on purpose, nothing is wrong."
    else:
        message += " That is normal with write_meta_graph=False; there is no graph to check."
    return Finding("missing-meta", severity, message, restore, _evidence(saves))


def passed_over(newest: Save, used: Save) -> Finding:
    message = f"the latest save, {newest.name}, has no .meta, so this report uses {used.name} for its folder."
    fix = "Give the latest save's prefix to see its weights, and audit the folder to see why it has no graph."
    return Finding("missing-meta", "info", message, fix, _evidence([newest]))


def missing_weights(saves: Sequence[Save]) -> Finding:
    message = _subject(saves, "an .index or .data file missing.")
    return Finding(
        "missing-weights", "info", message, "The graph can be audited without them, but not restored.", _evidence(saves)
    )


def graph_copies(copies: dict[str, int]) -> Finding:
    """`copies` are the bytes of graph in each side file."""
    total = sum(copies.values())
    return Finding(
        "graph-copies",
        "info",
        f"copies of the graph take another {format_bytes(total)} in {plural(len(copies), 'file')} beside the saves.",
        "They shrink with the graph. Restoring needs neither graph.pbtxt nor events files.",
        {
            "path": next(iter(copies)),
            "bytes": total,
            "files": [{"path": path, "bytes": size} for path, size in copies.items()][:_LISTED],
        },
    )


def all_damaged(findings: Sequence[Finding]) -> Finding:
    """One finding for a folder in which nothing can be read."""
    first = max(findings, key=lambda finding: rank(finding.severity))
    message = f"{first.message} Nor can {plural(len(findings) - 1, 'other file')} here be read."
    evidence = {
        **first.evidence,
        "others": [finding.evidence for finding in findings if finding is not first][:_LISTED],
    }
    return Finding(first.code, first.severity, message, first.fix, evidence)
