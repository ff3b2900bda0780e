"""Marks input ops with the line that made them, and counts what the script's Python code feeds them."""

import json
import re
from typing import Any, Dict, Iterator, List, Optional

from .. import compat, events, frames, marks
from ..arguments import Arguments
from ..events import Frame
from ..hooks import Hook, Layer, around
from .introspection import mentions

_INPUT_OP = re.compile("Dataset|Iterator|Queue|Reader")
_ENDINGS = {"StopIteration", "next", "__next__", "OutOfRangeError", "send"}
_PASSES_KEPT = 3


class Inputs:
    def __init__(self) -> None:
        self.python_calls = 0
        self.generators: List[List[int]] = []  # for each, the lengths of its first complete passes
        self._origins: List[Optional[Frame]] = []

    def marking_hooks(self) -> Iterator[Hook]:
        yield Hook(compat.CREATE_OP, Layer.MARK, around(self._mark))
        yield Hook(compat.NEW_DATASET, Layer.MARK, around(self._remember_line))
        for target in (compat.NUMPY_INPUT, compat.PANDAS_INPUT, compat.LEARN_NUMPY_INPUT, compat.LEARN_PANDAS_INPUT):
            yield Hook(target, Layer.MARK, around(self._array_input))

    def counting_hooks(self) -> Iterator[Hook]:
        yield Hook(compat.PYTHON_CALL, Layer.OBSERVE, around(self._count_call))
        yield Hook(compat.FROM_GENERATOR, Layer.OBSERVE, around(self._from_generator))

    def _mark(self, original: Any, graph: Any, op_type: str, *args: Any, **kwargs: Any) -> Any:
        is_python = "PyFunc" in op_type
        if not is_python and not _INPUT_OP.search(op_type):
            return original(graph, op_type, *args, **kwargs)
        arguments = Arguments(original, (graph, op_type, *args), kwargs)
        attrs: Dict[str, Any] = dict(arguments.get("attrs") or {})
        attr_value = compat.v1().AttrValue
        if marks.SITE not in attrs:
            site = (self._origins and self._origins[-1]) or frames.site()
            attrs[marks.SITE] = attr_value(s=json.dumps(site).encode())
            if is_python and "token" in attrs:
                function = compat.python_function(attrs["token"].s.decode())
                attrs[marks.MAY_STOP] = attr_value(
                    b=function is None or mentions(function, _ENDINGS) or "generator" in _name_of(function)
                )
        arguments.set("attrs", attrs)
        return arguments.call()

    def _made_at(self, site: Optional[Frame], function: Any) -> Any:
        def made_there() -> Any:
            self._origins.append(site)
            try:
                return function()
            finally:
                self._origins.pop()

        made_there.site = site  # type: ignore[attr-defined]
        return made_there

    def _remember_line(self, original: Any, dataset: Any, *args: Any, **kwargs: Any) -> None:
        original(dataset, *args, **kwargs)
        if compat.makes_its_op_late(dataset):
            dataset._as_variant_tensor = self._made_at(frames.site(), dataset._as_variant_tensor)

    def _array_input(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        return self._made_at(frames.site(), original(*args, **kwargs))

    def _count_call(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        self.python_calls += 1
        return result

    def _from_generator(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        arguments = Arguments(original, args, kwargs)
        generator = arguments.get("generator")
        if not callable(generator) or hasattr(generator, "passes"):
            return arguments.call()
        passes: List[int] = []

        def counted(*values: Any) -> Iterator[Any]:
            count = 0
            for item in generator(*values):
                count += 1
                yield item
            if len(passes) < _PASSES_KEPT:
                passes.append(count)

        counted.passes = passes  # type: ignore[attr-defined]
        self.generators.append(passes)
        arguments.set("generator", counted)
        return arguments.call()


def _name_of(function: Any) -> str:
    """TensorFlow's own functions for from_generator have "generator" in their qualified names."""
    code = getattr(function, "__code__", None)
    return "" if code is not None and frames.is_users(code.co_filename) else str(getattr(function, "__qualname__", ""))


def queue_runners(graph: Any) -> Iterator[events.QueueRunner]:
    for runner in graph.get_collection("queue_runners"):
        epochs = compat.epochs_of_arrays(runner)
        yield events.QueueRunner(
            queue=runner.queue.queue_ref.op.name,
            enqueues=tuple(getattr(op, "op", op).name for op in runner.enqueue_ops),
            is_fed_arrays=bool(epochs),
            epochs=epochs[0] if epochs else None,
        )
