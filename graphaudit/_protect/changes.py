"""Reads from the scratch folder what a script did to files, once it has ended."""

import json
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from graphaudit._model.observations import Action
from graphaudit._probe.events import Frame
from graphaudit._probe.protect import journal, places

# The kernel's marks of a folder that no longer shows the real one's entries.
_REPLACED_FOLDER = {f"{space}.overlay.{mark}" for space in ("trusted", "user") for mark in ("opaque", "redirect")}


@dataclass
class Changes:
    attempts: dict[str, Action] = field(default_factory=dict)  # by the path that existed
    new_files: dict[str, str] = field(default_factory=dict)  # where in scratch each is


def read_changes(scratch: str, layers: Mapping[str, str]) -> Changes:
    """`layers` gives the real folder under each layer of a view."""
    changes = Changes()
    local = places.local_changes(scratch)
    for path in journal.read(local)["removed"]:
        changes.attempts[path] = "remove"
    for upper, real in {**layers, journal.upper(local): "/"}.items():
        if os.path.isdir(upper):
            _read_folder(upper, real, changes, hides_real=False)
    remote = journal.read(places.remote_changes(scratch))
    changes.attempts |= dict.fromkeys(remote["removed"], "remove")
    changes.attempts |= dict.fromkeys(remote["replaced"], "replace")
    return changes


def read_culprits(scratch: str) -> dict[str, Frame]:
    """The first line that removed, moved or replaced each path, as far as hooks have seen."""
    culprits: dict[str, Frame] = {}
    with suppress(OSError, ValueError), open(places.culprits(scratch), "rb") as file:
        for path, (script, line, function) in map(json.loads, file):
            culprits.setdefault(path, (script, line, function))
    return culprits


def _read_folder(upper: str, real: str, changes: Changes, *, hides_real: bool) -> None:
    if not hides_real and _is_replaced(upper):
        hides_real = True
        if os.path.lexists(real):
            changes.attempts[real] = "remove"
    for entry in os.scandir(upper):
        path, status = os.path.join(real, entry.name), entry.stat(follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            _read_folder(entry.path, path, changes, hides_real=hides_real)
        elif stat.S_ISCHR(status.st_mode):
            # The kernel's mark of a removed entry.
            if os.path.lexists(path):
                changes.attempts[path] = "remove"
        elif os.path.lexists(path):
            # A file is also copied when it is only opened for writing.
            if signature(status) != signature(os.lstat(path)):
                changes.attempts[path] = "replace"
        elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            changes.new_files[path] = entry.path


def _is_replaced(folder: str) -> bool:
    with suppress(OSError, AttributeError):
        return not _REPLACED_FOLDER.isdisjoint(os.listxattr(folder))
    return False


def signature(status: os.stat_result) -> tuple[int, int]:
    """A move keeps it, and a write does not."""
    return status.st_size, status.st_mtime_ns
