"""A folder that appears whole or not at all."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from graphaudit._formats.discovery import PARTIAL_PREFIX
from graphaudit._model.errors import FileError


def check_destination(path: str, source_folder: str | None) -> None:
    """`source_folder` is what must stay as it is, if a whole folder is being rewritten."""
    try:
        is_taken = os.path.lexists(path) and (not os.path.isdir(path) or bool(os.listdir(path)))
    except OSError as error:
        raise _write_error(path, error) from None
    if is_taken:
        raise FileError(path, "it exists already, and is not an empty folder", "Give the name of a new folder.")
    if source_folder and (os.path.realpath(path) + os.sep).startswith(os.path.realpath(source_folder) + os.sep):
        raise FileError(path, f"it is inside {source_folder}, which is never changed", "Give a folder beside it.")


class Draft:
    """A hidden folder beside the destination, which `publish` renames."""

    def __init__(self, destination: str) -> None:
        self._destination = os.path.realpath(destination)
        parent = os.path.dirname(self._destination)
        os.makedirs(parent, exist_ok=True)
        self._lock: int | None = None
        _remove_abandoned(parent)
        self.path = os.path.join(parent, PARTIAL_PREFIX + uuid.uuid4().hex)
        os.mkdir(self.path)
        self._lock = _lock(self.path)

    def publish(self) -> None:
        # Without this, a power cut could leave the final name on files that never reached the disk.
        for folder, _, names in os.walk(self.path):
            for name in names:
                with open(os.path.join(folder, name), "rb+") as file:
                    os.fsync(file.fileno())
        if os.name == "nt" and os.path.isdir(self._destination):
            os.rmdir(self._destination)
        os.rename(self.path, self._destination)

    def discard(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        if self._lock is not None:
            os.close(self._lock)


def _lock(folder: str) -> int | None:
    """A descriptor that holds the folder's lock, which the system frees however the process ends."""
    with suppress(ImportError, OSError):
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(descriptor)
            raise
        return descriptor
    return None


def _remove_abandoned(parent: str) -> None:
    """The drafts of rewrites that were killed. An empty one may be about to be locked."""
    for name in os.listdir(parent):
        path = os.path.join(parent, name)
        if re.fullmatch(re.escape(PARTIAL_PREFIX) + "[0-9a-f]{32}", name) and (descriptor := _lock(path)) is not None:
            if os.listdir(path):
                shutil.rmtree(path, ignore_errors=True)
            os.close(descriptor)


def _write_error(path: str, error: OSError) -> FileError:
    cause = f"cannot write it: {(error.strerror or str(error)).lower()}"
    return FileError(path, cause, "Nothing was written. Make room, or choose another place.")


@contextmanager
def drafting(destination: str) -> Iterator[Draft]:
    try:
        draft = Draft(destination)
        try:
            yield draft
        finally:
            draft.discard()
    except OSError as error:
        raise _write_error(destination, error) from None
