"""The geometry of a line chart. The page's template draws it."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from graphaudit._model.units import format_bytes

WIDTH, HEIGHT = 520, 240
LEFT, RIGHT, TOP, BOTTOM = 74, 496, 16, 198
_MOST_DOTS = 40
Point = tuple[float, float]


class Chart(NamedTuple):
    title: str
    x_title: str
    line: list[Point]
    dots: list[tuple[float, float, str]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    forecast: list[Point]
    limit: float | None


def _ticks(low: float, high: float, unit: float = 1) -> list[float]:
    rough = (high - low) / unit / 5
    power = 10 ** math.floor(math.log10(rough))
    gap = unit * next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [gap * number for number in range(math.ceil(low / gap), math.floor(high / gap) + 1)]


def line_chart(
    title: str, x_title: str, points: Sequence[Point], show: Callable[[float], str], limit: Point | None = None
) -> Chart:
    """`limit` is where a dashed forecast meets a limit line."""
    everything = [*points, *([limit] if limit else [])]
    low, high = min(x for x, _ in everything), max(x for x, _ in everything)
    high, top = max(high, low + 1), 1.1 * max(y for _, y in everything) or 1

    def place(x: float, y: float) -> Point:
        return round(LEFT + (RIGHT - LEFT) * (x - low) / (high - low), 1), round(BOTTOM - (BOTTOM - TOP) * y / top, 1)

    unit = 1024 ** int(math.log(max(1, top), 1024)) if show is format_bytes else 1
    return Chart(
        title,
        x_title,
        [place(*point) for point in points],
        [(*place(x, y), f"{x_title} {x:,.0f}: {show(y)}") for x, y in points] if len(points) <= _MOST_DOTS else [],
        [(place(x, 0)[0], f"{x:,.0f}") for x in _ticks(low, high) if x == int(x)],
        [(place(low, y)[1], show(y)) for y in _ticks(0, top, unit)],
        [place(*points[-1]), place(*limit)] if limit else [],
        place(*limit)[1] if limit else None,
    )
