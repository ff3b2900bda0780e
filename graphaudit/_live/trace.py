"""Records the events of a traced script until it ends or is stopped."""

import os
from collections.abc import Sequence
from functools import cache

from graphaudit._analysis.graph.constants import role_from_stack
from graphaudit._analysis.leaks.conclude import ConstantsOfLine, ProcessRecord, TraceRecord
from graphaudit._analysis.leaks.memory import Reading
from graphaudit._analysis.leaks.retraces import Trace
from graphaudit._analysis.pipelines.stages import Pipelines, Stage
from graphaudit._formats.graph.read import read_graph
from graphaudit._live.decoding import Event
from graphaudit._live.source import locate
from graphaudit._live.watch import Watch
from graphaudit._model.graph import Tensor
from graphaudit._model.observations import Locate
from graphaudit._model.progress import listener
from graphaudit._probe import events

_MOST_READINGS = 4000


def record_trace(watch: Watch, timeout: float | None, steps: int | None = None) -> TraceRecord:
    """`steps` bounds those of all processes together."""
    record, locate_once = TraceRecord(), cache(locate)
    recorders: dict[int, _Recorder] = {}

    def note(event: Event | None) -> None:
        if isinstance(event, events.Heartbeat):
            listener.get().expect("Importing" if watch.is_importing else f"Step {record.steps:,}", None)
            if steps is not None and len(recorders) > 1 and record.steps > steps:
                record.ended_by = "steps"
        elif event is not None:
            if watch.sender not in recorders:
                record.processes.append(ProcessRecord())
                recorders[watch.sender] = _Recorder(record.processes[-1], locate_once)
            recorders[watch.sender].note(event)
            if isinstance(event, events.StepLimitReached):
                record.ended_by = "steps"

    try:
        while not watch.has_ended and record.ended_by == "script":
            note(watch.next_event())
            if timeout is not None and watch.clock >= timeout:
                record.ended_by = "timeout"
    except KeyboardInterrupt:
        record.ended_by = "interrupt"
    if watch.script.failure and record.ended_by == "script":
        record.ended_by = "crash"
    for event in watch.flush():
        note(event)
    return record


class _Recorder:
    """Of one process."""

    def __init__(self, record: ProcessRecord, locate: Locate) -> None:
        self._record, self._locate = record, locate

    def note(self, event: Event) -> None:
        record = self._record
        match event:
            case events.TraceProgress():
                record.steps, record.not_watched = max(record.steps, event.steps), event.not_watched
            case events.StepLimitReached():
                record.steps = event.steps
            case events.StackSeen():
                record.sites.stacks[event.number] = tuple(filter(None, map(self._locate, event.stack)))
            case events.OpsAdded():
                record.steps = max(record.steps, event.step)
                record.sites.add(event.tick, event.step, event.ops)
            case events.ConstantMade():
                self._note_constant(event)
            case events.FunctionTraced():
                arguments = {(part.name, part.aspect): part.text for part in event.arguments}
                definition, site = self._locate(event.definition), self._locate(event.site)
                record.traces.append(Trace(event.number, event.name, definition, site, arguments))
            case events.FunctionReused():
                record.reused.add(event.number)
            case events.Sampled():
                self._note_sample(event)
            case events.StepWaited():
                record.waits.append((event.step, event.seconds))
            case events.InputGraphWritten():
                record.pipelines += Pipelines(read_graph(event.path)).all()
            case events.DatasetIterated():
                record.pipelines.append(_eager_stage(event.stages, 0))

    def _note_constant(self, event: events.ConstantMade) -> None:
        if line := self._locate(event.site):
            made = self._record.constants.setdefault(line, ConstantsOfLine())
            made.count += 1
            made.bytes += event.size
            made.role = role_from_stack(event.library_files)

    def _note_sample(self, event: events.Sampled) -> None:
        readings = self._record.readings
        # Two threads can begin a step at once.
        if not readings or event.step > readings[-1].step:
            reading = Reading(
                step=event.step,
                seconds=event.seconds,
                resident_bytes=event.resident_bytes,
                profiler=self._locate(event.profiler),
                tapes=event.tapes,
                tape_site=self._locate(event.tape_site),
                waited=event.waited,
            )
            readings.append(reading)
        self._record.steps = max(self._record.steps, event.step)
        if len(readings) > _MOST_READINGS:
            del readings[1::2]


def _eager_stage(stages: Sequence[events.EagerStage], position: int) -> Stage:
    stage = stages[position]
    arguments = [os.fsencode(value) if isinstance(value, str) else value for value in stage.arguments]
    if stage.rows is not None:
        arguments = [Tensor("", (stage.rows,), 0, None, b"")]
    return Stage(
        kind=stage.kind,
        name=stage.kind,
        site=stage.site,
        inputs=tuple(_eager_stage(stages, source) for source in stage.inputs),
        arguments=tuple(arguments),
        attrs={"output_shapes": list(stage.shapes), "output_types": list(stage.dtypes)},
        function_ops=frozenset(stage.function_ops),
    )
