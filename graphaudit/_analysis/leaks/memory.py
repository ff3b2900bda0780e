"""Whether resident memory keeps growing once a script has warmed up, and what holds it."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from graphaudit._analysis.causes import fixes
from graphaudit._model.live import Location
from graphaudit._model.result import Finding, Severity
from graphaudit._model.units import KIB, MIB, format_bytes

_FEWEST_STEPS = 20
_PARTS = 4
# Allocators settle by several megabytes, so growth without a known cause must be more than that.
_NOTABLE, _NOTABLE_WITH_SUSPECT = 8 * MIB, MIB // 2
_KEPT_TAPES = 8


class Reading(NamedTuple):
    step: int
    seconds: float
    resident_bytes: int
    profiler: Location | None = None
    tapes: int = 0
    tape_site: Location | None = None
    waited: float = 0


class Cache(NamedTuple):
    location: Location | None
    is_endless: bool


class Growth(NamedTuple):
    per_step: float
    total: int
    is_steady: bool


def warm(readings: Sequence[Reading]) -> Sequence[Reading]:
    """All after the first quarter of the steps."""
    return [reading for reading in readings if 4 * reading.step >= readings[-1].step]


def step_seconds(readings: Sequence[Reading]) -> float | None:
    times = [(after.seconds - before.seconds) / (after.step - before.step) for before, after in pairwise(readings)]
    return median(times) if times else None


def growth(readings: Sequence[Reading]) -> Growth | None:
    """Compares the lowest reading of each part, since garbage comes and goes."""
    late = warm(readings)
    if len(late) < _PARTS or late[-1].step < _FEWEST_STEPS:
        return None
    span = late[-1].step - late[0].step + 1
    parts = [
        [reading for reading in late if _PARTS * (reading.step - late[0].step) // span == part]
        for part in range(_PARTS)
    ]
    lows = [min(part, key=lambda reading: reading.resident_bytes) for part in parts if part]
    if len(lows) < _PARTS - 1:
        return None
    total = lows[-1].resident_bytes - lows[0].resident_bytes
    # At first a leak only fills memory that was freed earlier, so it is the end that counts.
    is_steady = all(
        8 * (after.resident_bytes - before.resident_bytes) > total > 0 for before, after in pairwise(lows[-3:])
    )
    return Growth(total / (lows[-1].step - lows[0].step), total, is_steady)


def memory_findings(readings: Sequence[Reading], caches: Sequence[Cache], *, is_explained: bool) -> list[Finding]:
    """`is_explained` if the graph grows or a function is retraced, which takes memory too."""
    found = growth(readings)
    if found is None or found.total < _NOTABLE_WITH_SUSPECT:
        return []
    late, last = warm(readings), readings[-1]
    rate = f"memory grows by {format_bytes(found.per_step)} a step"

    def finding(severity: Severity, kind: str, message: str, fix: str, location: Location | None) -> Finding:
        return Finding(
            "memory-growth",
            severity,
            f"{rate}{message}",
            fix,
            {"kind": kind, "bytes_per_step": found.per_step, "location": location},
        )

    known = []
    if all(reading.profiler for reading in late):
        fix = (
            "Trace one step, and then stop:\n  tf.summary.trace_on(graph=True, "
            "profiler=True)\n  train_step(batch)\n  tf.summary.trace_export(name, step, profiler_outdir=logdir)"
        )
        known.append(
            finding(
                "warning",
                "profiler",
                ": the profiler was started and never stopped, so it records every op.",
                fix,
                last.profiler,
            )
        )
    if last.tapes - late[0].tapes >= _KEPT_TAPES:
        fix = "Keep the numbers and not the tape, which holds every tensor of its step:\n  history.append(float(loss))"
        known.append(
            finding("warning", "tapes", f": {last.tapes:,} gradient tapes are still referenced.", fix, last.tape_site)
        )
    if endless := next((cache for cache in caches if cache.is_endless), None):
        fix = fixes.CACHE_BEFORE_REPEAT
        known.append(
            finding(
                "warning", "cache", ": cache() keeps every element of an input that never ends.", fix, endless.location
            )
        )
    if known or is_explained or not found.is_steady or found.total < _NOTABLE:
        return known
    if caches:
        fix = "That ends after one pass. If the data does not fit in memory, cache to a file:\n  dataset.cache(path)"
        return [finding("info", "cache", ", most likely because cache() is still filling.", fix, caches[0].location)]
    fix = "Look for a list or dict that gains tensors or arrays at each step. Python's tracemalloc module shows where."
    return [
        finding(
            "warning" if found.per_step >= KIB else "info",
            "unknown",
            " with no growing graph. The cause is unknown.",
            fix,
            None,
        )
    ]
