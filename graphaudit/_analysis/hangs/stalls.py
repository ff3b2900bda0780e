"""Says why a call had not returned when its time was up."""

from graphaudit._analysis.hangs.judge import Judge
from graphaudit._analysis.hangs.verdict import BLOCKED, SPINNING, Verdict, timeout_option
from graphaudit._analysis.hangs.waits import explain_wait
from graphaudit._analysis.pipelines import step_sources
from graphaudit._analysis.pipelines.labels import label
from graphaudit._analysis.pipelines.length import FINITE, Lengths
from graphaudit._analysis.pipelines.stages import Stage
from graphaudit._model.live import Location
from graphaudit._model.observations import Stall
from graphaudit._model.units import format_number, plural

# A buffer of this many rows takes long enough to fill, even where the memory that it takes cannot be seen.
_HUGE_SHUFFLE, _NOTABLE_SHUFFLE = 100_000, 500
_MAY_DROP_ROWS = (
    "Filter",
    "ParallelFilter",
    "IgnoreErrors",
    "FlatMap",
    "Interleave",
    "ParallelInterleave",
    "Unique",
    "DirectedInterleave",
)


class _Overdue:
    """A call whose time is up, and the state of its process."""

    def __init__(self, judge: Judge, stall: Stall, timeout: float) -> None:
        self.judge, self.call, self.stall, self.timeout = judge, judge.call, stall, timeout
        self.after = f"after {timeout:.0f} s"
        self.try_longer = f"Try {timeout_option(4 * timeout)}."
        self.step_seconds = (self.call.last_step_at - self.call.first_step_at) / max(1, self.call.steps - 1)

    def late_step(self) -> str:
        waited = self.call.now - (self.call.last_step_at or self.call.steps_began_at)
        cpu = "busy" if self.stall.is_busy else "idle"
        step = self.call.name or f"step {self.call.steps + 1} of {self.judge.name}"
        return f"{step} has not returned after {waited:.0f} s, and the CPU is {cpu}."

    def line_called_back(self) -> Location | None:
        """Where TensorFlow is running the user's Python code, on another thread than the one that waits."""
        return self.stall.other_line if self.stall.is_in_session else None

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
    explanations = (
        _still_stepping,
        _predictions_left_unread,
        _known_wait,
        _input_on_its_way,
        _stuck_in_python,
        _still_building,
    )
    for explain in explanations:
        if verdict := explain(overdue):
            return verdict
    return _spinning_in_step(overdue) if stall.is_busy else _blocked_in_step(overdue)


def deserves_more_time(judge: Judge, stall: Stall, timeout: float) -> bool:
    """Whether TensorFlow is at work that must end: building, restoring, saving, or the first step of a plain model."""
    call, overdue = judge.call, _Overdue(judge, stall, timeout)
    if not stall.is_busy or stall.is_in_own_code or call.phase == "input_fn" or overdue.line_called_back():
        return False
    if call.steps:
        return call.method == "train"
    if call.phase == "setup" or not stall.is_in_session:
        return stall.main_line in (None, call.location) or call.phase == "setup"
    if overdue.rejecting_stage() or _known_wait(overdue) or _input_on_its_way(overdue):
        return False
    return _each_step_must_end(judge)


def _each_step_must_end(judge: Judge) -> bool:
    doubtful = judge.stages("", "Filter", "ParallelFilter", "Generator", step_sources.UNFED)
    return not doubtful and not judge.inputs.may_loop()


def _known_wait(overdue: _Overdue) -> Verdict | None:
    return explain_wait(overdue.stall, overdue.judge.locate, is_in_input_fn=overdue.call.phase == "input_fn")


def _still_stepping(overdue: _Overdue) -> Verdict | None:
    call = overdue.call
    # One step gives no rate to go by.
    patience = max(1, 3 * overdue.step_seconds if call.steps > 1 else overdue.timeout / 2)
    if not call.steps or call.method == "train" or call.now - call.last_step_at >= patience:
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
        return Verdict("slow", summary, f"Try {timeout_option(needed)}.", call.location)
    if length.kind == FINITE or call.step_limit is not None:
        return Verdict("slow", f"{fact} Its input does end.", overdue.try_longer, call.location)
    fix = f"{overdue.try_longer}\n{judge.bound}"
    if culprit := length.culprit:
        doubt = f", though {way_out}" if (way_out := judge.may_be_stopped_by()) else ""
        line, chain = judge.blame(culprit)
        return Verdict(
            "slow", f"{fact} It may never end, because of {label(culprit)}{doubt}.", fix, line, culprit, chain
        )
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
    if not is_producing:
        return _most_likely_shuffle(overdue)
    if overdue.stall.is_busy and overdue.rejecting_stage():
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
    return max(judge.stages("Shuffle", "ShuffleAndRepeat"), key=_buffer_rows, default=None)


def _buffer_rows(shuffle: Stage) -> int:
    return size if isinstance(size := shuffle.argument(0), int) else _NOTABLE_SHUFFLE


def _shuffle_fix(judge: Judge) -> str:
    if judge.call.method != "train":
        return "Evaluation needs no shuffle; without it the first batch comes at once."
    return "Shuffle file names or indices before decoding them, with a small buffer after that."


def _most_likely_shuffle(overdue: _Overdue) -> Verdict | None:
    """TensorFlow says so itself only every ten seconds, and only if its log is on."""
    judge, stall, shuffle = overdue.judge, overdue.stall, _shuffle(overdue.judge)
    if shuffle is None or overdue.call.steps or not stall.is_in_session:
        return None
    known = Lengths().of(shuffle.inputs[0]).rows if shuffle.inputs else None
    rows = min(_buffer_rows(shuffle), known or _buffer_rows(shuffle))
    is_large = rows >= _HUGE_SHUFFLE and stall.is_busy and not overdue.rejecting_stage()
    if not is_large and not (rows >= _NOTABLE_SHUFFLE and stall.is_memory_growing):
        return None
    sign = "memory keeps growing" if stall.is_memory_growing else "the CPU is busy"
    summary = (
        f"{judge.name} had no batch {overdue.after}, and {sign}: "
        f"most likely it is filling the buffer of {label(shuffle)}."
    )
    return Verdict("slow", summary, f"{_shuffle_fix(judge)} {overdue.try_longer}", judge.where(shuffle), shuffle)


def _filling_shuffle(overdue: _Overdue, filled: int, size: int) -> Verdict:
    judge, shuffle = overdue.judge, _shuffle(overdue.judge)
    summary = f"{judge.name} was still filling its shuffle buffer {overdue.after}: about {filled:,} of {size:,}."
    fix = f"Try {timeout_option(1.5 * overdue.timeout * size / max(1, filled))}.\n{_shuffle_fix(judge)}"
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
    return Verdict("blocked", f"{fact}, and the CPU is idle.", BLOCKED.fix, line)


def _still_building(overdue: _Overdue) -> Verdict | None:
    call = overdue.call
    if call.phase == "steps" and not (call.method == "train" and call.steps):
        return None
    work = "saving" if call.steps else "building or restoring its graph"
    if overdue.stall.is_busy:
        return Verdict(
            "slow", f"{overdue.judge.name} was still {work} {overdue.after}.", overdue.try_longer, call.location
        )
    summary = f"{overdue.judge.name} was still {work} {overdue.after}, and the CPU is idle."
    return Verdict("blocked", summary, "Check the disk or the server that it reads from or writes to.", call.location)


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
        summary = f"{fact} Most likely {cause}.{overdue.judge.files_read()}"
        return Verdict("spinning", summary, fix, overdue.judge.where(stage), stage)
    if line := overdue.line_called_back():
        return Verdict("spinning", f"{fact} Your Python code is running.", SPINNING.fix, line)
    if _each_step_must_end(overdue.judge):
        return Verdict("slow", f"{fact} Nothing in it could go on for ever.", overdue.try_longer, overdue.call.location)
    fix = (
        "Look for a tf.while_loop that never ends. If a step, or a shuffle buffer, is only heavy: "
        f"try {timeout_option(4 * overdue.timeout)}."
    )
    return Verdict("spinning", f"{fact} No stage of the input explains it.", fix, overdue.call.location)


def _blocked_in_step(overdue: _Overdue) -> Verdict:
    fact = overdue.late_step()
    if line := overdue.line_called_back():
        fix = "Make the generator return when its data ends, or give this wait a timeout."
        return Verdict("blocked", f"{fact} Your Python code is waiting.", fix, line)
    queue = next(iter(overdue.judge.stages("", step_sources.UNFED, step_sources.QUEUE)), None)
    fix = (
        "A queue needs a runner that fills and closes it (tf.train.add_queue_runner). "
        "Also check any pipe or remote file that is read."
    )
    summary = f"{fact} TensorFlow waits for input that does not come."
    return Verdict("blocked", summary, fix, overdue.judge.where(queue), queue)
