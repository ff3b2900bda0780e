"""Finds which of the tasks that a session must reach do not answer."""

import contextlib
import re
import threading
from typing import Any, Dict, List, Sequence, Tuple

_PATIENCE_SECONDS = 1.5
_MOST_TASKS = 200
# The opening of HTTP/2 and its empty settings, to which a gRPC server answers at once.
_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"


def silent_tasks(clusters: Sequence[Any], target: str, filters: Sequence[str]) -> Tuple[Tuple[str, str], ...]:
    """The name and the address of each. Only addresses that the script itself has given TensorFlow are tried."""
    tasks: Dict[str, str] = {
        address: f"/job:{job.name}/task:{number}"
        for cluster in clusters
        for job in cluster.job
        for number, address in job.tasks.items()
        if not address.endswith(":0") and _passes(job.name, number, filters)
    }
    if target.startswith("grpc://") and not clusters:
        tasks[target[len("grpc://") :]] = "the master"
    asked = [address for address in tasks if address.rpartition(":")[2].isdigit()][:_MOST_TASKS]
    answered: List[str] = []
    threads = [threading.Thread(target=_ask, args=(one, answered), name="graphaudit", daemon=True) for one in asked]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(2 * _PATIENCE_SECONDS)
    return tuple(sorted((tasks[address], address) for address in asked if address not in answered))


def _passes(job: str, number: int, filters: Sequence[str]) -> bool:
    wanted = [dict(re.findall(r"(job|task):([^/]+)", one)) for one in filters]
    return not wanted or any(
        one.get("job", job) == job and one.get("task", str(number)) == str(number) for one in wanted
    )


def _ask(address: str, answered: List[str]) -> None:
    import socket

    host, _, port = address.rpartition(":")
    with contextlib.suppress(OSError), socket.create_connection(
        (host.strip("[]"), int(port)), _PATIENCE_SECONDS
    ) as task:
        task.sendall(_GREETING)
        if task.recv(1):
            answered.append(address)
