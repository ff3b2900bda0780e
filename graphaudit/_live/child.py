"""The probe's process: starts it, reads its events, and ends it with all that it started."""

import json
import os
import selectors
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NoReturn

import psutil

from graphaudit._live.decoding import Event, Exited, decode

_PROBE = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "_probe", "__main__.py")
_MARK = "GRAPHAUDIT_CHILD"
_POLL_SECONDS = 0.05
_TAIL_BYTES = 4096


def _encode(message: Mapping[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"


def become_probe(python: str, mode: str, request: Mapping[str, Any]) -> NoReturn:
    """With no process in between, streams, signals and the exit status are simply the script's own."""
    with tempfile.TemporaryFile() as file:
        file.write(_encode(request))
        file.seek(0)
        os.set_inheritable(file.fileno(), True)
        os.execv(python, [python, _PROBE, mode, str(file.fileno())])


class Child:
    def __init__(
        self,
        python: str,
        mode: str,
        request: Mapping[str, Any],
        environment: Mapping[str, str] | None = None,
        on_output: Callable[[bytes], None] = lambda _: None,
    ) -> None:
        self._mark = uuid.uuid4().hex
        self._on_output = on_output
        self._started = time.monotonic()
        self._events: deque[Event] = deque()
        self._partial = self._tail = b""
        self._channel, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [python, _PROBE, mode, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env={**os.environ, "PYTHONUNBUFFERED": "1", **(environment or {}), _MARK: self._mark},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self.send(request)
        assert self.process.stdout is not None
        self._output = self.process.stdout
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._channel, selectors.EVENT_READ)
        self._selector.register(self._output, selectors.EVENT_READ)

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *exception: object) -> None:
        self._kill()
        self.process.wait()
        for resource in (self._selector, self._channel, self._output):
            resource.close()

    @property
    def age(self) -> float:
        return time.monotonic() - self._started

    def send(self, message: Mapping[str, Any]) -> None:
        with suppress(OSError):
            self._channel.sendall(_encode(message))

    def next_event(self, timeout: float) -> Event | None:
        """None after `timeout` seconds. The last event is `Exited`."""
        deadline = time.monotonic() + timeout
        while not self._events:
            # Its own children may keep the pipes open, so their end does not tell when it has gone.
            if self.process.poll() is not None:
                drained = time.monotonic() + 1
                while self._read(0) and time.monotonic() < drained:
                    pass
                lines = self._tail.decode(errors="replace").strip().splitlines()
                self._events.append(Exited(self.process.returncode, lines[-1] if lines else ""))
            else:
                self._read(max(0, min(_POLL_SECONDS, deadline - time.monotonic())))
                if not self._events and time.monotonic() >= deadline:
                    return None
        return self._events.popleft()

    def _read(self, timeout: float) -> bool:
        ready = self._selector.select(timeout)
        for key, _ in ready:
            try:
                data = os.read(key.fd, 1 << 16)
            except ConnectionError:
                data = b""
            if not data:
                self._selector.unregister(key.fileobj)
            elif key.fileobj is self._output:
                self._tail = (self._tail + data)[-_TAIL_BYTES:]
                self._on_output(data)
            else:
                *lines, self._partial = (self._partial + data).split(b"\n")
                self._events.extend(map(decode, lines))
        return bool(ready)

    def descendants(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            if self.process.returncode is None:
                own = psutil.Process(self.process.pid)
                return [own, *own.children(recursive=True)]
        return []

    def _kill(self) -> None:
        """SIGKILL at once: a script may ignore SIGTERM, and its exit handlers could write files unwatched."""
        doomed = self.descendants()
        with suppress(OSError):
            os.killpg(self.process.pid, signal.SIGKILL)
        # A daemon leaves both the group and the family, but keeps its environment.
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(_MARK) == self._mark:
                    doomed.append(process)
        for process in doomed:
            with suppress(psutil.Error):
                process.kill()
