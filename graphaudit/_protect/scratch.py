"""The folder that takes a watched script's changes."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from graphaudit._model.errors import FileError
from graphaudit._probe.leases import leased_folder
from graphaudit._probe.protect import journal, places

_PREFIX = "graphaudit-watch-"


@contextmanager
def scratch_folder() -> Iterator[str]:
    parent = os.path.realpath(tempfile.gettempdir())
    with ExitStack() as stack:
        try:
            scratch = stack.enter_context(leased_folder(parent, _PREFIX, remove=remove))
            for folder in (places.local_changes(scratch), places.remote_changes(scratch), places.temporary(scratch)):
                os.makedirs(folder)
        except OSError as error:
            raise FileError(parent, error.strerror or "unusable", "Set TMPDIR to a folder with room.") from error
        yield scratch


def remove_placeholders(scratch: str) -> None:
    changes = places.local_changes(scratch)
    for path in journal.read(changes)["placeholder"]:
        with suppress(OSError):
            if os.readlink(path) == journal.upper(changes) + path:
                os.unlink(path)


def remove(scratch: str) -> None:
    remove_placeholders(scratch)
    unlock(scratch)
    shutil.rmtree(scratch, ignore_errors=True)


def unlock(top: str) -> None:
    """The kernel, or the script, may have left folders that their owner cannot enter."""
    for folder, names, _ in os.walk(top):
        for path in (os.path.join(folder, name) for name in names):
            if not os.path.islink(path) and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
                with suppress(OSError):
                    os.chmod(path, 0o700)
