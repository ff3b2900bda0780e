"""A user's script under the probe: its clock, its scratch folder, and what it is doing when time is up."""

import os
import re
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from graphaudit._live.child import Child, Event, describe_exit
from graphaudit._live.source import locate
from graphaudit._model.live import Location
from graphaudit._model.observations import Failure, Protected, Stall

_STACK_LINE = re.compile(r'  File "(.*)", line (\d+) in (.*)')
_CPU_SAMPLE_SECONDS = 0.4


class Watch:
    """`clock` stands still while libraries are imported, which can take seconds at any point."""

    def __init__(self, child: Child, stacks: str, load_timeout: float) -> None:
        self._child, self._stacks, self._load_timeout = child, stacks, load_timeout
        self._importing_seconds = 0.0
        self._importing_since: float | None = None
        self._libraries: tuple[str, ...] = ()
        self.version: str | None = None
        self.has_estimator = True
        self.has_ended = False
        self.failure: Failure | None = None
        self.protected: list[Protected] = []

    @property
    def clock(self) -> float:
        paused = self._importing_seconds + (
            0 if self._importing_since is None else self._child.age - self._importing_since
        )
        return self._child.age - min(paused, self._load_timeout)

    def next_event(self, timeout: float = 0.1) -> Event | None:
        event = self._child.next_event(timeout)
        kind = event and event["type"]
        if event is None:
            return None
        if kind == "pulse" or self._importing_since is not None:
            if self._importing_since is not None:
                self._importing_seconds += self._child.age - self._importing_since
            self._importing_since = self._child.age if event.get("importing") else None
        if kind == "started":
            self._libraries = tuple(event["libraries"])
        elif kind == "tensorflow":
            self.version, self.has_estimator = event["version"], event["has_estimator"]
        elif kind == "protected":
            self.protected.append(Protected(event["action"], event["path"], locate(event["site"])))
        elif kind == "ended":
            self.has_ended = True
            if failure := event["failure"]:
                self.failure = Failure(failure["error"], tuple(filter(None, map(locate, failure["stack"]))))
        elif kind == "exit" and not self.has_ended:
            self.has_ended = True
            if event["code"]:
                hint = " The system does that when memory runs out." if event["code"] == -signal.SIGKILL else ""
                self.failure = Failure(f"The script {describe_exit(event['code'])}.{hint}", ())
        return event

    def flush(self) -> Iterator[Event]:
        """The events that the probe still holds, as far as it can answer."""
        self._child.send({"type": "flush"})
        deadline = time.monotonic() + 2
        while (
            not self.has_ended
            and (event := self.next_event(deadline - time.monotonic()))
            and time.monotonic() < deadline
        ):
            if event["type"] == "flushed":
                return
            yield event

    def _cpu_seconds(self) -> float:
        total = 0.0
        for process in self._child.descendants():
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:2]) + self._seconds_queued(process.pid)
        return total

    @staticmethod
    def _seconds_queued(pid: int) -> float:
        """Time spent waiting for a core: a busy thread on a crowded machine is still busy."""
        total = 0
        with suppress(OSError, IndexError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                with open(f"/proc/{pid}/task/{thread}/schedstat") as file:
                    total += int(file.read().split()[1])
        return total / 1e9

    def stall(self) -> Stall:
        used, started = self._cpu_seconds(), time.monotonic()
        time.sleep(_CPU_SAMPLE_SECONDS)
        share = (self._cpu_seconds() - used) / (time.monotonic() - started)
        with suppress(OSError):
            self._child.process.send_signal(signal.SIGURG)
        time.sleep(0.1)
        try:
            with open(self._stacks, encoding="unicode_escape", errors="replace") as file:
                threads = [_STACK_LINE.findall(block) for block in file.read().split("\n\n")]
        except OSError:
            threads = []
        threads = [frames for frames in threads if frames] or [[]]
        in_session = any(name in ("_call_tf_sessionrun", "_run_fn") for _, _, name in threads[-1][:3])
        return Stall(share, tuple(map(self._users, threads)), in_session)

    def _users(self, frames: list[tuple[str, str, str]]) -> tuple[Location, ...]:
        own = [
            (os.path.abspath(file), int(line), name)
            for file, line, name in frames
            if not file.startswith((*self._libraries, "<"))
            and "-packages/" not in file
            and "__autograph_generated" not in file
        ]
        return tuple(filter(None, map(locate, own)))


def _show(data: bytes) -> None:
    """The script's own output goes to stderr, to keep stdout for the report."""
    with suppress(OSError, ValueError):
        sys.stderr.write(data.decode(errors="replace"))
        sys.stderr.flush()


@contextmanager
def watching(
    python: str,
    mode: str,
    request: Mapping[str, Any],
    load_timeout: float,
    listeners: Sequence[Callable[[bytes], None]] = (),
) -> Iterator[Watch]:
    def on_output(data: bytes) -> None:
        for listen in (_show, *listeners):
            listen(data)

    with tempfile.TemporaryDirectory(prefix="graphaudit-", ignore_cleanup_errors=True) as scratch:
        stacks = os.path.join(scratch, "stacks")
        with Child(python, mode, {**request, "scratch": scratch, "stacks": stacks}, on_output=on_output) as child:
            yield Watch(child, stacks, load_timeout)
