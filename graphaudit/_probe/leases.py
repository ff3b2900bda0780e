"""Temporary folders that a later run can tell from those of a run that was killed. The core uses this too."""

import contextlib
import os
import re
import shutil
import time
from typing import Callable, Iterator, Optional

PARTIAL_PREFIX = ".graphaudit-partial-"
# An empty folder that is younger may be just about to get its lock.
_GRACE_SECONDS = 2


def _remove(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def leased_folder(
    parent: str, prefix: str = PARTIAL_PREFIX, mode: int = 0o700, remove: Callable[[str], None] = _remove
) -> Iterator[str]:
    """Also removes the folders of this kind whose process has gone."""
    _remove_abandoned(parent, prefix, remove)
    folder = os.path.join(parent, prefix + os.urandom(8).hex())
    os.mkdir(folder, mode)
    lock = _lock(folder)
    try:
        yield folder
    finally:
        remove(folder)
        if lock is not None:
            os.close(lock)


def _lock(folder: str) -> Optional[int]:
    """A descriptor that holds the folder's lock, which the system frees however the process ends."""
    with contextlib.suppress(ImportError, OSError):
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(descriptor)
            raise
        return descriptor
    return None


def _remove_abandoned(parent: str, prefix: str, remove: Callable[[str], None]) -> None:
    # Those of 0.1.0 have 8 or 32 characters.
    is_ours = re.compile(re.escape(prefix) + r"\w{8,32}").fullmatch
    for name in filter(is_ours, os.listdir(parent) if os.access(parent, os.R_OK) else ()):
        folder = os.path.join(parent, name)
        with contextlib.suppress(OSError):
            status = os.lstat(folder)
            is_new = not os.listdir(folder) and time.time() - status.st_mtime < _GRACE_SECONDS
            lock = None if is_new else _lock(folder)
            if lock is not None:
                # Another user's may say anything about what to remove.
                if status.st_uid == os.geteuid():
                    remove(folder)
                os.close(lock)
