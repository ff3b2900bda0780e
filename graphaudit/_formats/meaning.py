"""Works out which saves a path means. Every command that takes the path of a save asks here."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from graphaudit._formats.checkpoint.state_file import STATE_FILE
from graphaudit._formats.discovery import is_events_name, is_v1_checkpoint, read_folder, single_file, walk_tree
from graphaudit._formats.files import storage
from graphaudit._formats.files.storage import Entry
from graphaudit._model.checkpoint import ModelFolder, Save
from graphaudit._model.errors import FileError, MissingFileError
from graphaudit._model.units import first_few


class Meaning(NamedTuple):
    folder: ModelFolder  # with only the saves that are meant
    save: Save | None  # if the path names just one


def no_saves(path: str) -> FileError:
    advice = "Give the folder that holds the .meta, .index or .pb files"
    with suppress(FileError):
        names = (entry.name for entry in storage.list_folder(path) if not entry.is_folder)
        if (archive := next(filter(storage.ARCHIVE_SUFFIX.search, names), None)) and not storage.is_file(path):
            advice += f", or give an archive, such as {storage.join(path, archive)}"
    return FileError(path, "no TensorFlow graph or checkpoint here", f"{advice}.")


def all_meanings(path: str) -> Iterator[Meaning | FileError]:
    """A folder means the model folders at or below it, in that order. An error stands for one that cannot be listed."""
    storage.refuse_denied(path)
    if not storage.is_folder(path):
        folder, save = _locate(path)
        yield Meaning(folder._replace(saves=(save,), side_files=()) if save else folder, save)
        return
    # The folder that was asked for must be readable.
    storage.list_folder(path)
    for found in walk_tree(path):
        yield found if isinstance(found, FileError) else Meaning(found, None)


def one_meaning(path: str) -> Meaning:
    """A folder without saves of its own means the only model folder below it."""
    meanings = (meaning for meaning in all_meanings(path) if isinstance(meaning, Meaning))
    first = next(meanings, None)
    if first is None:
        raise no_saves(path)
    if first.folder.path != path and (others := list(meanings)):
        choices = ", ".join(meaning.folder.path for meaning in [first, *others[:2]])
        raise FileError(path, f"it holds {1 + len(others)} model folders", f"Choose a folder, such as {choices}.")
    return first


def _locate(path: str) -> tuple[ModelFolder, Save | None]:
    """The folder that a file or prefix is in, and its save; None if it stands for several."""
    parent, name = storage.split(path)
    try:
        folder = read_folder(parent)
    except MissingFileError:
        folder = ModelFolder(parent, ())
    except FileError:
        # A file can be readable in a folder that cannot be listed.
        folder = read_folder(parent, [Entry(name, is_folder=False, size=0)])
    path = storage.join(parent, name)
    if path == folder.state_file:
        return folder, None
    for save in folder.saves:
        if path in (save.prefix, save.graph, save.index_file, *save.data, *save.v1_data):
            return _enclosing_saved_model(folder, save) or (folder, save)
    if not storage.is_file(path):
        # The prefix that was given to the Saver, without a step.
        if numbered := [save for save in folder.saves if re.fullmatch(re.escape(name) + r"-\d+", save.name)]:
            return folder._replace(saves=tuple(numbered)), None
        raise MissingFileError(path, "no such file, folder or checkpoint prefix", _nearby(folder))
    if is_v1_checkpoint(path):
        return folder, Save("checkpoint", path, name, v1_data=(path,))
    if name == STATE_FILE:
        raise FileError(
            path, "the saves that this state file names are not beside it", "Give the folder that holds them."
        )
    save = single_file("events" if is_events_name(name) else "graph", parent, name)
    return folder, save._replace(graph_bytes=storage.file_size(path) or 0)


def _enclosing_saved_model(folder: ModelFolder, save: Save) -> tuple[ModelFolder, Save] | None:
    parent, name = storage.split(folder.path)
    if not name == save.name == "variables":
        return None
    outer = read_folder(parent)
    return next(((outer, found) for found in outer.saves if found.kind == "saved_model"), None)


def _nearby(folder: ModelFolder) -> str:
    names = [save.name for save in folder.saves if save.kind == "checkpoint"]
    return f"That folder has {first_few(names)}." if names else "Check the path."
