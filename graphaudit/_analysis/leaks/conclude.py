"""Turns what was seen of a traced script into its report."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from graphaudit._analysis.causes import fixes
from graphaudit._analysis.causes.tally import SUMMARIES
from graphaudit._analysis.graph.constants import DATASET, INITIAL_VALUE, LOOKUP_TABLE, OPERAND
from graphaudit._analysis.leaks import memory
from graphaudit._analysis.leaks.leak_sites import SiteTally
from graphaudit._analysis.leaks.memory import Cache, Reading
from graphaudit._analysis.leaks.retraces import Trace, find_retraces
from graphaudit._analysis.pipelines.checks import caches_endless_input, input_findings, is_memory_cache
from graphaudit._analysis.pipelines.labels import Locate, where
from graphaudit._analysis.pipelines.length import Lengths
from graphaudit._analysis.pipelines.stages import Stage
from graphaudit._model.live import ConstantSite, LeakSite, Location, Sample, TraceResult
from graphaudit._model.result import Finding, worst_first
from graphaudit._model.units import MIB, format_bytes, format_number, plural

_LISTED = 5
_SAMPLES_KEPT = 300
_ROLES = {"variable": INITIAL_VALUE, "table": LOOKUP_TABLE, "dataset": DATASET, "": OPERAND}
_WATCHABLE = {
    "ops": "new ops",
    "retracing": "tf.function retracing",
    "profiler": "the profiler",
    "tapes": "gradient tapes",
}


@dataclass
class Recording:
    steps: int = 0
    ended_by: str = "script"  # or "steps", "timeout", "interrupt", "crash"
    sites: SiteTally = field(default_factory=SiteTally)
    constants: dict[Location, list[int]] = field(default_factory=dict)  # line -> count, bytes
    made_for: dict[tuple[str, int], str] = field(default_factory=dict)  # line -> a key of _ROLES, or ""
    traces: list[Trace] = field(default_factory=list)
    reused: set[int] = field(default_factory=set)
    readings: list[Reading] = field(default_factory=list)
    waits: list[tuple[int, float]] = field(default_factory=list)  # step, seconds
    pipelines: list[Stage] = field(default_factory=list)
    watched: dict[str, bool] = field(default_factory=dict)


def conclude(
    script: str, version: str | None, recording: Recording, findings: list[Finding], locate: Locate
) -> TraceResult:
    readings, sites = recording.readings, recording.sites.sites(recording.steps)
    retraces = find_retraces(recording.traces, recording.reused)
    lengths = Lengths(generators_restart=True)
    stages = [stage for source in recording.pipelines for stage in source.walk() if is_memory_cache(stage)]
    caches = [Cache(where(stage, locate), caches_endless_input(stage, lengths)) for stage in stages]
    of_memory = memory.memory_findings(readings, caches, is_explained=bool(sites or retraces))
    # Each of these faults is told once, by the check that knows most about it.
    told = {"large-constant"} | {"cache-after-repeat" for one in of_memory if one.evidence["kind"] == "cache"}
    of_input = [finding for finding in input_findings(recording.pipelines, version, locate) if finding.code not in told]
    constants = [
        ConstantSite(line.file, line.line, line.function, line.source, *sums)
        for line, sums in recording.constants.items()
    ]
    constants.sort(key=lambda site: -site.bytes)
    # The first steps are slow for reasons of their own.
    settled = readings[2:]
    tenth = max(3, len(settled) // 10)
    times = (memory.step_seconds(settled[:tenth]), memory.step_seconds(settled[-tenth:]))
    growth = memory.growth(readings)
    findings = [
        *findings,
        *_growth_findings(sites),
        *(finding for _, finding in retraces),
        *of_memory,
        *_constant_findings(constants, sites, recording.made_for),
        *of_input,
    ]
    return TraceResult(
        findings=worst_first(findings),
        script=script,
        tensorflow_version=version,
        ended_by=recording.ended_by,
        steps=recording.steps,
        sites=sites,
        retraces=tuple(retrace for retrace, _ in retraces),
        constant_sites=tuple(constants),
        first_step_seconds=times[0],
        last_step_seconds=times[1],
        resident_bytes_per_step=growth.per_step if growth else None,
        input_wait_share=_wait_share(recording),
        not_watched=tuple(name for key, name in _WATCHABLE.items() if not recording.watched.get(key)),
        samples=tuple(_samples(readings)),
    )


def _growth_findings(sites: Sequence[LeakSite]) -> Iterator[Finding]:
    by_kind = defaultdict(list)
    for site in sites:
        by_kind[site.kind].append(site)
    for kind, group in by_kind.items():
        ops, size = sum(site.ops_per_step for site in group), sum(site.bytes_per_step for site in group)
        data = f" and {format_bytes(size)} of constants" if size >= 64 else ""
        message = (
            f"{plural(len(group), 'line adds', 'lines add')} {format_number(ops)} ops{data} a step. {SUMMARIES[kind]}."
        )
        yield Finding(
            "graph-growth",
            "warning",
            message,
            fixes.for_causes([kind]),
            {"kind": kind, "count": len(group), "sites": group[:_LISTED]},
        )


def _constant_findings(
    constants: Sequence[ConstantSite], leaks: Sequence[LeakSite], made_for: Mapping[tuple[str, int], str]
) -> Iterator[Finding]:
    leaking = {(site.file, site.line) for site in leaks}
    if listed := [site for site in constants if (site.file, site.line) not in leaking]:
        total = sum(site.bytes for site in listed)
        roles = [_ROLES[made_for[site.file, site.line]] for site in listed[:_LISTED]]
        # A line that only makes a tensor may hand it to a variable later, which must stay trainable.
        roles += [INITIAL_VALUE] * (OPERAND in roles)
        message = (
            f"{plural(len(listed), 'line embeds', 'lines embed')} "
            f"{format_bytes(total)} of large constants in the graph."
        )
        evidence = {"count": len(listed), "bytes": total, "sites": listed[:_LISTED]}
        yield Finding(
            "large-constant", "warning" if total >= MIB else "info", message, fixes.for_roles(roles), evidence
        )


def _wait_share(recording: Recording) -> float | None:
    late = memory.warm(recording.readings)
    seconds = memory.step_seconds(late)
    if not seconds:
        return None
    if late[-1].waited > late[0].waited:
        return min(1, (late[-1].waited - late[0].waited) / (late[-1].seconds - late[0].seconds))
    waits = [wait for step, wait in recording.waits if step >= late[0].step]
    return min(1, median(waits) / seconds) if waits else None


def _samples(readings: Sequence[Reading]) -> Iterator[Sample]:
    for before, after in pairwise(readings[:: -(-len(readings) // _SAMPLES_KEPT) or 1]):
        yield Sample(after.step, (after.seconds - before.seconds) / (after.step - before.step), after.resident_bytes)
