"""Reports each op that is made once running has begun, and each large constant, with the stack that made it."""

import itertools
import sys
import weakref
from typing import Any, List, Set

from .. import compat, frames, hooks
from ..channel import Channel
from .steps import Steps

_LARGE_CONSTANT = 64 * 1024
_MOST_STACKS = 100_000


def _constant_bytes(value: Any) -> int:
    return int(value.tensor.ByteSize()) if hasattr(value, "tensor") else int(value.ByteSize())


class OpLog:
    def __init__(self, channel: Channel, steps: Steps) -> None:
        self._channel, self._steps = channel, steps
        self._graphs: Any = weakref.WeakKeyDictionary()
        self._numbers = itertools.count()
        self._stacks: Set[int] = set()
        self._ops: List[Any] = []
        self._hidden_bytes = 0

    def install(self) -> None:
        compat.on_op_creation(self._create)
        hooks.around(compat.IMPORTED_OPS, self._import)

    def _create(self, original: Any, graph: Any, op_type: str, *args: Any, **kwargs: Any) -> Any:
        size = 0
        if op_type == "Const":
            attrs = hooks.Arguments(original, (graph, op_type, *args), kwargs).get("attrs") or {}
            size = _constant_bytes(attrs["value"]) if "value" in attrs else 0
        # First, because making the op may be what kills the script.
        self._note_constant(size)
        op = original(graph, op_type, *args, **kwargs)
        self._note(graph, op, size)
        return op

    def _import(self, original: Any, graph: Any, *args: Any, **kwargs: Any) -> Any:
        ops = original(graph, *args, **kwargs)
        for op in ops:
            size = _constant_bytes(op.get_attr("value")) if op.type == "Const" else 0
            self._note_constant(size)
            self._note(graph, op, size)
        return ops

    def _note_constant(self, size: int) -> None:
        if size >= _LARGE_CONSTANT:
            files = (frame[0] for frame in reversed(compat.original_frames()))
            purpose = compat.purpose_of_constant(itertools.takewhile(lambda file: not frames.is_users(file), files))
            self._channel.send("constant", bytes=size, stack=frames.stack(), made_for=purpose)

    def _note(self, graph: Any, op: Any, size: int) -> None:
        if not self._steps.ticks:
            return
        # A function's ops stay in memory only through the op that calls it. Keras keeps its own graph for ever.
        if getattr(graph, "building_function", False) and getattr(graph, "name", "") != "keras_graph":
            self._hidden_bytes += size
            return
        if graph not in self._graphs:
            self._graphs[graph] = next(self._numbers)
        if not self._ops:
            self._steps.pending.append(self.flush)
        inputs = [tensor.op.name for tensor in op.inputs] + ["^" + source.name for source in op.control_inputs]
        self._ops.append(
            [self._graphs[graph], self._stack_number(), op.name, op.type, inputs, size, self._hidden_bytes]
        )
        self._hidden_bytes = 0

    def _stack_number(self) -> int:
        """Library frames count too: Keras builds several things, each once, from one line of the user's."""
        frame: Any = sys._getframe(3)
        positions = []
        while frame is not None:
            positions.append((frame.f_code.co_filename, frame.f_code.co_firstlineno, frame.f_lasti))
            frame = frame.f_back
        key = hash(tuple(positions))
        if key not in self._stacks:
            if len(self._stacks) >= _MOST_STACKS:
                self._stacks.clear()
            self._stacks.add(key)
            self._channel.send("stack", number=key, stack=frames.stack())
        return key

    def flush(self) -> None:
        ops, self._ops, self._hidden_bytes = self._ops, [], 0
        if ops:
            self._channel.send("ops", tick=self._steps.ticks, step=self._steps.count, ops=ops)
