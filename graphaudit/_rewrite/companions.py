"""Picks the files beside a folder's saves that a script may need to resume, such as a vocabulary."""

import os
from collections.abc import Iterator
from itertools import islice

from graphaudit._formats.model_files import is_model_output
from graphaudit._model.units import MIB

_MOST_BYTES, _MOST_FILES = 64 * MIB, 1000


def small_files(folder: str, name: str) -> list[str]:
    """The file `name`, or all those of that subfolder; none if that is large, hidden or holds a model."""
    top = os.path.join(folder, name)
    if os.path.isdir(top) and (name.startswith(".") or name == "__pycache__"):
        return []
    paths = list(islice(_files(top), _MOST_FILES + 1))
    if len(paths) > _MOST_FILES or not all(os.path.isfile(path) and os.access(path, os.R_OK) for path in paths):
        return []
    if sum(map(os.path.getsize, paths)) > _MOST_BYTES or any(map(is_model_output, paths)):
        return []
    return [os.path.relpath(path, folder) for path in paths]


def _files(top: str) -> Iterator[str]:
    if not os.path.isdir(top):
        yield top
    for folder, subfolders, names in os.walk(top):
        links = [name for name in subfolders if os.path.islink(os.path.join(folder, name))]
        yield from (os.path.join(folder, name) for name in (*names, *links))
