"""Runs a user's script under the probe, with a scratch folder, as the source of a `Watch`."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from graphaudit._formats.discovery import MODEL_FILE_NAME
from graphaudit._live import stalls
from graphaudit._live.child import Child
from graphaudit._live.decoding import Event
from graphaudit._live.watch import Watch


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
        return stalls.dump_stacks(self._child.process.pid, self._stacks)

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
    listeners: Sequence[Callable[[bytes], None]] = (),
) -> Iterator[Watch]:
    def on_output(data: bytes) -> None:
        for listen in (_show, *listeners):
            listen(data)

    with tempfile.TemporaryDirectory(prefix="graphaudit-", ignore_cleanup_errors=True) as scratch:
        stacks = os.path.join(scratch, "stacks")
        request = {**request, "scratch": scratch, "stacks": stacks, "model_file_name": MODEL_FILE_NAME.pattern}
        with Child(python, mode, request, on_output=on_output) as child:
            yield Watch(_RunningScript(child, stacks), load_timeout)
