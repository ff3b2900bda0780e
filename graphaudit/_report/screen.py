"""Fits a text report to one screen."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

SCREEN_LINES = 40
_HINT = "--full shows all of this report."


class Fold(NamedTuple):
    """A part that is shown in `full` if there is room, unless it is only a `detail`."""

    full: Iterable[str]
    brief: Sequence[str] = ()
    is_detail: bool = False


Part = str | Fold


def unfolded(parts: Iterable[Part]) -> Iterator[str]:
    return (line for part in parts for line in ([part] if isinstance(part, str) else part.full))


def fitted(parts: Iterable[Part], room: int = SCREEN_LINES) -> list[str]:
    """The earlier folds have the first claim on the room."""
    folds = [Fold([part], [part]) if isinstance(part, str) else part for part in parts]
    spare = room - sum(len(fold.brief) for fold in folds) - 2
    lines, is_whole = list[str](), True
    for fold in folds:
        # Of a long report, most is never put into words.
        full = list(islice(fold.full, len(fold.brief) + (0 if fold.is_detail else max(0, spare)) + 1))
        extra = len(full) - len(fold.brief)
        is_open = extra <= max(0, spare) and not fold.is_detail
        spare -= extra if is_open else 0
        is_whole = is_whole and (is_open or full == list(fold.brief))
        lines += full if is_open else fold.brief
    while lines and not lines[-1]:
        lines.pop()
    return lines if is_whole else [*lines, "", _HINT]
