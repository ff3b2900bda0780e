"""Whether resident memory keeps growing once a script has warmed up, and what holds it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median
from typing import Literal, NamedTuple

from graphaudit._analysis.fixes import speed
from graphaudit._analysis.fixes.fix import first_fitting
from graphaudit._analysis.pipelines.checks import CACHE_AFTER_REPEAT
from graphaudit._model.codes import Code, Keys
from graphaudit._model.live import Location
from graphaudit._model.result import Finding, Severity
from graphaudit._model.units import KIB, MIB, format_bytes

Holder = Literal["profiler", "tapes", "cache", "graphs", "shuffle", "unknown"]

MEMORY_GROWTH = Code(
    name="memory-growth",
    topic="scripts",
    severity="warning",
    manual="Memory grows after warm-up. `kind` is `profiler`, `tapes`, `cache`, `graphs`, `shuffle` or `unknown`, "
    "and the report has a fix for each. Only `info` for a cache that is still filling, or under 1 KiB a step.",
    evidence=[Keys("kind bytes_per_step location"), Keys("kind location chain", "from `check`")],
    fix="Look for a list or dict that gains tensors or arrays at each step. Python's tracemalloc module shows where.",
)
_FEWEST_STEPS = 20
_PARTS = 4
# Allocators settle by several megabytes, so growth without a known cause must be more than that.
_NOTABLE, _NOTABLE_WITH_SUSPECT = 8 * MIB, MIB // 2
_KEPT_TAPES, _MANY_RESTARTS = 8, 3


class Reading(NamedTuple):
    step: int
    seconds: float
    resident_bytes: int
    profiler: Location | None = None
    tapes: int = 0
    tape_site: Location | None = None
    waited: float = 0
    feeder: Location | None = None
    restarts: int = 0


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


class KeptGraphs(NamedTuple):
    graphs: int
    holder: str
    name: str
    location: Location | None


class Holders(NamedTuple):
    """What else is known that could hold memory."""

    caches: Sequence[Cache] = ()
    shuffles: Sequence[Location | None] = ()
    graphs: KeptGraphs | None = None


def memory_findings(
    readings: Sequence[Reading], holders: Holders, version: str | None, *, is_explained: bool
) -> list[Finding]:
    """`is_explained` if the graph grows or a function is retraced, which takes memory too."""
    found = growth(readings) or Growth(0, 0, is_steady=False)
    is_notable = found.is_steady and found.total >= _NOTABLE
    suspects: list[_Suspect] = []
    if found.total >= _NOTABLE_WITH_SUSPECT:
        suspects += _known_holders(warm(readings), holders.caches, version)
    # A script may keep its graphs on purpose, as an ensemble does; an optimizer never means to.
    if holders.graphs and (holders.graphs.holder == "optimizer" or is_notable):
        suspects.append(_kept_graphs(holders.graphs, version))
    if not suspects and not is_explained and is_notable:
        suspects = [_best_guess(found, warm(readings), holders, version)]
    rate = (
        f"memory grows by {format_bytes(found.per_step)} a step" if found.per_step > 0 else "memory is not given back"
    )
    return [
        MEMORY_GROWTH.finding(
            rate + suspect.how,
            severity=suspect.severity,
            fix=suspect.fix,
            kind=suspect.holder,
            bytes_per_step=found.per_step,
            location=suspect.location,
        )
        for suspect in suspects
    ]


def _known_holders(late: Sequence[Reading], caches: Sequence[Cache], version: str | None) -> Iterator[_Suspect]:
    last = late[-1]
    if all(reading.profiler for reading in late):
        how = ": the profiler was started and never stopped, so it records every op."
        fix = first_fitting(version, speed.STOP_PROFILER, "Stop the profiler after a few steps.")
        yield _Suspect("profiler", how, fix, last.profiler)
    if last.tapes - late[0].tapes >= _KEPT_TAPES:
        fix = first_fitting(version, speed.KEEP_NUMBERS, "Keep the numbers, and not the tape.")
        yield _Suspect("tapes", f": {last.tapes:,} gradient tapes are still referenced.", fix, last.tape_site)
    if endless := next((cache for cache in caches if cache.is_endless), None):
        how = ": cache() keeps every element of an input that never ends."
        yield _Suspect("cache", how, CACHE_AFTER_REPEAT.fix, endless.location)


def _kept_graphs(kept: KeptGraphs, version: str | None) -> _Suspect:
    how = f": {kept.graphs:,} graphs are still alive that are no longer run"
    if kept.holder == "optimizer":
        fix = first_fitting(
            version, speed.OPTIMIZER_FACTORY, "Make a new optimizer for each graph, as in the model_fn."
        )
        return _Suspect("graphs", f"{how}, held by one optimizer object, this {kept.name}.", fix, kept.location)
    fix = "Keep the numbers from each round, and not its tensors, session or model: any of those holds the whole graph."
    return _Suspect("graphs", f"{how}, held by `{kept.name}`." if kept.holder else f"{how}.", fix, None)


def _best_guess(found: Growth, late: Sequence[Reading], holders: Holders, version: str | None) -> _Suspect:
    restarts = late[-1].restarts - late[0].restarts
    if holders.shuffles and restarts >= _MANY_RESTARTS:
        how = f", about {format_bytes(found.total / restarts)} each time that its shuffle buffer is made anew."
        fix = first_fitting(version, speed.SHUFFLE_IN_ONE_ITERATOR)
        return _Suspect(
            "shuffle", how, f"{fix}\nOr shuffle indices, with a smaller buffer of rows.", holders.shuffles[0]
        )
    if holders.caches:
        fix = f"That ends after one pass. {speed.CACHE_TO_FILE.text(version)}"
        how = ", most likely because cache() is still filling."
        return _Suspect("cache", how, fix, holders.caches[0].location, "info")
    severity: Severity = "warning" if found.per_step >= KIB else "info"
    each_epoch = f" That is {format_bytes(found.total / restarts)} an epoch." if restarts >= _MANY_RESTARTS else ""
    how = f" with no growing graph.{each_epoch} The cause is unknown."
    return _Suspect("unknown", how, MEMORY_GROWTH.fix, None, severity)
