"""Records the events of a traced script until it ends or is stopped."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from graphaudit._analysis.leaks.conclude import Recording
from graphaudit._analysis.leaks.memory import Reading
from graphaudit._analysis.leaks.retraces import Trace
from graphaudit._analysis.pipelines.stages import Pipelines, Stage
from graphaudit._formats.graph.read import read_graph
from graphaudit._live.child import Event
from graphaudit._live.source import locate
from graphaudit._live.watch import Watch
from graphaudit._model.graph import Tensor
from graphaudit._model.live import Location
from graphaudit._model.progress import listener

_MOST_READINGS = 4000


class Recorder:
    def __init__(self) -> None:
        self._recording = Recording()
        self._locate_cached = cache(locate)

    def record(self, watch: Watch, timeout: float | None) -> Recording:
        recording = self._recording
        try:
            while not watch.has_ended and recording.ended_by == "script":
                if event := watch.next_event():
                    self._add(event)
                if timeout is not None and watch.clock >= timeout:
                    recording.ended_by = "timeout"
        except KeyboardInterrupt:
            recording.ended_by = "interrupt"
        if watch.failure:
            recording.ended_by = "crash"
        for event in watch.flush():
            self._add(event)
        return recording

    def _locate(self, frame: Sequence[Any] | None) -> Location | None:
        return self._locate_cached(tuple(frame)) if frame else None

    def _add(self, event: Event) -> None:
        recording, kind = self._recording, event["type"]
        if kind == "pulse":
            recording.steps, recording.watched = max(recording.steps, event["steps"]), event["watched"]
            listener.get().expect("Importing" if event["importing"] else f"Step {recording.steps:,}", None)
        elif kind == "limit":
            recording.steps, recording.ended_by = event["steps"], "steps"
        elif kind == "stack":
            recording.sites.stacks[event["number"]] = tuple(filter(None, map(self._locate, event["stack"])))
        elif kind == "ops":
            recording.steps = max(recording.steps, event["step"])
            recording.sites.add(event["tick"], event["step"], event["ops"])
        elif kind == "constant" and event["stack"] and (line := self._locate(event["stack"][0])):
            count, size = recording.constants.get(line, (0, 0))
            recording.constants[line] = [count + 1, size + event["bytes"]]
            recording.made_for[line.file, line.line] = event["made_for"]
        elif kind == "traced":
            places = map(self._locate, (event["definition"], event["site"]))
            recording.traces.append(
                Trace(event["number"], event["name"], next(places), next(places), event["arguments"])
            )
        elif kind == "reused":
            recording.reused.add(event["number"])
        elif kind == "sample":
            self._add_reading(event)
        elif kind == "waited":
            recording.waits.append((event["step"], event["seconds"]))
        elif kind == "graph":
            recording.pipelines += [
                stage for stages in Pipelines(read_graph(event["path"])).by_iterator().values() for stage in stages
            ]
        elif kind == "dataset":
            recording.pipelines.append(_eager_stage(event["stages"], 0))

    def _add_reading(self, event: Event) -> None:
        readings = self._recording.readings
        profiler, tape = self._locate(event["profiler"]), self._locate(event["tape_site"])
        # Two threads can begin a step at once.
        if not readings or event["step"] > readings[-1].step:
            readings.append(
                Reading(
                    event["step"],
                    event["seconds"],
                    event["resident_bytes"],
                    profiler,
                    event["tapes"],
                    tape,
                    event["waited"],
                )
            )
        self._recording.steps = max(self._recording.steps, event["step"])
        if len(readings) > _MOST_READINGS:
            del readings[1::2]


def _eager_stage(stages: list[dict[str, Any]], position: int) -> Stage:
    stage = stages[position]
    arguments = [value.encode() if isinstance(value, str) else value for value in stage["arguments"]]
    if stage["rows"] and stage["rows"][0] >= 0:
        arguments = [Tensor("", tuple(stage["rows"]), 0, None, b"")]
    return Stage(
        stage["kind"],
        stage["kind"],
        stage["site"] and tuple(stage["site"]),
        tuple(_eager_stage(stages, source) for source in stage["inputs"]),
        arguments=tuple(arguments),
        attrs={"output_shapes": stage["shapes"], "output_types": stage["dtypes"]},
        function_ops=frozenset(stage["function_ops"]),
    )
