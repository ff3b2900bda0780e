"""What was seen of a running script. The analyses draw every conclusion from these."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphaudit._model.graph import Graph
from graphaudit._model.live import Location

_BUSY_SHARE = 0.3


class Failure(NamedTuple):
    error: str
    stack: tuple[Location, ...]  # the user's frames, innermost first


class Protected(NamedTuple):
    action: str
    path: str
    location: Location | None


class Stall(NamedTuple):
    """The state of a process when its time was up."""

    cpu_share: float  # of one core
    threads: tuple[tuple[Location, ...], ...]  # the user's frames of each, with the main thread last
    is_in_session: bool  # the main thread waits for TensorFlow

    @property
    def is_busy(self) -> bool:
        return self.cpu_share >= _BUSY_SHARE


@dataclass
class Call:
    """One call of train, evaluate or predict."""

    method: str
    location: Location | None
    started: float
    checkpoint: str | None = None
    step_limit: int | None = None
    phase: str = "setup"  # "input_fn", "setup" or "steps"
    input_location: Location | None = None
    graph: Graph | None = None
    fetches: tuple[str, ...] = ()
    runners: tuple[dict[str, Any], ...] = ()
    hook_may_stop: bool = False
    steps: int = 0
    first_step_at: float = 0
    last_step_at: float = 0
    python_calls: int = 0
    last_python_call_at: float = 0
    generators: list[list[int]] = field(default_factory=list)
    shuffle_fill: tuple[int, int] | None = None
    now: float = 0
    metrics: dict[str, Any] | None = None  # set when it returns
