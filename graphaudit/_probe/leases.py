"""Temporary folders that a later run can tell from those of a run that was killed. The core uses this too."""

import contextlib
import fcntl
import glob
import os
import tempfile
from typing import Iterator, Tuple


def new_folder(parent: str, prefix: str) -> Tuple[str, int]:
    """It is in use for as long as the descriptor is open."""
    folder = tempfile.mkdtemp(prefix=prefix, dir=parent)
    lease = os.open(folder, os.O_RDONLY)
    # Where a file system has no locks, nothing counts as abandoned either.
    with contextlib.suppress(OSError):
        fcntl.flock(lease, fcntl.LOCK_SH)
    return folder, lease


def abandoned(parent: str, prefix: str) -> Iterator[str]:
    for folder in glob.glob(glob.escape(os.path.join(parent, prefix)) + "*"):
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                # An empty one may be just about to get its lock.
                if os.fstat(descriptor).st_uid == os.geteuid() and os.listdir(descriptor):
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    yield folder
            finally:
                os.close(descriptor)
