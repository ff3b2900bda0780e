"""Messages to and from the core, apart from the script's own streams."""

import json
import os
import signal
import threading
from typing import Any, Callable, Dict, Tuple


def _plain(value: Any) -> Any:
    """A script may pass NumPy's numbers, or a path, wherever Python's own will do."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return os.fsdecode(value) if isinstance(value, (bytes, os.PathLike)) else repr(value)


class Channel:
    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._descriptor = descriptor
        self._reader = os.fdopen(descriptor, "rb", closefd=False)
        self._lock = threading.RLock()
        self._owner = os.getpid()

    @property
    def is_forked(self) -> bool:
        return os.getpid() != self._owner

    def close(self) -> None:
        self._reader.close()
        os.close(self._descriptor)

    def send(self, event: Tuple[Any, ...]) -> None:
        """`event` is one of the records in `events`."""
        if self.is_forked:
            return
        data = json.dumps([type(event).__name__, event], default=_plain).encode() + b"\n"
        with self._lock:
            while data:
                data = data[os.write(self._descriptor, data) :]

    def receive(self) -> Dict[str, Any]:
        """Empty once the core has gone."""
        try:
            message: Dict[str, Any] = json.loads(self._reader.readline().decode() or "{}")
        except OSError:
            return {}
        return message

    def obey(self, on_message: Callable[[Dict[str, Any]], None] = lambda _: None) -> None:
        """Answers the core on a thread of its own, and ends this whole process group if the core is killed."""

        def listen() -> None:
            for message in iter(self.receive, {}):
                on_message(message)
            os.killpg(0, signal.SIGKILL)

        threading.Thread(target=listen, name="graphaudit", daemon=True).start()
