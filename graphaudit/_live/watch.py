"""Follows the events that every watched script has, and keeps its clock. It has no process of its own."""

import signal
from collections.abc import Iterator
from typing import Protocol

from graphaudit._live.decoding import Event, Exited, describe_exit
from graphaudit._live.source import locate_all
from graphaudit._live.stalls import read_stall
from graphaudit._model.observations import Failure, Script, Stall
from graphaudit._probe import events
from graphaudit._probe.ownership import Ownership

_POLL_SECONDS, _FLUSH_SECONDS = 0.1, 2


class EventSource(Protocol):
    """A running script, or in tests a list of events."""

    @property
    def age(self) -> float: ...

    def next_event(self, timeout: float) -> Event | None: ...

    def ask_to_flush(self) -> None: ...

    def cpu_share(self) -> float: ...

    def dump_stacks(self) -> str: ...

    def warn(self, text: str) -> None: ...


class Watch:
    """`clock` stands still while libraries are imported, which can take seconds at any point."""

    def __init__(self, source: EventSource, load_timeout: float) -> None:
        self._source, self._load_timeout = source, load_timeout
        self._importing_seconds = 0.0
        self._importing_since: float | None = None
        self._ownership = Ownership()
        self.script = Script()
        self.has_ended = False

    @property
    def is_importing(self) -> bool:
        return self._importing_since is not None

    @property
    def clock(self) -> float:
        return self._source.age - min(self._seconds_importing(), self._load_timeout)

    def _seconds_importing(self) -> float:
        if self._importing_since is None:
            return self._importing_seconds
        return self._importing_seconds + self._source.age - self._importing_since

    def next_event(self, timeout: float = _POLL_SECONDS) -> Event | None:
        event = self._source.next_event(timeout)
        if event is not None:
            self._importing_seconds = self._seconds_importing()
            self._importing_since = (
                self._source.age if isinstance(event, events.Heartbeat) and event.is_importing else None
            )
            self._note(event)
        return event

    def _note(self, event: Event) -> None:
        match event:
            case events.Started():
                self._ownership = event.ownership
            case events.TensorFlowLoaded():
                self.script.version = event.version
            case events.HooksMissing():
                self._source.warn(
                    f"TensorFlow {self.script.version} should have {', '.join(event.names)}, and does not. "
                    "What passes through there is not watched."
                )
            case events.Ended(crash):
                self.has_ended = True
                self.script.failure = crash and Failure(crash.error, crash.headline, locate_all(crash.stack))
            case Exited() if not self.has_ended:
                self.has_ended = True
                self.script.failure = _death(event.code)

    def flush(self) -> Iterator[Event]:
        """The events that the probe still holds, as far as it can answer."""
        self._source.ask_to_flush()
        deadline = self._source.age + _FLUSH_SECONDS
        while not self.has_ended and self._source.age < deadline:
            event = self.next_event(deadline - self._source.age)
            if event is None or isinstance(event, events.Flushed):
                return
            yield event

    def stall(self) -> Stall:
        return read_stall(self._source.cpu_share(), self._source.dump_stacks(), self._ownership)


def _death(code: int) -> Failure | None:
    if code == 0:
        return None
    error = f"The script {describe_exit(code)}."
    if code == -signal.SIGKILL:
        error += " The system does that when memory runs out."
    return Failure(error, error, ())
