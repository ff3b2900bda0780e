"""Sends a watched script's saves, exports and logs to scratch, and lets it read them back from there."""

import contextlib
import functools
import glob
import json
import os
import re
import shutil
from typing import Any, Dict, Iterator, Optional

from .. import compat
from ..arguments import Arguments
from ..channel import Channel
from ..hooks import Hook, Layer, around
from . import paths
from .guard import Guard
from .paths import absolute, as_text, is_part, is_remote

_LARGEST_COMPANION = 16 << 20


class Redirect:
    def __init__(self, channel: Channel, request: Dict[str, Any]) -> None:
        paths.model_file_name = re.compile(request["model_file_name"], re.DOTALL)
        self._guard = Guard(channel, request["scratch"])

    def hooks(self) -> Iterator[Hook]:
        yield from self._guard.hooks()
        for target, name in compat.WRITERS.items():
            yield Hook(target, Layer.PROTECT, around(functools.partial(self._write, name)))
        for target, name in compat.READERS.items():
            yield Hook(target, Layer.PROTECT, around(functools.partial(self._read, name)))

    def _write(self, name: str, original: Any, *args: Any, **kwargs: Any) -> Any:
        arguments = Arguments(original, args, kwargs)
        value = arguments.get(name)
        path = as_text(value.numpy() if hasattr(value, "numpy") else value)
        if path is not None and (path or name != "filename"):
            mirrored = self._guard.mirror(path)
            os.makedirs(mirrored if name in ("save_dir", "logdir") else os.path.dirname(mirrored), exist_ok=True)
            arguments.set(name, mirrored)
        if name == "save_dir":
            arguments.set("model_checkpoint_path", self._saved(arguments.get("model_checkpoint_path")))
        return arguments.call()

    def _saved(self, value: Any) -> Any:
        """The script's own save of that name, if it has made one."""
        path = as_text(value)
        if not path or not self._guard.is_overlaid:
            return value
        mirrored = self._guard.mirror(path)
        ends = ("/checkpoint", "/saved_model.pb", "/saved_model.pbtxt", ".index", "-?????-of-?????")
        is_saved = os.path.isfile(mirrored) or any(glob.glob(glob.escape(mirrored) + end) for end in ends)
        return mirrored if is_saved or self._guard.was_removed(path) else value

    def _read(self, name: str, original: Any, *args: Any, **kwargs: Any) -> Any:
        arguments = Arguments(original, args, kwargs)
        if arguments.get(name) is not None:
            arguments.set(name, self._saved(arguments.get(name)))
        return arguments.call()

    def real_checkpoint(self, model_dir: str) -> Optional[str]:
        """None if the script has tried to remove it: the real run would start afresh."""
        if self._guard.was_removed(model_dir) or self._guard.is_scratch(model_dir):
            return None
        try:
            with self._guard.unwatched():
                latest = compat.v1().train.latest_checkpoint(model_dir)
        except compat.v1().errors.OpError:
            return None
        return absolute(latest) if latest and not self._guard.was_removed(latest + ".index") else None

    @contextlib.contextmanager
    def estimator_in_scratch(self, estimator: Any) -> Iterator[None]:
        """Only for the length of a call, so that the script itself keeps seeing its own folder."""
        folder, config = estimator._model_dir, estimator._config
        mirrored = self._guard.mirror(os.fsdecode(folder))
        if not os.path.exists(os.path.join(mirrored, "checkpoint")):
            self._seed(os.fsdecode(folder), mirrored)
        estimator._model_dir, estimator._config = mirrored, config.replace(model_dir=mirrored)
        try:
            yield
        finally:
            estimator._model_dir, estimator._config = folder, config

    def _seed(self, folder: str, mirrored: str) -> None:
        os.makedirs(mirrored, exist_ok=True)
        latest = self.real_checkpoint(folder)
        if latest:
            # With no list of older saves, TensorFlow has none to clean up.
            with open(os.path.join(mirrored, "checkpoint"), "w", encoding="utf-8") as file:
                file.write(f"model_checkpoint_path: {json.dumps(latest, ensure_ascii=False)}\n")
        # A model_fn may read a vocabulary or its settings from config.model_dir.
        for name in (
            os.listdir(folder) if folder != mirrored and not is_remote(folder) and os.path.isdir(folder) else ()
        ):
            path = os.path.join(folder, name)
            if (
                os.path.isfile(path)
                and not is_part(path)
                and ".tfevents." not in name
                and os.path.getsize(path) < _LARGEST_COMPANION
            ):
                with contextlib.suppress(OSError):
                    shutil.copyfile(path, os.path.join(mirrored, name))
