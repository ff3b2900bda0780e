"""Lines and tables for a terminal. Whatever comes from a user's file passes through `printable`."""

import os
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

import click

_WIDEST, _NARROWEST = 110, 60
_LONGEST_CELL = 72


def printable(text: str) -> str:
    """Spells out control characters, so that a name cannot move the cursor or forge a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def _cells(text: str) -> int:
    return len(text) if text.isascii() else sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def _width() -> int:
    try:
        return max(_NARROWEST, min(_WIDEST, os.get_terminal_size().columns - 1))
    except OSError:
        return _WIDEST


def heading(text: str, detail: str = "") -> str:
    return click.style(printable(text), bold=True) + (f"  {printable(detail)}" if detail else "")


def paragraph(text: str, indent: int = 0, first_indent: int | None = None) -> list[str]:
    first = " " * (indent if first_indent is None else first_indent)
    return textwrap.wrap(
        printable(text), _width(), initial_indent=first, subsequent_indent=" " * indent,
        break_long_words=False, break_on_hyphens=False,
    )  # fmt: skip


def shorten(text: str, length: int = _LONGEST_CELL) -> str:
    half = (length - 3) // 2
    return text if len(text) <= length else f"{text[:half]}...{text[-half:]}"


def table(rows: Iterable[Sequence[str]], align: str, indent: int = 2, header: Sequence[str] = ()) -> list[str]:
    """`align` has an "l" or an "r" for each column."""
    cleaned = [[shorten(printable(cell)) for cell in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(_cells, column)) for column in zip(*cleaned, strict=True)]
    lines = []
    for row in cleaned:
        gaps = [" " * (width - _cells(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            cell + gap if side == "l" else gap + cell
            for cell, gap, side in zip(row, gaps, align, strict=True)
            if cell + gap
        ]
        lines.append((" " * indent + "  ".join(cells)).rstrip())
    if header:
        lines[0] = click.style(lines[0], dim=True)
    return lines
