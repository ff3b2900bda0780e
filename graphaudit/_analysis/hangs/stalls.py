"""Says why an Estimator call had not returned when its time was up."""

import math

from graphaudit._analysis.hangs.judge import BOUND, Judge, Verdict
from graphaudit._analysis.pipelines import step_sources
from graphaudit._analysis.pipelines.labels import label
from graphaudit._analysis.pipelines.length import FINITE, Lengths
from graphaudit._analysis.pipelines.stages import Stage
from graphaudit._model.codes import Code, Keys
from graphaudit._model.live import Location
from graphaudit._model.observations import Stall
from graphaudit._model.units import format_number, plural

SLOW = Code(
    name="slow",
    topic="scripts",
    severity="warning",
    manual="A call was still making progress when its time was up.",
    evidence=[Keys("location")],
    fix="Try a longer --timeout. The report suggests one.",
)
SPINNING = Code(
    name="spinning",
    topic="scripts",
    severity="error",
    manual="A step or the `input_fn` did not return in time, with the CPU busy.",
    evidence=[Keys("location")],
    fix="Look for a loop at this line that never yields or returns.",
)
BLOCKED = Code(
    name="blocked",
    topic="scripts",
    severity="error",
    manual="A step or the `input_fn` did not return in time, with the CPU idle.",
    evidence=[Keys("location")],
    fix="Whatever this line waits for does not come. Give it a timeout, or start the other side first.",
)
_MAY_DROP_ROWS = ("Filter", "ParallelFilter", "IgnoreErrors", "FlatMap", "Interleave", "ParallelInterleave", "Unique")


class _Overdue:
    """A call whose time is up, and the state of its process."""

    def __init__(self, judge: Judge, stall: Stall, timeout: float) -> None:
        self.judge, self.call, self.stall, self.timeout = judge, judge.call, stall, timeout
        self.after = f"after {timeout:g} s"
        self.try_longer = f"Try {_timeout_option(4 * timeout)}."
        self.step_seconds = (self.call.last_step_at - self.call.first_step_at) / max(1, self.call.steps - 1)

    def late_step(self) -> str:
        waited = self.call.now - (self.call.last_step_at or self.call.started)
        cpu = "busy" if self.stall.is_busy else "idle"
        step = f"step {self.call.steps + 1} of {self.judge.name}"
        return f"{step} has not returned after {waited:.0f} s, and the CPU is {cpu}."

    def line_called_back(self) -> Location | None:
        """Where TensorFlow is running the user's Python code, on another thread than the one that waits."""
        if not self.stall.is_in_session:
            return None
        return next((frames[0] for frames in self.stall.threads[:-1] if frames), None)

    def rejecting_stage(self) -> Stage | None:
        """A stage that could throw away an endless input for ever."""
        if self.call.phase != "steps":
            return None
        lengths = Lengths(generators_restart=True)
        for stage in self.judge.stages(*_MAY_DROP_ROWS):
            if stage.inputs and lengths.of(stage.inputs[0]).kind != FINITE:
                return stage
        readers = self.judge.stages(step_sources.READER)
        return next((stage for stage in readers if stage.inputs[0].kind == step_sources.PRODUCER), None)


def judge_timeout(judge: Judge, stall: Stall, timeout: float) -> Verdict:
    """The first explanation that fits."""
    overdue = _Overdue(judge, stall, timeout)
    for explain in (_still_stepping, _predictions_left_unread, _input_on_its_way, _stuck_in_python, _still_building):
        if verdict := explain(overdue):
            return verdict
    return _spinning_in_step(overdue) if stall.is_busy else _blocked_in_step(overdue)


def _still_stepping(overdue: _Overdue) -> Verdict | None:
    call = overdue.call
    # One step gives no rate to go by.
    patience = max(1, 3 * overdue.step_seconds if call.steps > 1 else overdue.timeout / 2)
    if not call.steps or call.now - call.last_step_at >= patience:
        return None
    return overdue.judge.endless() or _too_many_steps(overdue)


def _too_many_steps(overdue: _Overdue) -> Verdict:
    judge, call, step_seconds = overdue.judge, overdue.call, overdue.step_seconds
    length = judge.length()
    total = call.step_limit if call.step_limit is not None else length.rows
    rate = f", {format_number(1 / step_seconds)} a second" if step_seconds else ""
    fact = f"{judge.name} was still running {overdue.after}: {plural(call.steps, 'step')}{rate}."
    if total and step_seconds:
        needed = max(2 * overdue.timeout, overdue.timeout + 1.5 * total * step_seconds)
        summary = f"{fact} It should end after about {total:,} steps."
        return Verdict("slow", summary, f"Try {_timeout_option(needed)}.", call.location)
    if length.kind == FINITE or call.step_limit is not None:
        return Verdict("slow", f"{fact} Its input does end.", overdue.try_longer, call.location)
    fix = f"{overdue.try_longer}\n{BOUND}"
    if culprit := length.culprit:
        summary = f"{fact} It may never end, because of {label(culprit)}."
        return Verdict("slow", summary, fix, judge.where(culprit), culprit)
    return Verdict("slow", f"{fact} Nothing shows whether its input ends.", fix, call.location)


def _predictions_left_unread(overdue: _Overdue) -> Verdict | None:
    if overdue.call.method == "predict" and overdue.call.steps and not overdue.stall.is_in_session:
        return overdue.judge.on_return()
    return None


def _input_on_its_way(overdue: _Overdue) -> Verdict | None:
    judge, call = overdue.judge, overdue.call
    if call.phase != "steps":
        return None
    if call.shuffle_fill:
        return _filling_shuffle(overdue, *call.shuffle_fill)
    is_producing = call.python_calls > 1 and call.now - call.last_python_call_at < max(1, overdue.timeout / 4)
    if not is_producing or (overdue.stall.is_busy and overdue.rejecting_stage()):
        return None
    shuffle = _shuffle(judge)
    if shuffle and isinstance(size := shuffle.argument(0), int) and call.python_calls < size:
        return _filling_shuffle(overdue, call.python_calls, size)
    summary = (
        f"{judge.name} had no next batch {overdue.after}, "
        f"but its Python input was still producing: {call.python_calls:,} items."
    )
    return Verdict("slow", summary, overdue.try_longer, judge.where(None))


def _shuffle(judge: Judge) -> Stage | None:
    return next(iter(judge.stages("Shuffle", "ShuffleAndRepeat")), None)


def _filling_shuffle(overdue: _Overdue, filled: int, size: int) -> Verdict:
    judge, shuffle = overdue.judge, _shuffle(overdue.judge)
    summary = f"{judge.name} was still filling its shuffle buffer {overdue.after}: about {filled:,} of {size:,}."
    fix = (
        f"Try {_timeout_option(1.5 * overdue.timeout * size / max(1, filled))}.\n"
        "Evaluation needs no shuffle; without it the first batch comes at once."
    )
    return Verdict("slow", summary, fix, judge.where(shuffle), shuffle)


def _stuck_in_python(overdue: _Overdue) -> Verdict | None:
    judge, call, stall = overdue.judge, overdue.call, overdue.stall
    if call.phase == "input_fn":
        part = "the input_fn"
    elif stall.main_line not in (None, call.location) and not stall.is_in_session:
        part = "the script's own code"
    else:
        return None
    fact, line = f"{part} of {judge.name} has not returned {overdue.after}", stall.main_line or judge.where(None)
    if stall.is_busy:
        fix = "Look for a loop without an end at this line. If it is only loading data, that needs more time."
        return Verdict("spinning", f"{fact}, and the CPU is busy.", f"{fix} {overdue.try_longer}", line)
    fix = BLOCKED.fix
    if stall.is_in_session:
        fix = (
            "Do not run a Session here: return the tensors, and the Estimator starts the queue runners. "
            "To peek anyway, first call\n  tf.train.start_queue_runners(sess)"
        )
    return Verdict("blocked", f"{fact}, and the CPU is idle.", fix, line)


def _still_building(overdue: _Overdue) -> Verdict | None:
    if overdue.call.phase == "steps" or not overdue.stall.is_busy:
        return None
    summary = f"{overdue.judge.name} was still building or restoring its graph {overdue.after}."
    return Verdict("slow", summary, overdue.try_longer, overdue.call.location)


def _spinning_in_step(overdue: _Overdue) -> Verdict:
    fact = overdue.late_step()
    if stage := overdue.rejecting_stage():
        if stage.kind == step_sources.READER:
            cause = "an empty file is read again and again"
            fix = "Check that the files are not empty, and give the producer num_epochs=1."
        else:
            cause = f"{label(stage)} gives nothing for any row of an input that never ends"
            fix = (
                "Check that it lets some rows through. Put repeat() after it, "
                "or leave repeat() out, so that an empty result ends."
            )
        return Verdict("spinning", f"{fact} Most likely {cause}.", fix, overdue.judge.where(stage), stage)
    if line := overdue.line_called_back():
        return Verdict("spinning", f"{fact} Your Python code is running.", SPINNING.fix, line)
    fix = (
        "Look for a tf.while_loop that never ends. If a step, or a shuffle buffer, is only heavy: "
        f"try {_timeout_option(4 * overdue.timeout)}."
    )
    return Verdict("spinning", f"{fact} No stage of the input explains it.", fix, overdue.call.location)


def _blocked_in_step(overdue: _Overdue) -> Verdict:
    fact = overdue.late_step()
    if line := overdue.line_called_back():
        fix = "Make the generator return when its data ends, or give this wait a timeout."
        return Verdict("blocked", f"{fact} Your Python code is waiting.", fix, line)
    queue = next(iter(overdue.judge.stages("", step_sources.QUEUE)), None)
    fix = (
        "A queue needs a runner that fills and closes it (tf.train.add_queue_runner). "
        "Also check any pipe or remote file that is read."
    )
    summary = f"{fact} TensorFlow waits for input that does not come."
    return Verdict("blocked", summary, fix, overdue.judge.where(queue), queue)


def _timeout_option(seconds: float) -> str:
    return f"--timeout {10 * math.ceil(seconds / 10)}"
