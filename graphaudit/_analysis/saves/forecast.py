"""How fast a series grows, and when it will no longer fit in a graph."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from graphaudit._model.reports import Rate
from graphaudit._model.units import GRAPH_LIMIT

_ACCELERATION = 1.05


class Point(NamedTuple):
    step: int | None
    nodes: int
    file_bytes: int
    constant_bytes: int
    binary_bytes: int


class Forecast(NamedTuple):
    per_save: Rate | None = None
    per_step: Rate | None = None
    saves_left: int | None = None  # the next save is number 1; 0 means that the limit has been passed
    limit_step: int | None = None


def _rate(first: Point, last: Point, span: int) -> Rate:
    return Rate(
        (last.nodes - first.nodes) / span,
        (last.file_bytes - first.file_bytes) / span,
        (last.constant_bytes - first.constant_bytes) / span,
    )


def forecast(points: Sequence[Point], *, is_steady: bool) -> Forecast:
    """Something that grew once, and then stopped, gets rates but no date."""
    first, last = points[0], points[-1]
    steps = [point.step for point in points if point.step is not None]
    has_steps = len(steps) == len(points) and all(before < after for before, after in pairwise(steps))
    times = steps if has_steps else list(range(len(points)))
    rates = Forecast(
        _rate(first, last, len(points) - 1), _rate(first, last, times[-1] - times[0]) if has_steps else None
    )
    if over := [point for point in points if point.binary_bytes >= GRAPH_LIMIT]:
        return rates._replace(saves_left=0, limit_step=over[0].step)
    if not is_steady or last.binary_bytes <= first.binary_bytes:
        return rates
    gaps = sorted(after - before for before, after in pairwise(times))
    gap = gaps[len(gaps) // 2]
    saves_left = math.ceil(_time_to_limit(times, [point.binary_bytes for point in points]) / gap)
    return rates._replace(saves_left=saves_left, limit_step=times[-1] + saves_left * gap if has_steps else None)


def _time_to_limit(times: Sequence[int], sizes: Sequence[int]) -> float:
    room = GRAPH_LIMIT - sizes[-1]
    intervals = list(pairwise(range(len(times))))
    speeds = [(sizes[after] - sizes[before]) / (times[after] - times[before]) for before, after in intervals]
    accelerates = len(speeds) > 2 and all(a < b for a, b in pairwise(speeds)) and speeds[-1] > _ACCELERATION * speeds[0]
    if not accelerates:
        return room * (times[-1] - times[0]) / (sizes[-1] - sizes[0])
    # Each copy is larger than the last, as when a growing list is logged: size is quadratic in time.
    middles = [(times[before] + times[after]) / 2 for before, after in intervals]
    acceleration = (speeds[-1] - speeds[0]) / (middles[-1] - middles[0])
    speed = speeds[-1] + acceleration * (times[-1] - middles[-1])
    return (math.sqrt(speed * speed + 2 * acceleration * room) - speed) / acceleration
