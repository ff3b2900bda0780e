"""The process that finishes the saves of a script under `run`. It ends when the script closes its socket."""

import json
import os
import socket
import sys
from contextlib import suppress


def main() -> None:
    # No child of the script, which may wait for all that it has.
    if os.fork():
        os._exit(0)
    from graphaudit._model.errors import GraphAuditError
    from graphaudit._rewrite.attach import Attacher

    attacher = Attacher(f"/dev/fd/{sys.argv[2]}", min_size=int(sys.argv[3]))
    with socket.socket(fileno=int(sys.argv[1])) as script, script.makefile("rb") as orders, suppress(ConnectionError):
        for line in orders:
            order = json.loads(line)
            graph = orders.read(order["bytes"])
            if len(graph) < order["bytes"]:
                return
            try:
                graph, files = attacher.finish(graph, order["save"])
                answer = {"files": files, "bytes": len(graph)}
            except (GraphAuditError, OSError) as error:
                graph, answer = b"", {"error": str(error), "bytes": 0}
            script.sendall(json.dumps(answer).encode() + b"\n" + graph)
