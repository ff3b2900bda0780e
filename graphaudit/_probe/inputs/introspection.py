"""Looks through a function's code for names, without running it."""

import types
from typing import Any, Iterator, List, Set

from .. import frames

_SEARCH_DEPTH = 6


def mentions(value: Any, words: Set[str], *, in_libraries: bool = False) -> bool:
    """Whether a function, or one that it wraps or calls by name, uses any of these names."""
    seen: Set[int] = set()
    level = [value]
    for _ in range(_SEARCH_DEPTH):
        following: List[Any] = []
        for item in level:
            if id(item) in seen or not callable(item):
                continue
            seen.add(id(item))
            if isinstance(item, (types.BuiltinFunctionType, type(iter([]).__next__))) and item.__name__ in words:
                return True
            if isinstance(item, types.FunctionType):
                names = (
                    set(_names(item.__code__)) if in_libraries or frames.is_users(item.__code__.co_filename) else set()
                )
                if names & words:
                    return True
                following += [item.__globals__[name] for name in names if name in item.__globals__ and not in_libraries]
                following += _cell_contents(item)
            else:
                following += [getattr(item, name, None) for name in ("__func__", "func", "_func")]
                owner = type(getattr(item, "__self__", item))
                following += [
                    member
                    for base in owner.__mro__[:-1]
                    for member in vars(base).values()
                    if isinstance(member, types.FunctionType)
                ]
        level = following
    return False


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def _cell_contents(function: types.FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            continue
