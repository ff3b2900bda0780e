"""Adds to a fix what to run next: to find the line, and to shrink the saves, if that would run as printed."""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

from graphaudit._analysis.graph import ops
from graphaudit._formats.files import storage
from graphaudit._formats.meaning import one_meaning
from graphaudit._model.errors import FileError
from graphaudit._model.result import Finding
from graphaudit._model.units import LARGE_CONSTANT

_MANY_OPS, _MANY_SAVERS = 20, 4


def with_next_steps(findings: Iterable[Finding], is_whole_folder: Callable[[str], bool]) -> tuple[Finding, ...]:
    """`is_whole_folder` tells whether the user named a save's folder, or only that save."""

    def advised(finding: Finding) -> Finding:
        command = _rewrite_command(finding, is_whole_folder)
        shrinking = command and f"To shrink what is already saved:\n  {command}"
        return replace(finding, fix="\n".join(filter(None, [finding.fix, _way_to_the_line(finding), shrinking])))

    return tuple(map(advised, findings))


def _way_to_the_line(finding: Finding) -> str | None:
    causes = finding.evidence.get("causes", ())
    if not any(cause["nodes"] for cause in causes):
        return None
    if "location" not in finding.evidence:
        return "To find the line, audit with --source and the path of your code, or run `graphaudit trace` on it."
    lines = next((cause["locations"] for cause in causes if cause["locations"]), ())
    if not lines:
        return "No line of that source fits these ops. To find it, run `graphaudit trace` on the script that trains."
    if lines[0]["certainty"] != "high":
        return "To be sure of the line, run `graphaudit trace` on the script that trains."
    return None


def _rewrite_command(finding: Finding, is_whole_folder: Callable[[str], bool]) -> str | None:
    path, constants = finding.evidence.get("path", ""), _large_constants(finding)
    if not path.endswith(".meta") or not os.path.isfile(path):
        return None
    constants = constants if constants and _has_weights(path) else []
    if not constants and not _has_many_copies(finding):
        return None
    folder = os.path.dirname(path) or os.curdir
    source = folder if is_whole_folder(path) else path
    beside = os.path.normpath(folder if os.path.basename(folder).strip(".") else os.path.abspath(folder))
    names = (f"{beside}-small{number if number > 1 else ''}" for number in count(1))
    options = ["--include-functions"] if any(constant["function"] for constant in constants) else []
    options += [] if constants else ["--prune"]
    arguments = [source, next(name for name in names if not os.path.lexists(name))]
    return shlex.join(["graphaudit", "rewrite", *options, *(f"./{one}" if one[0] == "-" else one for one in arguments)])


def _has_many_copies(finding: Finding) -> bool:
    """Enough for --prune, which leaves the few that a healthy graph may have."""
    if finding.code == "repeated-subgraph":
        return bool(finding.evidence["kind"] != "other" or finding.evidence["copies"] >= _MANY_OPS)
    causes = finding.evidence.get("causes", ()) if finding.severity != "info" else ()
    return any(cause["nodes"] >= _MANY_OPS and _is_often(cause) for cause in causes)


def _is_often(cause: Mapping[str, Any]) -> bool:
    """A Saver has many ops by itself."""
    return cause["kind"] != "saver" or sum(cause["ops"].get(op, 0) for op in ops.SAVES) >= _MANY_SAVERS


def _large_constants(finding: Finding) -> list[Mapping[str, Any]]:
    holders = {"large-constant": [finding.evidence], "graph-growth": finding.evidence.get("causes", ())}
    listed = (constant for holder in holders.get(finding.code, ()) for constant in holder.get("constants", ()))
    return [constant for constant in listed if constant["stored_bytes"] >= LARGE_CONSTANT]


def _has_weights(meta: str) -> bool:
    """Whole ones."""
    from graphaudit._formats.checkpoint.read import read_checkpoint, short_shards

    with suppress(FileError):
        save = one_meaning(meta).save
        checkpoint = read_checkpoint(save) if save else None
        return bool(checkpoint and all(map(storage.is_file, checkpoint.shards)) and not short_shards(checkpoint))
    return False
