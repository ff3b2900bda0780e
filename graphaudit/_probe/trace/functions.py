"""Reports each call of a tf.function that had to be traced, with what its arguments were like."""

import contextlib
import inspect
import itertools
import sys
import threading
from typing import Any, Dict, Iterator, List, Tuple

from .. import compat, frames, hooks
from ..channel import Channel
from .steps import Steps

_KERAS_STEPS = (
    "train_function",
    "test_function",
    "predict_function",
    "multi_step_on_iterator",
    "one_step_on_data",
    "one_step_on_data_distributed",
)
_MOST_ARGUMENTS = 64


def _describe(name: str, value: Any) -> Iterator[Tuple[str, List[Any]]]:
    """(name, [aspect, text]) for each part of an argument that decides whether a trace can be used again."""
    if value is None or isinstance(value, (bool, int, float, str)):
        yield name, ["number" if type(value) in (int, float) else "value", repr(value)[:40]]
    elif isinstance(value, dict):
        yield name, ["length", str(len(value))]
        for key, item in value.items():
            yield from _describe(f"{name}[{key!r}]", item)
    elif isinstance(value, (list, tuple)):
        yield name, ["length", str(len(value))]
        for position, item in enumerate(value):
            yield from _describe(f"{name}[{position}]", item)
    elif hasattr(value, "shape") and hasattr(value, "dtype") and not hasattr(value, "assign"):
        yield name, ["shape", str(value.shape)]
        yield name + " ", ["dtype", getattr(value.dtype, "name", "")]
    else:
        # A new object often gets the address of the last one, so that alone would not tell them apart.
        yield name, ["object", f"{type(value).__name__} {id(value)}"]


class _Record:
    def __init__(self, number: int, function: Any) -> None:
        python: Any = getattr(function, "python_function", None) or getattr(function, "_python_function", None)
        while hasattr(python, "func") or hasattr(python, "__wrapped__"):
            python = getattr(python, "func", None) or python.__wrapped__
        self.number, self.python = number, python
        self.name = getattr(python, "__name__", "function")
        self.definition = frames.definition(python)
        self.code = getattr(python, "__code__", self.name)
        # Libraries call functions of their own, such as one for each variable of an optimiser.
        self.is_watched = self.definition is not None or self.name in _KERAS_STEPS
        self.was_reused = False

    def arguments(self, args: Any, kwargs: Any) -> Dict[str, Any]:
        names: List[str] = []
        with contextlib.suppress(TypeError, ValueError):
            names = [name for name in inspect.signature(self.python).parameters if name != "self"]
        named = [
            (names[position] if position < len(names) else f"argument {position}", value)
            for position, value in enumerate(args)
        ]
        parts = (part for name, value in [*named, *kwargs.items()] for part in _describe(name, value))
        return dict(itertools.islice(parts, _MOST_ARGUMENTS))


class _Thread(threading.local):
    is_in_call = False
    tracing = 0
    traces = 0


class Functions:
    def __init__(self, channel: Channel, steps: Steps) -> None:
        self._channel, self._steps = channel, steps
        self._numbers = itertools.count()
        self._newest: Dict[Any, int] = {}
        self.thread = _Thread()

    def install(self) -> None:
        hooks.instead(compat.FUNCTION_CALL, self._watch_calls)
        hooks.around(compat.FUNCTION_TRACE, self._trace)

    def _trace(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        self.thread.tracing += 1
        try:
            return original(*args, **kwargs)
        finally:
            self.thread.tracing -= 1
            self.thread.traces += 1

    def _watch_calls(self, original: Any) -> Any:
        thread = self.thread

        def call(function: Any, *args: Any, **kwargs: Any) -> Any:
            if thread.is_in_call or thread.tracing:
                return original(function, *args, **kwargs)
            record = function.__dict__.get("_graphaudit")
            if record is None:
                record = function.__dict__["_graphaudit"] = _Record(next(self._numbers), function)
            if not record.is_watched or compat.runs_functions_eagerly():
                return original(function, *args, **kwargs)
            caller = sys._getframe(1)
            self._steps.tick((caller.f_code, caller.f_lasti))
            traces, thread.is_in_call = thread.traces, True
            try:
                return original(function, *args, **kwargs)
            finally:
                thread.is_in_call = False
                if thread.traces != traces:
                    self._traced(record, args, kwargs)
                elif not record.was_reused and self._newest.get(record.code, 0) > record.number:
                    record.was_reused = True
                    self._channel.send("reused", number=record.number)

        return call

    def _traced(self, record: _Record, args: Any, kwargs: Any) -> None:
        self._newest[record.code] = max(record.number, self._newest.get(record.code, 0))
        self._channel.send(
            "traced", number=record.number, name=record.name, definition=record.definition, site=frames.site(),
            step=self._steps.count, arguments=record.arguments(args, kwargs),
        )  # fmt: skip
