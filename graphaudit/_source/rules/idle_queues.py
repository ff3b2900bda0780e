"""A queue that is read although nothing starts the threads that fill it."""

import re
from collections.abc import Iterator

from graphaudit._analysis.fixes.hangs import START_RUNNERS
from graphaudit._analysis.hangs.verdict import BLOCKED
from graphaudit._source.advice import Fault, version_of
from graphaudit._source.picture import Call, Picture, walk
from graphaudit._source.streams import stream_of
from graphaudit._source.values import Made

_STARTS = re.compile(r"start_queue_runners|QueueRunners|Supervisor")


def faults(picture: Picture) -> Iterator[Fault]:
    for root in picture.roots if any(map(_reads_queue, picture.calls)) else ():
        call = next((call for call, _ in walk(root) if _reads_queue(call) or _STARTS.search(call.name)), None)
        if call and _reads_queue(call) and "create_threads" not in call.site.text.code:
            finding = BLOCKED.finding(
                "this reads a queue, and nothing before it is seen to start the threads that fill it.",
                severity="info",
                fix=START_RUNNERS.text(version_of(call.site)),
                location=call.site.location(),
            )
            yield Fault(finding, (call.site,))


def _reads_queue(call: Call) -> bool:
    """In a session that starts nothing by itself, and with no feed that could stand in for the queue."""
    is_plain = isinstance(call.receiver, Made) and call.receiver.name in ("tf.Session", "tf.InteractiveSession")
    given = call.arguments.all()
    return call.name == ".run" and is_plain and len(given) == 1 and stream_of(given[0]).is_queued
