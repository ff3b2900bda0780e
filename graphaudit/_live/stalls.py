"""Finds out what a process is doing when its time is up."""

import os
import re
import signal
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

from graphaudit._live.source import locate_all
from graphaudit._model import versions
from graphaudit._model.live import Location
from graphaudit._model.observations import Stall
from graphaudit._probe.ownership import Ownership

_STACK_LINE = re.compile(r'  File "(.*)", line (\d+) in (.*)')
_CPU_SAMPLE_SECONDS = 0.4
_DUMP_SECONDS = 0.1


def cpu_share(processes: Callable[[], Iterable[psutil.Process]]) -> float:
    """Of one core."""
    used, started = sum(map(_cpu_seconds, processes())), time.monotonic()
    time.sleep(_CPU_SAMPLE_SECONDS)
    return (sum(map(_cpu_seconds, processes())) - used) / (time.monotonic() - started)


def _cpu_seconds(process: psutil.Process) -> float:
    """With the time spent waiting for a core: a busy thread on a crowded machine is still busy."""
    total = 0.0
    with suppress(psutil.Error, OSError, IndexError):
        total += sum(process.cpu_times()[:2])
        for thread in os.listdir(f"/proc/{process.pid}/task"):
            with open(f"/proc/{process.pid}/task/{thread}/schedstat") as file:
                total += int(file.read().split()[1]) / 1e9
    return total


def dump_stacks(pid: int, path: str) -> str:
    """The probe has asked faulthandler to write every thread's stack to `path` on this signal."""
    try:
        # Only a process that has made this file has asked for the signal.
        os.truncate(path, 0)
        os.kill(pid, signal.SIGURG)
        time.sleep(_DUMP_SECONDS)
        with open(path, encoding="unicode_escape", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def read_stall(share: float, dump: str, ownership: Ownership) -> Stall:
    threads = [frames for frames in map(_STACK_LINE.findall, dump.split("\n\n")) if frames] or [[]]
    is_in_session = any(function in versions.SESSION_WAITS for _, _, function in threads[-1][:3])

    def users(frames: list[tuple[str, str, str]]) -> tuple[Location, ...]:
        return locate_all(
            (os.path.abspath(file), int(line), name) for file, line, name in frames if ownership.is_users(file)
        )

    return Stall(share, tuple(map(users, threads)), is_in_session)
