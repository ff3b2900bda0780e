"""Adds the text of a source line to a frame that the probe saw."""

import ast
import linecache
import os
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

from graphaudit._formats.notebook import read_cells
from graphaudit._model.errors import FileError
from graphaudit._model.live import Location
from graphaudit._probe.cells import split_cell
from graphaudit._probe.events import Frame


def locate(frame: Frame | None, words: Sequence[str] = ()) -> Location | None:
    """Before Python 3.8 a frame can name any line of its statement; one of `words` then finds the right one."""
    if not frame:
        return None
    (file, cell), line, function = split_cell(frame[0]), frame[1], frame[2] or "<lambda>"
    lines = _lines(file, cell)
    if not 0 < line <= len(lines):
        return Location(file, line, function, cell=cell)
    if words and not any(word in lines[line - 1] for word in words):
        nearest_first = sorted(_statement_around(lines, line), key=lambda other: abs(other - line))
        line = next((other for other in nearest_first if any(word in lines[other - 1] for word in words)), line)
    return Location(file, line, function, lines[line - 1].strip(), cell)


def _lines(file: str, cell: int | None) -> list[str]:
    if cell is None:
        linecache.checkcache(file)
        return linecache.getlines(file)
    with suppress(FileError, OSError):
        return _cells(file, os.stat(file).st_mtime_ns).get(cell, [])
    return []


@lru_cache(maxsize=4)
def _cells(file: str, _modified: int) -> dict[int, list[str]]:
    return {cell.number: [line + "\n" for line in cell.source.split("\n")] for cell in read_cells(file)}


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
