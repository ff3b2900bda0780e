"""Says what became of one Estimator call, from what was seen of it."""

import math
from functools import cached_property
from typing import NamedTuple

from graphaudit._analysis import dataflow
from graphaudit._analysis.drawing import Locate, label, where
from graphaudit._analysis.length import ENDLESS_UNLESS_EMPTY, FINITE, UNKNOWN, Length, Lengths
from graphaudit._analysis.stages import Stage
from graphaudit._model.live import Location
from graphaudit._model.observations import Call, Stall
from graphaudit._model.units import format_number, plural

BUSY_SHARE = 0.3
_STEPS_TO_BE_SURE = 3
# A script may stop reading predictions by itself, so those must flow for a while first.
_PREDICTING_SECONDS, _PREDICTING_STEPS = 1.0, 100
_SECONDS_TO_BE_SURE = 0.3
_BOUND = "Or bound the call:\n  estimator.evaluate(input_fn, steps=rows // batch_size)"
_ENDLESS_FIXES = {
    dataflow.TENSORS: "Plain tensors never run out. Return a dataset, which ends after one pass:\n"
    "  return tf.data.Dataset.from_tensor_slices((features, labels)).batch(32)",
    dataflow.ARRAYS: "Go through the data once:\n  numpy_input_fn(x, y, num_epochs=1, shuffle=False)",
    dataflow.PRODUCER: "Go through the files once:\n  tf.train.string_input_producer(files, num_epochs=1)",
    "Repeat": "Repeat only for training:\n  if mode == tf.estimator.ModeKeys.TRAIN:\n      dataset = dataset.repeat()",
    "Random": "Take a fixed number of batches:\n  dataset = dataset.take(100)",
}


class Verdict(NamedTuple):
    verdict: str
    summary: str
    fix: str = ""
    location: Location | None = None
    culprit: Stage | None = None


class Judge:
    def __init__(self, call: Call, locate: Locate) -> None:
        self.call, self._locate = call, locate
        self._name = f"{call.method}()"

    @cached_property
    def _flow(self) -> dataflow.Dataflow:
        assert self.call.graph is not None
        return dataflow.Dataflow(self.call.graph, self.call.fetches, self.call.runners)

    @property
    def sources(self) -> tuple[Stage, ...]:
        return self._flow.sources if self.call.graph else ()

    def _stages(self, *kinds: str) -> list[Stage]:
        return [stage for source in self.sources for stage in source.walk() if stage.kind in kinds]

    def _length(self) -> Length:
        passes = self.call.generators
        restart = bool(passes) and all(
            len(lengths) > 1 and len(set(lengths)) == 1 and lengths[0] > 0 for lengths in passes
        )
        return self._flow.length(generators_restart=restart) if self.call.graph else Length(UNKNOWN)

    def _where(self, stage: Stage | None) -> Location | None:
        return (stage and where(stage, self._locate)) or self.call.input_location or self.call.location

    def while_running(self) -> Verdict | None:
        """`endless`, as soon as it is certain."""
        call = self.call
        is_predicting = call.method == "predict"
        steps, seconds = (
            (_PREDICTING_STEPS, _PREDICTING_SECONDS) if is_predicting else (_STEPS_TO_BE_SURE, _SECONDS_TO_BE_SURE)
        )
        return self._endless() if call.steps >= steps and call.last_step_at - call.first_step_at >= seconds else None

    def _endless(self) -> Verdict | None:
        call = self.call
        if call.method == "train" or call.step_limit is not None or call.hook_may_stop or not call.steps:
            return None
        length = self._length()
        if length.kind < ENDLESS_UNLESS_EMPTY or length.culprit is None:
            return None
        bound = (
            "Or read only as many predictions as you need:\n  itertools.islice(predictions, rows)"
            if call.method == "predict"
            else _BOUND
        )
        fix = _ENDLESS_FIXES.get(length.culprit.kind, _ENDLESS_FIXES["Repeat"])
        summary = (
            f"{self._name} will never return: its input never ends, "
            f"because of {label(length.culprit)}, and nothing bounds it."
        )
        return Verdict("endless", summary, f"{fix}\n{bound}", self._where(length.culprit), length.culprit)

    def on_return(self) -> Verdict:
        call = self.call
        if call.steps or call.method == "train":
            seconds = format_number(call.now - call.started)
            return Verdict(
                "finished",
                f"{self._name} finished: {plural(call.steps, 'step')} in {seconds} s.",
                location=call.location,
            )
        suspect = next(
            iter(self._stages("Filter", "Skip", "Take", "TextLine", "TFRecord", "Generator", dataflow.READER)), None
        )
        outcome = (
            "Its metrics are over no rows, and mean nothing." if call.method == "evaluate" else "It predicted nothing."
        )
        fix = (
            "Check that the files have rows, that a filter keeps some, and that drop_remainder leaves one whole batch."
        )
        return Verdict(
            "empty", f"{self._name} returned without a single batch. {outcome}", fix, self._where(suspect), suspect
        )

    def on_timeout(self, stall: Stall, timeout: float) -> Verdict:
        call = self.call
        step_seconds = (call.last_step_at - call.first_step_at) / max(1, call.steps - 1)
        if call.steps and call.now - call.last_step_at < max(1, 3 * step_seconds, 0 if call.steps > 1 else timeout / 2):
            return self._endless() or self._still_stepping(step_seconds, timeout)
        waiting = next((frames[0] for frames in stall.threads[:-1] if frames), None) if stall.is_in_session else None
        own_line = next(iter(stall.threads[-1]), None)
        if call.method == "predict" and call.steps and not stall.is_in_session:
            return self.on_return()
        is_busy = stall.cpu_share >= BUSY_SHARE
        rejecting = self._rejecting_stage() if call.phase == "steps" else None
        is_fed = call.python_calls > 1 and call.now - call.last_python_call_at < max(1, timeout / 4)
        is_filling = call.shuffle_fill is not None or (is_fed and not (is_busy and rejecting))
        if call.phase == "steps" and is_filling:
            return self._filling(timeout)
        if call.phase == "input_fn" or (own_line and not stall.is_in_session and own_line != call.location):
            return self._stuck_in_python(stall, own_line, timeout)
        if call.phase != "steps" and is_busy:
            summary = f"{self._name} was still building or restoring its graph after {timeout:g} s."
            return Verdict("slow", summary, _try_longer(4 * timeout), call.location)
        step = (
            f"step {call.steps + 1} of {self._name} has not returned "
            f"after {call.now - (call.last_step_at or call.started):.0f} s"
        )
        return self._spinning(step, waiting, rejecting, timeout) if is_busy else self._blocked(step, waiting)

    def _rejecting_stage(self) -> Stage | None:
        """A stage that could throw away an endless input for ever."""
        lengths = Lengths(generators_restart=True)
        for stage in self._stages(
            "Filter", "ParallelFilter", "IgnoreErrors", "FlatMap", "Interleave", "ParallelInterleave", "Unique"
        ):
            if stage.inputs and lengths.of(stage.inputs[0]).kind != FINITE:
                return stage
        return next(
            (stage for stage in self._stages(dataflow.READER) if stage.inputs[0].kind == dataflow.PRODUCER), None
        )

    def _still_stepping(self, step_seconds: float, timeout: float) -> Verdict:
        call, length = self.call, self._length()
        total = call.step_limit if call.step_limit is not None else length.rows
        rate = f", {format_number(1 / step_seconds)} a second" if step_seconds else ""
        summary = f"{self._name} was still running after {timeout:g} s: {plural(call.steps, 'step')}{rate}."
        if total and step_seconds:
            summary += f" It should end after about {total:,} steps."
            return Verdict(
                "slow", summary, _try_longer(max(2 * timeout, timeout + 1.5 * total * step_seconds)), call.location
            )
        if length.kind == FINITE or call.step_limit is not None:
            return Verdict("slow", summary + " Its input does end.", _try_longer(4 * timeout), call.location)
        doubt = (
            f" It may never end, because of {label(length.culprit)}."
            if length.culprit
            else " Nothing shows whether its input ends."
        )
        fix = f"{_try_longer(4 * timeout)}\n{_BOUND}"
        return Verdict(
            "slow",
            summary + doubt,
            fix,
            self._where(length.culprit) if length.culprit else call.location,
            length.culprit,
        )

    def _filling(self, timeout: float) -> Verdict:
        call = self.call
        shuffle = next(iter(self._stages("Shuffle", "ShuffleAndRepeat")), None)
        size = shuffle and shuffle.argument(0)
        fill = call.shuffle_fill or (
            (call.python_calls, size) if isinstance(size, int) and call.python_calls < size else None
        )
        if fill is None:
            summary = (
                f"{self._name} had no next batch after {timeout:g} s, "
                f"but its Python input was still producing: {call.python_calls:,} items."
            )
            return Verdict("slow", summary, _try_longer(4 * timeout), self._where(None))
        summary = (
            f"{self._name} was still filling its shuffle buffer after {timeout:g} s: about {fill[0]:,} of {fill[1]:,}."
        )
        fix = (
            f"{_try_longer(1.5 * timeout * fill[1] / max(1, fill[0]))}\nEvaluation "
            "needs no shuffle; without it the first batch comes at once."
        )
        return Verdict("slow", summary, fix, self._where(shuffle), shuffle)

    def _stuck_in_python(self, stall: Stall, line: Location | None, timeout: float) -> Verdict:
        part = "the input_fn" if self.call.phase == "input_fn" else "the script's own code"
        summary = f"{part} of {self._name} has not returned after {timeout:g} s"
        if stall.cpu_share >= BUSY_SHARE:
            fix = (
                "Look for a loop without an end at this line. If it is only loading data, "
                f"that needs more time. {_try_longer(4 * timeout)}"
            )
            return Verdict("spinning", f"{summary}, and the CPU is busy.", fix, line or self._where(None))
        fix = "Whatever this line waits for does not come. Give it a timeout, or start the other side first."
        if stall.is_in_session:
            fix = (
                "Do not run a Session here: return the tensors, and the Estimator starts the queue runners. "
                "To peek anyway, first call\n  tf.train.start_queue_runners(sess)"
            )
        return Verdict("blocked", f"{summary}, and the CPU is idle.", fix, line or self._where(None))

    def _spinning(self, step: str, waiting: Location | None, rejecting: Stage | None, timeout: float) -> Verdict:
        summary = f"{step}, and the CPU is busy."
        if rejecting and rejecting.kind == dataflow.READER:
            fix = "Check that the files are not empty, and give the producer num_epochs=1."
            return Verdict(
                "spinning",
                f"{summary} Most likely an empty file is read again and again.",
                fix,
                self._where(rejecting),
                rejecting,
            )
        if rejecting:
            fix = (
                "Check that it lets some rows through. Put repeat() after it, "
                "or leave repeat() out, so that an empty result ends."
            )
            cause = f"Most likely {label(rejecting)} gives nothing for any row of an input that never ends."
            return Verdict("spinning", f"{summary} {cause}", fix, self._where(rejecting), rejecting)
        if waiting:
            return Verdict(
                "spinning",
                f"{summary} Your Python code is running.",
                "Look for a loop at this line that never yields or returns.",
                waiting,
            )
        fix = (
            "Look for a tf.while_loop that never ends. If a step, "
            f"or a shuffle buffer, is only heavy: {_try_longer(4 * timeout).lower()}"
        )
        return Verdict("spinning", f"{summary} No stage of the input explains it.", fix, self.call.location)

    def _blocked(self, step: str, waiting: Location | None) -> Verdict:
        summary = f"{step}, and the CPU is idle."
        if waiting:
            fix = "Make the generator return when its data ends, or give this wait a timeout."
            return Verdict("blocked", f"{summary} Your Python code is waiting.", fix, waiting)
        queue = next(iter(self._stages("", dataflow.QUEUE)), None)
        fix = (
            "A queue needs a runner that fills and closes it (tf.train.add_queue_runner). "
            "Also check any pipe or remote file that is read."
        )
        return Verdict(
            "blocked", f"{summary} TensorFlow waits for input that does not come.", fix, self._where(queue), queue
        )


def _try_longer(seconds: float) -> str:
    return f"Try --timeout {10 * math.ceil(seconds / 10)}."
