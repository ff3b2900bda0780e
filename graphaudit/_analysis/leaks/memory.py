"""Whether resident memory keeps growing once a script has warmed up, and what holds it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import Literal, NamedTuple

from graphaudit._analysis.pipelines.checks import CACHE_AFTER_REPEAT
from graphaudit._model.codes import Code, Keys
from graphaudit._model.live import Location
from graphaudit._model.result import Finding, Severity
from graphaudit._model.units import KIB, MIB, format_bytes

Holder = Literal["profiler", "tapes", "cache", "unknown"]

MEMORY_GROWTH = Code(
    name="memory-growth",
    topic="scripts",
    severity="warning",
    manual="Memory grows after warm-up. `kind` is `profiler`, `tapes`, `cache` or `unknown`, and the report has a fix "
    "for each. Only `info` for a cache that is still filling, or under 1 KiB a step.",
    evidence=[Keys("kind bytes_per_step location")],
    fix="Look for a list or dict that gains tensors or arrays at each step. Python's tracemalloc module shows where.",
)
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


class _Suspect(NamedTuple):
    holder: Holder
    how: str  # goes on from "memory grows by so much a step"
    fix: str
    location: Location | None
    severity: Severity = "warning"


def memory_findings(readings: Sequence[Reading], caches: Sequence[Cache], *, is_explained: bool) -> list[Finding]:
    """`is_explained` if the graph grows or a function is retraced, which takes memory too."""
    found = growth(readings)
    if found is None or found.total < _NOTABLE_WITH_SUSPECT:
        return []
    suspects = list(_known_holders(warm(readings), caches))
    if not suspects and not is_explained and found.is_steady and found.total >= _NOTABLE:
        suspects = [_best_guess(found, caches)]
    return [
        MEMORY_GROWTH.finding(
            f"memory grows by {format_bytes(found.per_step)} a step{suspect.how}",
            severity=suspect.severity,
            fix=suspect.fix,
            kind=suspect.holder,
            bytes_per_step=found.per_step,
            location=suspect.location,
        )
        for suspect in suspects
    ]


def _known_holders(late: Sequence[Reading], caches: Sequence[Cache]) -> Iterator[_Suspect]:
    last = late[-1]
    if all(reading.profiler for reading in late):
        how = ": the profiler was started and never stopped, so it records every op."
        fix = (
            "Trace one step, and then stop:\n"
            "  tf.summary.trace_on(graph=True, profiler=True)\n"
            "  train_step(batch)\n"
            "  tf.summary.trace_export(name, step, profiler_outdir=logdir)"
        )
        yield _Suspect("profiler", how, fix, last.profiler)
    if last.tapes - late[0].tapes >= _KEPT_TAPES:
        fix = "Keep the numbers and not the tape, which holds every tensor of its step:\n  history.append(float(loss))"
        yield _Suspect("tapes", f": {last.tapes:,} gradient tapes are still referenced.", fix, last.tape_site)
    if endless := next((cache for cache in caches if cache.is_endless), None):
        how = ": cache() keeps every element of an input that never ends."
        yield _Suspect("cache", how, CACHE_AFTER_REPEAT.fix, endless.location)


def _best_guess(found: Growth, caches: Sequence[Cache]) -> _Suspect:
    if caches:
        fix = "That ends after one pass. If the data does not fit in memory, cache to a file:\n  dataset.cache(path)"
        return _Suspect("cache", ", most likely because cache() is still filling.", fix, caches[0].location, "info")
    severity: Severity = "warning" if found.per_step >= KIB else "info"
    return _Suspect("unknown", " with no growing graph. The cause is unknown.", MEMORY_GROWTH.fix, None, severity)
