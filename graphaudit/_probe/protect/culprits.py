"""Notes which line removed or moved a file. The protection itself only tells, afterwards, what has changed."""

import contextlib
import functools
import json
import os
from typing import Any, Iterator, Set

from .. import compat, frames
from ..hooks import Hook, Layer, around
from .builtin_hooks import as_text, replace_builtins
from .overlay import thread
from .places import is_remote

_MOST_PATHS = 10_000


class Culprits:
    def __init__(self, notes: str) -> None:
        self._notes = notes
        self._noted: Set[str] = set()
        self._removing, self._moving = (functools.partial(self._call, paths) for paths in (1, 2))

    def install(self) -> None:
        removals = dict.fromkeys((os.remove, os.unlink, os.rmdir), self._removing)
        replace_builtins({**removals, os.rename: self._moving, os.replace: self._moving})

    def hooks(self) -> Iterator[Hook]:
        yield Hook(compat.FILE_REMOVE, Layer.OBSERVE, around(self._removing))
        yield Hook(compat.FOLDER_REMOVE, Layer.OBSERVE, around(self._removing))
        yield Hook(compat.FILE_RENAME, Layer.OBSERVE, around(self._moving))

    def _call(self, paths: int, original: Any, *args: Any, **kwargs: Any) -> Any:
        if not thread.is_unhooked and kwargs.get("dir_fd") is None and len(self._noted) < _MOST_PATHS:
            for path in filter(None, map(as_text, args[:paths])):
                with contextlib.suppress(OSError, ValueError):
                    self._note(path)
        return original(*args, **kwargs)

    def _note(self, path: str) -> None:
        folder, name = os.path.split(path.rstrip("/"))
        path = path.rstrip("/") if is_remote(path) else os.path.join(os.path.realpath(folder), name)
        site = path not in self._noted and frames.site()
        if site:
            self._noted.add(path)
            with open(self._notes, "ab", buffering=0) as file:
                file.write(json.dumps([path, site]).encode() + b"\n")
