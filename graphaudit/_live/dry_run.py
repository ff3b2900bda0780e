"""Follows the Estimator calls of a script, until one hangs or the script has nothing new to show."""

import re
from dataclasses import replace

from graphaudit._analysis.hangs.conclude import Course
from graphaudit._analysis.hangs.judge import Judge, Verdict
from graphaudit._analysis.hangs.stalls import judge_timeout
from graphaudit._formats.graph.read import read_graph
from graphaudit._live.child import Event
from graphaudit._live.source import locate
from graphaudit._live.watch import Watch
from graphaudit._model.errors import GraphAuditError
from graphaudit._model.observations import Call
from graphaudit._model.progress import listener

_SHUFFLE_LOG = re.compile(rb"Filling up shuffle buffer[^\n]*?(\d+) of (\d+)|(Shuffle buffer filled)")
# Calls that were judged return at once, so a loop of epochs is soon over, unless it has no end or does other work.
_LOOP_SECONDS, _LOOP_CALLS = 2.0, 200


class Follower:
    def __init__(self, timeout: float, load_timeout: float) -> None:
        self._timeout, self._load_timeout = timeout, load_timeout
        self._course = Course()
        self._judge: Judge | None = None
        self._idle_since = 0.0
        self._repeats: list[float] = []
        self._python_calls = self._python_calls_before = 0

    def on_output(self, data: bytes) -> None:
        for filled, size, is_full in _SHUFFLE_LOG.findall(data) if self._judge else ():
            assert self._judge is not None
            self._judge.call.shuffle_fill = None if is_full else (int(filled), int(size))

    def follow(self, watch: Watch) -> Course:
        self._follow(watch)
        return replace(self._course, version=watch.version, failure=watch.failure, protected=watch.protected)

    def _follow(self, watch: Watch) -> None:
        while not watch.has_ended:
            event = watch.next_event()
            if not watch.has_estimator:
                raise GraphAuditError(
                    f"TensorFlow {watch.version} has no Estimator; 2.15 is the last that does. "
                    "Pass --python with the interpreter that you train with, or install tensorflow==2.15.*."
                )
            if event:
                self._record(event, watch.clock)
            if self._is_over(watch):
                return
        if self._judge and not watch.failure:
            self._close(self._judge.on_return(), watch.clock)
        self._course.unfinished = self._judge

    def _close(self, verdict: Verdict, now: float) -> None:
        assert self._judge is not None
        self._course.judged.append((self._judge, verdict))
        self._judge, self._idle_since = None, now

    def _is_over(self, watch: Watch) -> bool:
        now, judge = watch.clock, self._judge
        if judge:
            judge.call.now = now
            verdict = judge.while_running()
            if verdict is None and now - judge.call.started >= self._timeout:
                verdict = judge_timeout(judge, watch.stall(), self._timeout)
            if verdict:
                self._close(verdict, now)
            return verdict is not None
        has_verdict = any(judge.call.method != "train" for judge, _ in self._course.judged)
        if (
            has_verdict
            and self._repeats
            and (len(self._repeats) >= _LOOP_CALLS or now - self._repeats[0] > _LOOP_SECONDS)
        ):
            self._course.was_cut_short = True
        elif now - self._idle_since > (self._timeout if has_verdict else self._load_timeout):
            self._course.was_cut_short, self._course.stall = True, None if has_verdict else watch.stall()
        return self._course.was_cut_short

    def _record(self, event: Event, now: float) -> None:
        kind, call = event["type"], self._judge and self._judge.call
        if kind == "call":
            started = Call(
                event["method"],
                locate(event["site"], [event["method"] + "("]),
                now,
                event["checkpoint"],
                event["step_limit"],
            )
            self._judge, self._repeats, self._python_calls_before = Judge(started, locate), [], self._python_calls
        elif kind == "repeated":
            self._repeats.append(now)
        elif kind == "pulse":
            self._pulse(event, now)
        elif call and kind == "phase":
            call.phase, call.input_location = event["phase"], locate(event["site"]) or call.input_location
        elif call and kind == "graph":
            call.phase, call.graph, call.hook_may_stop = "steps", read_graph(event["path"]), event["hook_may_stop"]
            call.fetches, call.runners = tuple(event["fetches"]), tuple(event["runners"])
        elif call and self._judge and kind == "returned":
            call.steps, call.metrics, call.now = event["steps"], event["metrics"], now
            self._close(self._judge.on_return(), now)

    def _pulse(self, event: Event, now: float) -> None:
        self._course.session_runs, self._python_calls = event["session_runs"], event["python_calls"]
        if self._judge is None:
            listener.get().expect("Importing" if event["importing"] else "Running the script", None)
            return
        call = self._judge.call
        # A heartbeat that was put together just before this call began is about the last one.
        if call.phase == "steps" and (event["steps"] or 0) > call.steps:
            call.steps, call.first_step_at, call.last_step_at = event["steps"], call.first_step_at or now, now
            call.shuffle_fill = None
        if self._python_calls - self._python_calls_before > call.python_calls:
            call.python_calls, call.last_python_call_at = self._python_calls - self._python_calls_before, now
        call.generators = event["generators"]
        listener.get().expect(
            f"{call.method}(): {f'step {call.steps + 1:,}' if call.phase == 'steps' else call.phase}", None
        )
