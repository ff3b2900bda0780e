"""Ends all that a script has started."""

import os
import signal
import time
from contextlib import suppress

import psutil

_PATIENCE_SECONDS = 5


def kill_descendants(group: int) -> list[str]:
    """Returns the files that they had open for writing. SIGKILL, since a script may ignore or handle the others."""
    frozen: set[psutil.Process] = set()
    while fresh := set(psutil.Process().children(recursive=True)) - frozen:
        frozen |= fresh
        for process in fresh:
            with suppress(psutil.Error):
                process.suspend()
    written = [path for process in frozen for path in _written_by(process.pid)]
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (left := psutil.Process().children(recursive=True)) and time.monotonic() < deadline:
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.005)
    return written


def _written_by(pid: int) -> list[str]:
    """psutil would leave out the files that exist only in the process's own view."""
    found = []
    with suppress(OSError):
        for entry in os.scandir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                if entry.stat(follow_symlinks=False).st_mode & 0o200:
                    found.append(os.readlink(entry))
    return found
