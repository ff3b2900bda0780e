"""Says why an Estimator call had not returned when its time was up."""

import math

from graphaudit._analysis.hangs.judge import BOUND, Judge, Verdict
from graphaudit._analysis.pipelines import step_sources
from graphaudit._analysis.pipelines.labels import label
from graphaudit._analysis.pipelines.length import FINITE, Lengths
from graphaudit._analysis.pipelines.stages import Stage
from graphaudit._model.live import Location
from graphaudit._model.observations import Stall
from graphaudit._model.units import format_number, plural


def judge_timeout(judge: Judge, stall: Stall, timeout: float) -> Verdict:
    return _Timeout(judge, timeout).verdict(stall)


class _Timeout:
    def __init__(self, judge: Judge, timeout: float) -> None:
        self._judge, self._call, self._name, self._timeout = judge, judge.call, judge.name, timeout
        self._where, self._try_longer = judge.where, _try_longer(4 * timeout)

    def verdict(self, stall: Stall) -> Verdict:
        call = self._call
        step_seconds = (call.last_step_at - call.first_step_at) / max(1, call.steps - 1)
        patience = max(1, 3 * step_seconds, 0 if call.steps > 1 else self._timeout / 2)
        if call.steps and call.now - call.last_step_at < patience:
            return self._judge.endless() or self._still_stepping(step_seconds)
        waiting = next((frames[0] for frames in stall.threads[:-1] if frames), None) if stall.is_in_session else None
        own_line = next(iter(stall.threads[-1]), None)
        if call.method == "predict" and call.steps and not stall.is_in_session:
            return self._judge.on_return()
        rejecting = self._rejecting_stage() if call.phase == "steps" else None
        is_fed = call.python_calls > 1 and call.now - call.last_python_call_at < max(1, self._timeout / 4)
        is_filling = call.shuffle_fill is not None or (is_fed and not (stall.is_busy and rejecting))
        if call.phase == "steps" and is_filling:
            return self._filling()
        if call.phase == "input_fn" or (own_line and not stall.is_in_session and own_line != call.location):
            return self._stuck_in_python(stall, own_line)
        if call.phase != "steps" and stall.is_busy:
            summary = f"{self._name} was still building or restoring its graph after {self._timeout:g} s."
            return Verdict("slow", summary, self._try_longer, call.location)
        step = (
            f"step {call.steps + 1} of {self._name} has not returned "
            f"after {call.now - (call.last_step_at or call.started):.0f} s"
        )
        return self._spinning(step, waiting, rejecting) if stall.is_busy else self._blocked(step, waiting)

    def _rejecting_stage(self) -> Stage | None:
        """A stage that could throw away an endless input for ever."""
        lengths = Lengths(generators_restart=True)
        for stage in self._judge.stages(
            "Filter", "ParallelFilter", "IgnoreErrors", "FlatMap", "Interleave", "ParallelInterleave", "Unique"
        ):
            if stage.inputs and lengths.of(stage.inputs[0]).kind != FINITE:
                return stage
        return next(
            (
                stage
                for stage in self._judge.stages(step_sources.READER)
                if stage.inputs[0].kind == step_sources.PRODUCER
            ),
            None,
        )

    def _still_stepping(self, step_seconds: float) -> Verdict:
        call, length = self._call, self._judge.length()
        total = call.step_limit if call.step_limit is not None else length.rows
        rate = f", {format_number(1 / step_seconds)} a second" if step_seconds else ""
        summary = f"{self._name} was still running after {self._timeout:g} s: {plural(call.steps, 'step')}{rate}."
        if total and step_seconds:
            summary += f" It should end after about {total:,} steps."
            return Verdict(
                "slow",
                summary,
                _try_longer(max(2 * self._timeout, self._timeout + 1.5 * total * step_seconds)),
                call.location,
            )
        if length.kind == FINITE or call.step_limit is not None:
            return Verdict("slow", summary + " Its input does end.", self._try_longer, call.location)
        doubt = (
            f" It may never end, because of {label(length.culprit)}."
            if length.culprit
            else " Nothing shows whether its input ends."
        )
        fix = f"{self._try_longer}\n{BOUND}"
        return Verdict(
            "slow",
            summary + doubt,
            fix,
            self._where(length.culprit) if length.culprit else call.location,
            length.culprit,
        )

    def _filling(self) -> Verdict:
        call = self._call
        shuffle = next(iter(self._judge.stages("Shuffle", "ShuffleAndRepeat")), None)
        size = shuffle and shuffle.argument(0)
        fill = call.shuffle_fill or (
            (call.python_calls, size) if isinstance(size, int) and call.python_calls < size else None
        )
        if fill is None:
            summary = (
                f"{self._name} had no next batch after {self._timeout:g} s, "
                f"but its Python input was still producing: {call.python_calls:,} items."
            )
            return Verdict("slow", summary, self._try_longer, self._where(None))
        summary = (
            f"{self._name} was still filling its shuffle buffer after "
            f"{self._timeout:g} s: about {fill[0]:,} of {fill[1]:,}."
        )
        fix = (
            f"{_try_longer(1.5 * self._timeout * fill[1] / max(1, fill[0]))}\nEvaluation "
            "needs no shuffle; without it the first batch comes at once."
        )
        return Verdict("slow", summary, fix, self._where(shuffle), shuffle)

    def _stuck_in_python(self, stall: Stall, line: Location | None) -> Verdict:
        part = "the input_fn" if self._call.phase == "input_fn" else "the script's own code"
        summary = f"{part} of {self._name} has not returned after {self._timeout:g} s"
        if stall.is_busy:
            fix = (
                "Look for a loop without an end at this line. If it is only loading data, "
                f"that needs more time. {self._try_longer}"
            )
            return Verdict("spinning", f"{summary}, and the CPU is busy.", fix, line or self._where(None))
        fix = "Whatever this line waits for does not come. Give it a timeout, or start the other side first."
        if stall.is_in_session:
            fix = (
                "Do not run a Session here: return the tensors, and the Estimator starts the queue runners. "
                "To peek anyway, first call\n  tf.train.start_queue_runners(sess)"
            )
        return Verdict("blocked", f"{summary}, and the CPU is idle.", fix, line or self._where(None))

    def _spinning(self, step: str, waiting: Location | None, rejecting: Stage | None) -> Verdict:
        summary = f"{step}, and the CPU is busy."
        if rejecting and rejecting.kind == step_sources.READER:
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
            f"or a shuffle buffer, is only heavy: {self._try_longer.lower()}"
        )
        return Verdict("spinning", f"{summary} No stage of the input explains it.", fix, self._call.location)

    def _blocked(self, step: str, waiting: Location | None) -> Verdict:
        summary = f"{step}, and the CPU is idle."
        if waiting:
            fix = "Make the generator return when its data ends, or give this wait a timeout."
            return Verdict("blocked", f"{summary} Your Python code is waiting.", fix, waiting)
        queue = next(iter(self._judge.stages("", step_sources.QUEUE)), None)
        fix = (
            "A queue needs a runner that fills and closes it (tf.train.add_queue_runner). "
            "Also check any pipe or remote file that is read."
        )
        return Verdict(
            "blocked", f"{summary} TensorFlow waits for input that does not come.", fix, self._where(queue), queue
        )


def _try_longer(seconds: float) -> str:
    return f"Try --timeout {10 * math.ceil(seconds / 10)}."
