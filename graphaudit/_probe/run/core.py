"""Talks to the process of the core that finishes this script's saves."""

import contextlib
import json
import os
import socket
import subprocess
import threading
from typing import Any, Dict, List, Optional, Tuple

from .spool import Spool


class Core:
    def __init__(self, command: List[str], spool: Spool, min_size: int) -> None:
        self._command, self._spool, self._min_size = command, spool, min_size
        self._environment = dict(os.environ)
        self._lock = threading.RLock()
        self._socket: Any = None
        self._owner = 0

    def start(self) -> None:
        """It takes a moment to load, so this is called well before the first save. A forked script gets its own."""
        with self._lock:
            if self._owner == os.getpid():
                return
            self._socket, theirs = socket.socketpair()
            self._socket.settimeout(None)
            quiet, descriptors = subprocess.DEVNULL, [theirs.fileno(), self._spool.descriptor]
            # In a session of its own, so that a save is finished whatever signal the script gets.
            with theirs:
                subprocess.call(
                    [*self._command, *map(str, descriptors), str(self._min_size)],
                    stdin=quiet,
                    stdout=quiet,
                    stderr=quiet,
                    env=self._environment,
                    cwd="/",
                    pass_fds=descriptors,
                    start_new_session=True,
                )
            self._owner = os.getpid()

    def finish(self, graph: bytes, save: Optional[Dict[str, Any]] = None) -> Tuple[bytes, List[str]]:
        """The converted graph or, for a `save`, its files."""
        with self._lock:
            self.start()
            try:
                self._socket.sendall(json.dumps({"save": save, "bytes": len(graph)}).encode() + b"\n" + graph)
                with self._socket.makefile("rb") as answers:
                    answer = json.loads(answers.readline().decode())
                    converted = answers.read(answer["bytes"])
            except (ConnectionError, ValueError):
                self._close()
                raise OSError("graphaudit could not finish this save: its helper process has died.") from None
            except BaseException:
                self._close()
                raise
        if "error" in answer:
            raise OSError("graphaudit could not finish this save: " + answer["error"])
        return converted, answer["files"]

    def _close(self) -> None:
        """Waits for it, since it may be moving a save into place."""
        self._owner = 0
        with self._socket, contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            while self._socket.recv(1 << 20):
                pass
