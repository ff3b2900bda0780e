"""A process between the core and the script. It protects the script's start, and outlives a core that is killed.

It reads one order from the core. When the core then says anything more, or is gone, it kills every descendant.
"""

import json
import os
import select
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from graphaudit._probe.protect import places

# A server that has gone away can block any look at its mount.
_VIEW_SECONDS = 10
Message = dict[str, Any]


class Plan(NamedTuple):
    scratch: str
    allowed: list[str]  # written to for real
    mentioned: list[str]  # paths that the script is likely to use


def main() -> None:
    lifeline = socket.socket(fileno=int(sys.argv[1]))
    lifeline.set_inheritable(False)
    orders = lifeline.makefile("rb")
    order = json.loads(orders.readline())
    order["plan"] = order["plan"] and Plan(*order["plan"])

    def tell(**message: Any) -> None:
        with suppress(OSError):
            lifeline.sendall(json.dumps(message).encode() + b"\n")

    if sys.platform == "linux":
        from graphaudit._protect import linux

        linux.adopt_orphans()
    started = _start(order)
    if order["channel"]:
        os.close(order["channel"])
    tell(**started)
    threading.Thread(target=_reap, args=(started["pid"], tell), daemon=True).start()
    from graphaudit._protect.processes import kill_descendants

    has_core = False
    with suppress(OSError):
        has_core = bool(orders.readline())
    tell(written=kill_descendants(started["pid"]))
    if order["plan"] and not has_core:
        from graphaudit._protect.scratch import remove

        remove(order["plan"].scratch)


def _reap(script: int, tell: Callable[..., None]) -> None:
    with suppress(ChildProcessError):
        while True:
            pid, status = os.wait()
            if pid == script:
                tell(status=os.waitstatus_to_exitcode(status))


def _start(order: Message) -> Message:
    """With the best protection that the system allows."""
    ways: list[Callable[[Plan], Message]] = [lambda _: {"protection": "hooks"}]
    if order["plan"] and sys.platform == "linux":
        ways = [_in_view, _under_landlock, *ways]
    for protect in ways:
        reading, writing = os.pipe()
        pid = os.fork()
        if not pid:
            _become_script(order, protect, writing)
        os.close(writing)
        with open(reading, "rb") as answers:
            is_in_time = protect is not _in_view or select.select([answers], [], [], _VIEW_SECONDS)[0]
            if is_in_time and (answer := answers.readline()):
                return {"pid": pid, **json.loads(answer)}
        os.kill(pid, signal.SIGKILL)
    sys.exit("graphaudit: the script's process could not be started.")


def _become_script(order: Message, protect: Callable[[Plan], Message], answers: int) -> NoReturn:
    try:
        os.setsid()
        answer = protect(order["plan"])
        if sys.platform == "linux":
            from graphaudit._protect import linux

            linux.die_with_parent()
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.write(answers, json.dumps(answer).encode() + b"\n")
        environment = order["environment"]
        if plan := order["plan"]:
            environment |= places.environment(plan.scratch, plan.allowed, answer["protection"] == "view")
        try:
            os.execve(order["command"][0], order["command"], environment)
        except OSError as error:
            print(f"{order['command'][0]}: {error.strerror}", file=sys.stderr, flush=True)
    finally:
        os._exit(127)


def _in_view(plan: Plan) -> Message:
    from graphaudit._protect import view

    passed = [places.shared(plan.scratch), *_local(plan.allowed)]
    return {"protection": "view", "layers": view.enter(plan.scratch, passed, plan.mentioned)}


def _under_landlock(plan: Plan) -> Message:
    from graphaudit._protect import landlock

    landlock.restrict([places.shared(plan.scratch), *places.SYSTEM_FOLDERS, *_local(plan.allowed)])
    return {"protection": "landlock"}


def _local(paths: list[str]) -> list[str]:
    return [path for path in paths if not places.is_remote(path)]
