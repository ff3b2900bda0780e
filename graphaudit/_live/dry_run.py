"""Follows the Estimator calls of a script, until one hangs or the script has nothing new to show."""

from collections import defaultdict
from dataclasses import dataclass

from graphaudit._analysis.hangs.conclude import DryRunRecord, JudgedCall
from graphaudit._analysis.hangs.judge import Judge, Verdict
from graphaudit._analysis.hangs.stalls import judge_timeout
from graphaudit._formats.graph.read import read_graph
from graphaudit._live.decoding import SCRIPT, Event, Gone
from graphaudit._live.source import locate
from graphaudit._live.watch import Watch
from graphaudit._model import versions
from graphaudit._model.errors import GraphAuditError
from graphaudit._model.observations import Call, Failure
from graphaudit._model.progress import listener
from graphaudit._probe import events

# Calls that were judged return at once, so a loop of epochs is soon over, unless it has no end or does other work.
_LOOP_SECONDS, _LOOP_CALLS = 2.0, 200


@dataclass
class _Process:
    judge: Judge | None = None  # of the call that is running
    python_calls: int = 0
    python_calls_before: int = 0  # that call
    session_runs: int = 0


class Follower:
    def __init__(self, timeout: float, load_timeout: float) -> None:
        self._timeout, self._load_timeout = timeout, load_timeout
        self._record = DryRunRecord()
        self._processes: dict[int, _Process] = defaultdict(_Process)
        self._idle_since = 0.0
        self._repeated_at: list[float] = []

    def _running(self) -> dict[int, Judge]:
        return {sender: process.judge for sender, process in self._processes.items() if process.judge}

    def on_output(self, data: bytes) -> None:
        for judge in self._running().values():
            for filled, size, is_full in versions.SHUFFLE_LOG.findall(data):
                judge.call.shuffle_fill = None if is_full else (int(filled), int(size))

    def follow(self, watch: Watch) -> DryRunRecord:
        while not watch.has_ended:
            event = watch.next_event()
            if event is not None:
                self._note(event, watch)
            running = self._running()
            if any(self._has_hung(sender, judge, watch) for sender, judge in running.items()):
                break
            if not running and not watch.has_ended and self._has_nothing_new(watch):
                break
        else:
            for sender in self._running():
                self._abandon(sender, watch, has_ended_well=not watch.script.failure)
        self._record.session_runs = sum(process.session_runs for process in self._processes.values())
        return self._record

    def _close(self, sender: int, judge: Judge, verdict: Verdict, now: float) -> None:
        self._record.judged.append(JudgedCall(judge, verdict))
        self._processes[sender].judge, self._idle_since = None, now

    def _abandon(self, sender: int, watch: Watch, *, has_ended_well: bool) -> None:
        """Its process has ended. Only predictions may be left unread, and only by a process that ends by itself."""
        judge = self._processes[sender].judge
        if judge and has_ended_well and (judge.call.method == "predict" or sender == SCRIPT):
            self._close(sender, judge, judge.on_return(), watch.clock)
        elif judge:
            self._processes[sender].judge = None
            self._record.unfinished = self._record.unfinished or judge
            error = f"A process of the script ended in the middle of {judge.name}."
            stack = (judge.call.location,) if judge.call.location else ()
            watch.script.failure = watch.script.failure or Failure(error, error, stack)

    def _has_hung(self, sender: int, judge: Judge, watch: Watch) -> bool:
        now = judge.call.now = watch.clock
        verdict = judge.while_running()
        if verdict is None and now - judge.call.started >= self._timeout:
            verdict = judge_timeout(judge, watch.stall(sender), self._timeout)
        if verdict:
            self._close(sender, judge, verdict, now)
        return verdict is not None

    def _has_nothing_new(self, watch: Watch) -> bool:
        record, now, repeats = self._record, watch.clock, self._repeated_at
        if record.calls_of("evaluate") or record.calls_of("predict"):
            only_repeats = bool(repeats) and (len(repeats) >= _LOOP_CALLS or now - repeats[0] > _LOOP_SECONDS)
            record.was_cut_short = only_repeats or now - self._idle_since > self._timeout
        elif now - self._idle_since > self._load_timeout:
            record.was_cut_short, record.stall = True, watch.stall()
        return record.was_cut_short

    def _note(self, event: Event, watch: Watch) -> None:
        process = self._processes[watch.sender]
        match event:
            case events.TensorFlowLoaded() if not versions.has_estimator(event.version):
                last = versions.LAST_WITH_ESTIMATOR
                raise GraphAuditError(
                    f"TensorFlow {event.version} has no Estimator; {last} is the last that does. "
                    f"Pass --python with the interpreter that you train with, or install tensorflow=={last}.*."
                )
            case events.ClusterRefused():
                where = f", at {event.site[0]}:{event.site[1]}" if event.site else ""
                raise GraphAuditError(
                    f"The script opens a session on {event.target}{where}, and a dry run never trains into a cluster. "
                    "It was stopped before that. Pass the arguments that make it run on this machine alone."
                )
            case events.ClusterIgnored():
                self._record.ignored_cluster = event.setting
            case events.CallStarted():
                line = locate(event.site, versions.CALL_WORDS[event.method])
                process.judge = Judge(Call(event.method, line, watch.clock, event.checkpoint, event.step_limit), locate)
                self._repeated_at, process.python_calls_before = [], process.python_calls
            case events.CallPutOff():
                process.judge, self._idle_since = None, watch.clock
            case events.CallRepeated():
                self._repeated_at.append(watch.clock)
            case events.CallProgress():
                process.session_runs, process.python_calls = event.session_runs, event.python_calls
            case events.Heartbeat():
                listener.get().expect(self._activity(watch), None)
            case events.Ended() | Gone() if watch.sender != SCRIPT:
                self._abandon(watch.sender, watch, has_ended_well=event == events.Ended())
        if process.judge:
            self._note_in_call(watch.sender, process.judge, event, watch.clock)

    def _note_in_call(self, sender: int, judge: Judge, event: Event, now: float) -> None:
        call = judge.call
        match event:
            case events.PhaseEntered():
                call.phase, call.input_location = event.phase, locate(event.input_site) or call.input_location
            case events.StepsBegan():
                call.phase, call.graph = "steps", read_graph(event.graph_path)
                call.fetches, call.runners, call.hook_may_stop = event.fetches, event.runners, event.hook_may_stop
            case events.CallProgress():
                self._note_progress(call, event, self._processes[sender], now)
            case events.CallReturned():
                call.steps, call.metrics, call.now = event.steps, event.metrics, now
                self._close(sender, judge, judge.on_return(), now)

    def _note_progress(self, call: Call, progress: events.CallProgress, process: _Process, now: float) -> None:
        # A count that was taken just before this call began is the last one's.
        if call.phase == "steps" and progress.steps > call.steps:
            call.steps, call.first_step_at, call.last_step_at = progress.steps, call.first_step_at or now, now
            call.shuffle_fill = None
        python_calls = progress.python_calls - process.python_calls_before
        if python_calls > call.python_calls:
            call.python_calls, call.last_python_call_at = python_calls, now
        call.generators = progress.generator_passes

    def _activity(self, watch: Watch) -> str:
        judge = next(iter(self._running().values()), None)
        if judge is None:
            return "Importing" if watch.is_importing else "Running the script"
        call = judge.call
        return (
            f"{call.method}(): step {call.steps + 1:,}" if call.phase == "steps" else f"{call.method}(): {call.phase}"
        )
