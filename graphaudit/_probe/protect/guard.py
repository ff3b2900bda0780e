"""Keeps a watched script from removing or replacing any checkpoint that was there before it."""

import builtins
import contextlib
import io
import os
import pathlib
import shutil
from typing import Any, Callable, Iterator, Optional, Set

from .. import compat, events, frames
from ..channel import Channel
from ..hooks import Hook, Layer, around, replace
from .paths import absolute, as_text, holds_model, is_named_as_part, is_part, is_remote


class _Unbound:
    """Like the built-in that it replaces, it does not become a method when a class stores it."""

    autograph_info__ = None  # tells AutoGraph not to convert it

    def __init__(self, around: Callable[..., Any], original: Any) -> None:
        self._around, self.__wrapped__, self.__name__ = around, original, original.__name__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._around(self.__wrapped__, *args, **kwargs)


class Guard:
    def __init__(self, channel: Channel, scratch: str) -> None:
        self._channel = channel
        self._root = os.path.realpath(scratch)
        self._removed: Set[str] = set()  # what the script believes to be gone
        self._reported: Set[str] = set()
        self.is_overlaid = True

    @contextlib.contextmanager
    def unwatched(self) -> Iterator[None]:
        """Lets the probe itself read the real files behind their copies."""
        self.is_overlaid = False
        try:
            yield
        finally:
            self.is_overlaid = True

    def is_scratch(self, path: str) -> bool:
        return (absolute(path) + "/").startswith(self._root + "/")

    def mirror(self, path: str) -> str:
        """Where in scratch a path goes."""
        if self.is_scratch(path):
            return path
        mirrored = os.path.join(self._root, "files", absolute(path).replace("://", "/").lstrip("/"))
        return mirrored + "/" if path.endswith("/") else mirrored

    def was_removed(self, path: str) -> bool:
        return any((absolute(path) + "/").startswith(removed + "/") for removed in self._removed)

    def protects(self, path: Optional[str]) -> bool:
        return path is not None and not self.is_scratch(path) and (is_remote(path) or holds_model(absolute(path)))

    def _report(self, action: str, path: str) -> None:
        if path not in self._reported:
            self._reported.add(path)
            self._channel.send(events.ChangeSkipped(action, path, frames.site()))

    def _skips_removal(self, path: Optional[str]) -> bool:
        if path is None or self.is_scratch(path):
            return False
        mirrored = self.mirror(path)
        was_saved_here = os.path.lexists(mirrored)
        if was_saved_here:
            shutil.rmtree(mirrored) if os.path.isdir(mirrored) else os.remove(mirrored)
        if self.protects(path):
            self._removed.add(absolute(path))
            self._report("remove", path)
            return True
        return was_saved_here and not os.path.lexists(path)

    def _remove(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        path = as_text(
            args[0] if args else next((kwargs[key] for key in ("path", "filename", "dirname") if key in kwargs), None)
        )
        if path is not None and kwargs.get("dir_fd") is not None:
            path = os.path.join(f"/proc/self/fd/{kwargs['dir_fd']}", path)
        return None if self._skips_removal(path) else original(*args, **kwargs)

    def _ends(self, args: Any, kwargs: Any) -> Any:
        named = [kwargs[key] for key in ("src", "oldname", "oldpath", "dst", "newname", "newpath") if key in kwargs]
        return [as_text(path) for path in [*args, *named, None, None][:2]] if len(args) < 2 else map(as_text, args[:2])

    def _move(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        source, target = self._ends(args, kwargs)
        if self.protects(source):
            self._removed.add(absolute(source))
            self._report("move", source)
        elif self.protects(target) and not (original.__name__ == "move" and os.path.isdir(target)):
            self._report("replace", target)
        else:
            return original(*args, **kwargs)
        return target if original.__name__ == "move" else None

    def _copy_over(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        target = list(self._ends(args, kwargs))[1]
        if self.protects(target):
            self._report("replace", target)
            return None
        return original(*args, **kwargs)

    def _make_folder(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        path = as_text(args[0] if args else kwargs.get("path"))
        return None if path and self.was_removed(path) and os.path.isdir(path) else original(*args, **kwargs)

    def to_open(self, path: Any, mode: str) -> Any:
        """Writing to a part of a checkpoint goes to a copy, which later reading then finds."""
        text = as_text(path)
        if text is None:
            return path
        # A real run would have made this folder with its first save.
        folder = os.path.dirname(text) or "."
        if not is_remote(text) and not os.path.isdir(folder) and os.path.isdir(self.mirror(folder)):
            return self.mirror(text)
        if not is_part(text) or self.is_scratch(text):
            return path
        mirrored = self.mirror(text)
        is_reading = set(mode).isdisjoint("wax+")
        if is_reading or os.path.exists(mirrored):
            return mirrored if os.path.isfile(mirrored) and (self.is_overlaid or not is_reading) else path
        # Keras makes no folder of its own, and data files may have the same suffix as its saves.
        is_new_save = text.endswith(".keras") or (
            text.endswith((".h5", ".hdf5")) and any("keras" in frame[0] for frame in compat.original_frames())
        )
        if not self.protects(text) and not is_new_save:
            return path
        os.makedirs(os.path.dirname(mirrored), exist_ok=True)
        if self.protects(text):
            self._report("replace", text)
            if "w" not in mode and not is_remote(text):
                with self.unwatched():
                    shutil.copyfile(text, mirrored)
        return mirrored

    def _opening(self, name: str, default_mode: str) -> Callable[..., Any]:
        def redirected(original: Any, *args: Any, **kwargs: Any) -> Any:
            position = int(name == "name")
            mode = str((args[position + 1] if len(args) > position + 1 else kwargs.get("mode")) or default_mode)
            if len(args) > position:
                args = (*args[:position], self.to_open(args[position], mode), *args[position + 1 :])
            elif name in kwargs:
                kwargs[name] = self.to_open(kwargs[name], mode)
            return original(*args, **kwargs)

        return redirected

    def _stat(self, original: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        """A script may check on the save that it has just made."""
        text = as_text(path)
        if text and self.is_overlaid and is_named_as_part(text) and kwargs.get("dir_fd") is None:
            with contextlib.suppress(OSError):
                return original(self.mirror(text), *args, **kwargs)
        return original(path, *args, **kwargs)

    def _open_descriptor(self, original: Any, path: Any, flags: int, *args: Any, **kwargs: Any) -> Any:
        writes = flags & (os.O_WRONLY | os.O_RDWR) and kwargs.get("dir_fd") is None
        return original(self.to_open(path, "r+") if writes else path, flags, *args, **kwargs)

    def hooks(self) -> Iterator[Hook]:
        arounds = {
            "remove": self._remove, "unlink": self._remove, "truncate": self._remove, "rename": self._move,
            "replace": self._move, "mkdir": self._make_folder, "open": self._open_descriptor, "stat": self._stat,
        }  # fmt: skip
        # Before Python 3.11, pathlib keeps references of its own.
        accessor = getattr(pathlib, "_NormalAccessor", None)
        for name, function in arounds.items():
            original = getattr(os, name)
            setattr(os, name, _Unbound(function, original))
            for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
                supported.update([getattr(os, name)] if original in supported else [])
            if accessor is not None and hasattr(accessor, name) and getattr(accessor, name) is not io.open:
                setattr(accessor, name, getattr(os, name))
        opener: Any = _Unbound(self._opening("file", "r"), builtins.open)
        if accessor is not None and accessor.open is io.open:
            accessor.open = opener
        builtins.open = io.open = opener
        replace(shutil, "rmtree", around(self._remove))
        replace(shutil, "move", around(self._move))
        yield Hook(compat.FILE_REMOVALS, Layer.PROTECT, around(self._remove))
        yield Hook(compat.FILE_MOVES, Layer.PROTECT, around(self._move))
        yield Hook(compat.FILE_COPIES, Layer.PROTECT, around(self._copy_over))
        yield Hook(compat.FILE_OPEN, Layer.PROTECT, around(self._opening("name", "a")))
        yield Hook(compat.HDF5_OPEN, Layer.PROTECT, around(self._opening("name", "a")))
