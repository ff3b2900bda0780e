"""Runs a script as it is, and reports whatever it keeps adding."""

import functools
import sys
from typing import Any, Dict

from .. import compat, hooks, script
from ..channel import Channel
from ..inputs.watcher import Inputs
from ..protect.redirect import Redirect
from .feeding import Feeding
from .functions import Functions
from .holders import Holders
from .op_log import OpLog
from .steps import Steps


def main(channel: Channel, request: Dict[str, Any]) -> None:
    tracer = _Tracer(channel, request)
    script.watch(channel, request, functools.partial(script.execute, request["target"]), tracer.pulse, tracer.flush)


class _Tracer:
    def __init__(self, channel: Channel, request: Dict[str, Any]) -> None:
        self._channel = channel
        self._steps = steps = Steps(channel, request["steps"])
        self._redirect, self._ops = Redirect(channel, request["scratch"]), OpLog(channel, steps)
        self._functions, self._feeding = Functions(channel, steps), Feeding(channel, steps, request["scratch"])
        self._holders = Holders(steps, self._functions)
        self._next_inspection = 2
        steps.at_limit = self.flush
        Inputs().install_marks()
        for part in (self._redirect, self._ops, self._functions, self._holders, self._feeding):
            part.install()
        hooks.instead(compat.SESSION_RUN, self._running)
        hooks.instead(compat.SESSION_CALLABLE, self._calling)
        for method in ("train", "evaluate"):
            hooks.around(compat.estimator_method(method), self._in_scratch)

    def pulse(self) -> Dict[str, Any]:
        watched = {
            "ops": hooks.is_hooked(compat.SESSION_RUN),
            "retracing": hooks.is_hooked(compat.FUNCTION_CALL) and hooks.is_hooked(compat.FUNCTION_TRACE),
            "profiler": hooks.is_hooked(compat.PROFILER_START),
            "tapes": hooks.is_hooked(compat.TAPE_START),
        }
        return {"steps": self._steps.count, "watched": watched}

    def flush(self) -> None:
        self._ops.flush()
        self._channel.send("pulse", importing=False, **self.pulse())

    def _in_scratch(self, original: Any, estimator: Any, *args: Any, **kwargs: Any) -> Any:
        with self._redirect.estimator_in_scratch(estimator):
            return original(estimator, *args, **kwargs)

    def _running(self, original: Any) -> Any:
        steps = self._steps

        def run(session: Any, *args: Any, **kwargs: Any) -> Any:
            caller = sys._getframe(1)
            steps.tick((caller.f_code, caller.f_lasti))
            if steps.count < self._next_inspection:
                return original(session, *args, **kwargs)
            self._next_inspection = steps.count + 1 + steps.count // 4
            return self._feeding.inspect_run(original, session, *args, **kwargs)

        return run

    def _calling(self, original: Any) -> Any:
        """Keras runs its graph in this way."""

        def call(*args: Any, **kwargs: Any) -> Any:
            self._steps.tick("callable")
            return original(*args, **kwargs)

        return call
