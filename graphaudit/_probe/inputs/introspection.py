"""Looks through Python code, without running it, for what could end the loop that calls it."""

import dis
import functools
import types
from typing import Any, Iterator, List, Set

from .. import compat, frames

_MOST_OBJECTS = 2000
# To use one of these is to be able to stop a loop, or to call something that cannot be seen.
_ENDINGS = {"StopIteration", "OutOfRangeError", "request_stop", "exit", "_exit", "SystemExit"}
_UNSEEN = {"next", "__next__", "send", "throw", "get_next", "run", "eval", "exec", "getattr", "globals", "kill"}
_DATA = (type(None), bool, int, float, complex, str, bytes, bytearray, range, slice)


def tries_to_stop(function: Any) -> bool:
    """Whether it, or what it calls, names a way to stop."""
    return any(isinstance(one, types.FunctionType) and _ENDINGS & set(_names(one.__code__)) for one in _reach(function))


def may_stop(function: Any) -> bool:
    """False only if all that it can reach is plain data, libraries, and code that neither raises nor iterates."""
    count = 0
    for count, value in enumerate(_reach(function)):  # noqa: B007
        if isinstance(value, types.FunctionType):
            if (_ENDINGS | _UNSEEN) & set(_names(value.__code__)) or _raises(value.__code__):
                return True
        elif callable(value) and getattr(value, "__name__", None) in _ENDINGS | _UNSEEN:
            return True
    return count >= _MOST_OBJECTS


def _reach(start: Any) -> Iterator[Any]:
    """The user's functions that `start` could call, and the built-in ones that it holds."""
    pending: List[Any] = [start]
    seen: Set[int] = set()
    for value in pending:
        if len(seen) > _MOST_OBJECTS:
            yield None
            return
        if id(value) in seen or isinstance(value, _DATA):
            continue
        seen.add(id(value))
        is_foreign = isinstance(value, types.FunctionType) and not _is_users_code(value.__code__)
        yield None if is_foreign else value
        pending += _held_by(value)


def _is_users_code(code: types.CodeType) -> bool:
    return frames.is_users(code.co_filename) or compat.is_autograph_code(code)


def _held_by(value: Any) -> List[Any]:
    if isinstance(value, types.FunctionType):
        cells = zip(value.__code__.co_freevars, value.__closure__ or ())
        held = [one for name, cell in cells if name != "ag__" for one in contents(cell)]
        if not _is_users_code(value.__code__):
            return [one for one in held if callable(one)]
        used = [value.__globals__.get(name) for name in _names(value.__code__) if name != "ag__"]
        return [*held, *used, *(value.__defaults__ or ())]
    if isinstance(value, types.MethodType):
        # A library's method, such as a session's run, is known by its name.
        is_known = value.__name__ in _ENDINGS | _UNSEEN and not frames.definition(value.__func__)
        return [next] if is_known else [value.__func__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, *value.args, *value.keywords.values()]
    if isinstance(value, (dict, list, tuple, set)):
        items = value.values() if isinstance(value, dict) else value
        return [item for item, _ in zip(items, range(100))]
    if isinstance(value, (staticmethod, classmethod, property)):
        return [getattr(value, "__func__", None), getattr(value, "fget", None)]
    if isinstance(value, types.ModuleType):
        return list(vars(value).values()) if frames.is_users(getattr(value, "__file__", None) or "<") else []
    kinds = value.__mro__ if isinstance(value, type) else type(value).__mro__
    members = [member for kind in kinds if is_users_class(kind) for member in vars(kind).values()]
    attributes = list(getattr(value, "__dict__", {}).values()) if not isinstance(value, type) else []
    return members + (attributes if members else [one for one in attributes if isinstance(one, types.FunctionType)])


def is_users_class(kind: type) -> bool:
    return any(isinstance(one, types.FunctionType) and _is_users_code(one.__code__) for one in vars(kind).values())


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


def _names(code: types.CodeType) -> Iterator[str]:
    return (name for one in _codes(code) for name in one.co_names)


def _raises(code: types.CodeType) -> bool:
    """Something other than a failed assertion. AutoGraph adds a bare `raise` to each return."""
    for one in _codes(code):
        is_asserting = False
        for step in dis.get_instructions(one):
            if step.opname == "LOAD_ASSERTION_ERROR" or step.argval == "AssertionError":
                is_asserting = True
            elif step.opname == "RAISE_VARARGS" and step.arg:
                if not is_asserting:
                    return True
                is_asserting = False
    return False


def global_values(function: types.FunctionType) -> List[Any]:
    return [function.__globals__[name] for name in _names(function.__code__) if name in function.__globals__]


def contents(cell: Any) -> List[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []
