"""Runs a user's script under the probe, with a scratch folder, as the source of a `Watch`."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from graphaudit._live import stalls
from graphaudit._live.child import PROBE, Child
from graphaudit._live.decoding import Event
from graphaudit._live.watch import Watch
from graphaudit._probe.protect import places
from graphaudit._protect.guard import Guard
from graphaudit._protect.scratch import scratch_folder

# For a script that has ended to close its files and run its exit handlers.
_EXIT_SECONDS = 5


class _RunningScript:
    def __init__(self, child: Child, stacks: str) -> None:
        self._child, self._stacks = child, stacks

    @property
    def age(self) -> float:
        return self._child.age

    def next_event(self, timeout: float) -> Event | None:
        return self._child.next_event(timeout)

    def ask_to_flush(self) -> None:
        self._child.send({"type": "flush"})

    def cpu_share(self) -> float:
        return stalls.cpu_share(self._child.descendants)

    def dump_stacks(self) -> str:
        return stalls.dump_stacks(self._child.told["pid"], self._stacks)

    def warn(self, text: str) -> None:
        _show(f"graphaudit: {text}\n".encode())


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
    allow_write: Sequence[str],
    listeners: Sequence[Callable[[bytes], None]] = (),
) -> Iterator[Watch]:
    """Once this is left, the script is dead, and `watch.script.files` says what it did to files."""

    def on_output(data: bytes) -> None:
        for listen in (_show, guard.on_output, *listeners):
            listen(data)

    with scratch_folder() as scratch:
        guard = Guard(scratch, allow_write, [request["target"]["script"] or "", *request["target"]["arguments"]])
        stacks = os.path.join(places.shared(scratch), "stacks")
        request = {**request, "scratch": places.shared(scratch), "stacks": stacks}
        paths = filter(None, [os.path.join(PROBE, "startup"), os.environ.get("PYTHONPATH")])
        environment = {"PYTHONPATH": os.pathsep.join(paths)}
        with Child(python, mode, request, plan=guard.plan, environment=environment, on_output=on_output) as child:
            script = _RunningScript(child, stacks)
            watch = Watch(script, load_timeout)
            yield watch
            if watch.has_ended:
                child.wait(_EXIT_SECONDS)
        watch.script.files = guard.finish(child.told, script.warn)
