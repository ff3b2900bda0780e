"""Decides which calls from one line are worth judging again: those with other arguments."""

import functools
import os
import types
from typing import Any, Dict, NamedTuple, Optional, Tuple

from .. import frames
from ..inputs.introspection import contents, global_values

_DEPTH, _MOST_ITEMS = 6, 50
# An epoch's number or checkpoint makes each call of a long loop another one, so only a few of those are judged.
_MOST_ALIKE, _MOST_KINDS = 4, 20


def _print_of(value: Any, is_exact: bool, depth: int = _DEPTH) -> Any:
    """What could make an input another one. Unless `is_exact`, a number counts only by its sign."""

    def each(values: Any) -> Tuple[Any, ...]:
        return tuple(_print_of(item, is_exact, depth - 1) for item, _ in zip(values, range(_MOST_ITEMS)))

    if value is None or isinstance(value, (bool, str, bytes, os.PathLike)):
        return value
    if isinstance(value, (int, float)):
        return repr(value) if is_exact else ("sign", (value > 0) - (value < 0))
    if not depth or isinstance(value, (types.ModuleType, type)) or type(value).__module__.startswith("_graphaudit"):
        return None
    if isinstance(value, types.FunctionType):
        own = global_values(value) if frames.is_users(value.__code__.co_filename) else ()
        held = [item for cell in value.__closure__ or () for item in contents(cell)]
        return value.__code__, each(held), each(value.__defaults__ or ()), each(own)
    if isinstance(value, types.MethodType):
        return each([value.__func__, value.__self__])
    if isinstance(value, functools.partial):
        return each([value.func, value.args, value.keywords])
    if isinstance(value, (dict, list, tuple)):
        return each(value.items() if isinstance(value, dict) else value)
    if isinstance(getattr(type(value), "shape", None), (property, types.GetSetDescriptorType)):
        return str(value.shape) if is_exact and isinstance(value.shape, tuple) else "array"
    attributes = getattr(value, "__dict__", {})
    simple = [item for name, item in attributes.items() if not name.startswith("_") or callable(value)]
    return type(value).__name__, tuple(_print_of(item, is_exact, min(2, depth - 1)) for item in simple[:_MOST_ITEMS])


class Key(NamedTuple):
    line: Any
    kind: Any
    exact: Any


def key_of(line: Any, arguments: Any, details: Any) -> Key:
    """`details` may differ without making it another kind of call."""
    exact = _print_of([arguments, details], is_exact=True, depth=_DEPTH + 1)
    return Key(line, _print_of(arguments, is_exact=False), exact)


class Repeats:
    def __init__(self) -> None:
        self.results: Dict[Key, Any] = {}

    def stand_in(self, key: Key) -> Optional[Key]:
        """The earlier call whose result will do. None if this one is to be judged."""
        if key in self.results:
            return key
        same_line = [other for other in self.results if other.line == key.line]
        alike = [other for other in same_line if other.kind == key.kind]
        if len(alike) >= _MOST_ALIKE:
            return alike[-1]
        return same_line[-1] if len({other.kind for other in same_line}) >= _MOST_KINDS else None
