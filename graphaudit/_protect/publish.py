"""Moves a script's new files from scratch to their real places, unless they would mislead the next real run."""

import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from graphaudit._formats.model_files import is_model_output
from graphaudit._probe.leases import PARTIAL_PREFIX
from graphaudit._probe.protect.places import is_below
from graphaudit._protect.changes import Changes, signature

_RANDOM_NAME = re.compile(r"[a-z0-9_]{8}")


def is_bytecode(path: str) -> bool:
    return os.path.basename(os.path.dirname(path)) == "__pycache__"


class Publisher:
    """`unfinished` were open for writing when the script was stopped. All below `wanted` is kept, saves too."""

    def __init__(self, changes: Changes, started_ns: int, unfinished: Collection[str], wanted: Sequence[str]) -> None:
        self._changes, self._started_ns, self._unfinished, self._wanted = changes, started_ns, unfinished, wanted
        self._temporary = os.path.realpath(tempfile.gettempdir())

    def publish(self, warn: Callable[[str], None]) -> list[str]:
        """Returns the paths that are now there."""
        new = self._changes.new_files
        chosen = [path for path in sorted(new) if is_below(path, self._wanted) or self._is_worth_keeping(path)]
        kept = []
        # A link goes last, since what it points to may be new as well.
        for path in sorted(chosen, key=lambda path: os.path.islink(new[path])):
            try:
                if _place(new[path], path):
                    kept.append(path)
            except OSError as error:
                if not is_bytecode(path):
                    warn(f"the script's new file {path} could not be kept: {error.strerror}.")
        return kept

    def _is_worth_keeping(self, path: str) -> bool:
        copy = self._changes.new_files[path]
        if path in self._unfinished or copy in self._unfinished or self._is_temporary(path, copy):
            return False
        if is_bytecode(path):
            module = os.path.basename(path).partition(".")[0]
            return os.path.exists(os.path.join(os.path.dirname(os.path.dirname(path)), module + ".py"))
        status = os.lstat(copy)
        if status.st_mtime_ns < self._started_ns:
            # It was moved aside, or else unpacked: a download must stay whole, even if it holds a model.
            return signature(status) not in self._removed
        return os.path.islink(copy) or not is_model_output(copy)

    def _is_temporary(self, path: str, copy: str) -> bool:
        """Whether mkstemp or mkdtemp made it, or its folder."""
        if not is_below(path, [self._temporary]):
            return False
        name, slash, rest = os.path.relpath(path, self._temporary).partition("/")
        is_private = not os.lstat(copy.removesuffix(slash + rest)).st_mode & 0o077
        is_new = not os.path.lexists(os.path.join(self._temporary, name))
        return is_private and is_new and _RANDOM_NAME.search(name) is not None

    @cached_property
    def _removed(self) -> set[tuple[int, int]]:
        found = set()
        for path in (path for top in self._changes.attempts for path in _tree(top)):
            with suppress(OSError):
                found.add(signature(os.lstat(path)))
        return found


def _tree(top: str) -> Iterator[str]:
    yield top
    for folder, folders, files in os.walk(top):
        yield from (os.path.join(folder, name) for name in (*folders, *files))


def _place(copy: str, path: str) -> bool:
    folder = os.path.dirname(path)
    # The script may have put a folder where a link still is.
    if os.path.realpath(folder) != folder:
        return False
    if os.path.islink(copy) and not os.path.exists(os.path.normpath(os.path.join(folder, os.readlink(copy)))):
        return False
    os.makedirs(folder, exist_ok=True)
    # From another disk the move is a copy, which must not be seen half done.
    partial = os.path.join(folder, PARTIAL_PREFIX + uuid.uuid4().hex)
    try:
        shutil.move(copy, partial)
        if os.path.lexists(path):
            return False
        os.rename(partial, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(partial)
    return True
