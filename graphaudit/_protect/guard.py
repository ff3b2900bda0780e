"""The core's side of the protection of one script's run: what is planned before it, and what is kept after it."""

import os
import re
from collections.abc import Callable, Iterator, Sequence

from graphaudit._model.live import Location
from graphaudit._model.observations import Attempt, Files
from graphaudit._probe.events import Frame
from graphaudit._probe.protect.places import is_below, is_remote
from graphaudit._protect import scratch
from graphaudit._protect.keeper import Message, Plan

_REFUSAL = re.compile(rb"^.*(?:Permission denied|Read-only file system).*", re.MULTILINE)


class Guard:
    def __init__(self, folder: str, allow_write: Sequence[str], arguments: Sequence[str]) -> None:
        self._allowed = [path if is_remote(path) else os.path.realpath(path) for path in allow_write]
        # Nothing can be harmed where nothing is yet, so what appears there is simply kept afterwards.
        existing = [path for path in self._allowed if is_remote(path) or os.path.exists(path)]
        self.plan = Plan(folder, existing, [*self._allowed, *_mentioned(arguments)])
        self._started_ns = os.stat(folder).st_mtime_ns
        self._refusal = ""

    def on_output(self, data: bytes) -> None:
        if not self._refusal and (found := _REFUSAL.search(data)):
            self._refusal = found[0].decode(errors="replace").strip()

    def finish(
        self, told: Message, warn: Callable[[str], None], locate: Callable[[Frame | None], Location | None]
    ) -> Files:
        """`told` is what the keeper said of the script, which is now dead."""
        from graphaudit._protect.changes import read_changes, read_culprits
        from graphaudit._protect.publish import Publisher, is_bytecode

        folder = self.plan.scratch
        scratch.remove_placeholders(folder)
        scratch.unlock(folder)
        changes = read_changes(folder, told.get("layers", {}))
        kept = Publisher(changes, self._started_ns, set(told["written"]), self._allowed).publish(warn)
        removed = {path for path, action in changes.attempts.items() if action == "remove"}
        culprits = read_culprits(folder)
        attempts = [
            Attempt(action, path, locate(culprits.get(path)))
            for path, action in sorted(changes.attempts.items())
            if not is_bytecode(path) and removed.isdisjoint(_parents(path))
        ]
        unremarkable = [*self._allowed, os.path.realpath(os.path.expanduser("~/.cache"))]
        shown = [path for path in kept if not is_bytecode(path) and not is_below(path, unremarkable)]
        return Files(told["protection"], tuple(attempts), tuple(shown), self._refusal, folder)


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _mentioned(arguments: Sequence[str]) -> list[str]:
    values = (argument.rpartition("=")[2] for argument in arguments)
    return [os.path.expanduser("~"), *(os.path.abspath(value) for value in values if "/" in value)]
