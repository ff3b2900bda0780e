"""Adds the text of a source line to a frame that the probe saw."""

import ast
import linecache
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress

from graphaudit._model.live import Location
from graphaudit._probe.events import Frame


def locate(frame: Frame | None, words: Sequence[str] = ()) -> Location | None:
    """Before Python 3.8 a frame can name any line of its statement; one of `words` then finds the right one."""
    if not frame:
        return None
    file, line, function = frame
    function = function or "<lambda>"
    linecache.checkcache(file)
    lines = linecache.getlines(file)
    if not 0 < line <= len(lines):
        return Location(file, line, function)
    if words and not any(word in lines[line - 1] for word in words):
        nearest_first = sorted(_statement_around(lines, line), key=lambda other: abs(other - line))
        line = next((other for other in nearest_first if any(word in lines[other - 1] for word in words)), line)
    return Location(file, line, function, lines[line - 1].strip())


def locate_all(stack: Iterable[Frame]) -> tuple[Location, ...]:
    return tuple(filter(None, map(locate, stack)))


def _statement_around(lines: list[str], line: int) -> range:
    with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for node in ast.walk(ast.parse("".join(lines))):
            if (
                isinstance(node, ast.stmt)
                and not hasattr(node, "body")
                and node.lineno <= line <= (node.end_lineno or 0)
            ):
                return range(node.lineno, (node.end_lineno or 0) + 1)
    return range(0)
