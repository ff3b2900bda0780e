"""Watches the things that are known to hold memory outside the graph: the profiler, and gradient tapes."""

import sys
import weakref
from typing import Any, Optional

from .. import compat, frames, hooks
from .functions import Functions
from .steps import Steps


class Holders:
    def __init__(self, steps: Steps, functions: Functions) -> None:
        self._steps, self._thread = steps, functions.thread
        self._profiler: Optional[frames.Frame] = None
        self._tapes: Any = weakref.WeakKeyDictionary()

    def install(self) -> None:
        hooks.around(compat.PROFILER_START, self._start)
        hooks.around(compat.PROFILER_STOP, self._stop)
        hooks.instead(compat.TAPE_START, self._entering)
        hooks.instead(compat.TAPE_GRADIENT, self._differentiating)
        self._steps.gauges.update(
            profiler=lambda: self._profiler, tapes=lambda: len(self._tapes), tape_site=self._oldest_tape
        )

    def _start(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        self._profiler = frames.site()
        return result

    def _stop(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        self._profiler = None
        return original(*args, **kwargs)

    def _oldest_tape(self) -> Any:
        sites = frames.users([next(iter(self._tapes.values()))]) if self._tapes else []
        return sites[0] if sites else None

    def _entering(self, original: Any) -> Any:
        def enter(tape: Any) -> Any:
            if not self._thread.tracing:
                caller = sys._getframe(1)
                self._tapes[tape] = (caller.f_code.co_filename, caller.f_lineno, caller.f_code.co_name)
                # A loop without tf.function has no other sign of a step.
                self._steps.tick((caller.f_code, caller.f_lasti))
            return original(tape)

        return enter

    def _differentiating(self, original: Any) -> Any:
        def gradient(tape: Any, *args: Any, **kwargs: Any) -> Any:
            if not getattr(tape, "_persistent", True):
                self._tapes.pop(tape, None)
            return original(tape, *args, **kwargs)

        return gradient
