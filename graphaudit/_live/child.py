"""The probe's process: starts it through a keeper, reads its events, and ends it with all that it started."""

import json
import os
import selectors
import socket
import subprocess
import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NoReturn

import psutil

from graphaudit._live.decoding import Event, Exited, decode, describe_exit
from graphaudit._live.own_python import PACKAGE, command_for
from graphaudit._model.errors import GraphAuditError
from graphaudit._protect.keeper import Message, Plan

PROBE = os.path.join(PACKAGE, "_probe")
_MAIN = os.path.join(PROBE, "__main__.py")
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
        os.execv(python, [python, _MAIN, mode, str(file.fileno())])


class Child:
    """With a `plan`, files are protected from it. `told` gathers what its keeper has said."""

    def __init__(
        self,
        python: str,
        mode: str,
        request: Mapping[str, Any],
        *,
        plan: Plan | None = None,
        environment: Mapping[str, str] | None = None,
        on_output: Callable[[bytes], None] = lambda _: None,
    ) -> None:
        self.told: Message = {}
        self._on_output = on_output
        self._started = time.monotonic()
        self._events: deque[Event] = deque()
        self._partial: dict[object, bytes] = defaultdict(bytes)
        self._tail = b""
        (self._channel, channel), (self._lifeline, lifeline) = socket.socketpair(), socket.socketpair()
        with channel, lifeline:
            self._keeper = subprocess.Popen(
                [*command_for("graphaudit._protect.keeper"), str(lifeline.fileno())],
                pass_fds=[channel.fileno(), lifeline.fileno()],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            order = {
                "command": [python, _MAIN, mode, str(channel.fileno())],
                "channel": channel.fileno(),
                "environment": {**os.environ, "PYTHONUNBUFFERED": "1", **(environment or {})},
                "plan": plan,
            }
        with suppress(OSError):
            self._lifeline.sendall(_encode(order))
        assert self._keeper.stdout is not None
        self._output = self._keeper.stdout
        self._selector = selectors.DefaultSelector()
        for source in (self._channel, self._lifeline, self._output):
            self._selector.register(source, selectors.EVENT_READ)
        self._request = request

    def __enter__(self) -> "Child":
        try:
            if not self._await("pid"):
                raise GraphAuditError(f"The script could not be started: {self._last_output()}")
            self.send(self._request)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):
            self._lifeline.sendall(b"stop\n")
        self._await("written")
        self._keeper.wait()
        for resource in (self._selector, self._channel, self._lifeline, self._output):
            resource.close()

    def _await(self, key: str) -> bool:
        while key not in self.told and self._lifeline in self._selector.get_map():
            self._read(_POLL_SECONDS)
        return key in self.told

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
            if "status" in self.told:
                drained = time.monotonic() + 1
                while self._read(0) and time.monotonic() < drained:
                    pass
                self._events.append(Exited(self.told["status"], self._last_output()))
            elif self._keeper.poll() is not None:
                raise GraphAuditError(f"The process that looks after the script {describe_exit(self._keeper.wait())}.")
            else:
                self._read(max(0, min(_POLL_SECONDS, deadline - time.monotonic())))
                if not self._events and time.monotonic() >= deadline:
                    return None
        return self._events.popleft()

    def wait(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while "status" not in self.told and time.monotonic() < deadline:
            self._read(_POLL_SECONDS)

    def _last_output(self) -> str:
        return self._tail.decode(errors="replace").strip().rpartition("\n")[2]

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
                *lines, self._partial[key.fileobj] = (self._partial[key.fileobj] + data).split(b"\n")
                for line in lines:
                    if key.fileobj is self._lifeline:
                        self.told |= json.loads(line)
                    else:
                        self._events.append(decode(line))
        return bool(ready)

    def descendants(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return psutil.Process(self._keeper.pid).children(recursive=True)
        return []
