"""Works out which saves a rewrite is about."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from graphaudit._analysis.saves.order import families, latest
from graphaudit._formats.files import storage
from graphaudit._formats.graph.read import is_graph
from graphaudit._formats.meaning import one_meaning
from graphaudit._model.checkpoint import ModelFolder, Save
from graphaudit._model.errors import FileError
from graphaudit._rewrite.companions import small_files


class Selection(NamedTuple):
    families: list[list[Save]]  # each oldest first
    current: Save  # the one for the state file to name
    folder: str | None  # if the whole of one is meant
    passed_over: list[str]
    small_files: Sequence[str] = ()  # below `folder`, to be copied as they are


def select(path: str) -> Selection:
    folder, save = one_meaning(path)
    if save is None:
        return _from_folder(folder)
    if save.kind == "events":
        raise FileError(path, "an events file holds no weights", "Give a save, a frozen graph or a SavedModel.")
    return Selection([[save]], save, (save.prefix or ".") if save.kind == "saved_model" else None, [])


def _from_folder(folder: ModelFolder) -> Selection:
    path = folder.path or "."
    saves = [save for save in latest(folder) if save.kind != "events" and (save.kind != "graph" or is_graph(save.path))]
    if not saves:
        raise FileError(
            path, "no save is directly in this folder", "Give the folder that holds the .meta or .pb files."
        )
    kind = next(kind for kind in ("saved_model", "checkpoint", "graph") if any(save.kind == kind for save in saves))
    chosen = [save for save in saves if save.kind == kind]
    if kind == "graph" and len(chosen) > 1:
        raise FileError(path, f"it holds {len(chosen)} frozen graphs", f"Choose one, such as {chosen[0].path}.")
    if kind != "checkpoint":
        return Selection([chosen], chosen[0], path, [])
    ordered = [[numbered.save for numbered in family] for family in families(folder._replace(saves=tuple(chosen)))]
    current = next((save for save in chosen if save.name in folder.history[-1:]), chosen[0])
    parts = {file for save in chosen for file in (save.graph, save.index_file, *save.data, *save.v1_data)} | {
        folder.state_file
    }
    others = [entry.name for entry in storage.list_folder(path) if storage.join(folder.path, entry.name) not in parts]
    small = {name: small_files(path, name) for name in others}
    left = [name for name in others if not small[name]]
    return Selection(ordered, current, path, left, [file for files in small.values() for file in files])


class Stamps:
    """Notices a job that saves again, or cleans up, while its saves are being read."""

    def __init__(self, selection: Selection) -> None:
        saves = [save for family in selection.families for save in family]
        paths = [path for save in saves for path in (save.graph, save.index_file, *save.data, *save.v1_data) if path]
        self._before = {path: _stamp(path) for path in paths}

    def check(self) -> None:
        for path, stamp in self._before.items():
            if stamp is None or _stamp(path) != stamp:
                advice = "Nothing was written. Stop the job that saves there, or give one save that it will keep."
                raise FileError(path, "it was replaced or removed during the rewrite", advice)


def _stamp(path: str) -> tuple[int, int, int] | None:
    """None if there is nothing under that name."""
    try:
        status = os.stat(path) if os.path.exists(path) else os.lstat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
