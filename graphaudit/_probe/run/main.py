"""Runs a script for real, with its large constants kept out of the graph. This process has replaced the core's."""

import atexit
import os
import sys
from typing import Any, Dict, Optional

from .. import frames, script
from ..channel import Channel
from .lifting import Lifter
from .saving import Saving

_LINES_SHOWN = 3


def main(channel: Channel, request: Dict[str, Any]) -> None:
    channel.close()
    lifter = Lifter(request)
    lifter.install()
    Saving(lifter.spool, request).install()
    atexit.register(lambda: None if channel.is_forked else print(_summary(lifter), file=sys.__stderr__))
    try:
        script.prepare(request["target"])
        script.execute(request["target"])
    except BaseException:
        report = sys.excepthook
        sys.excepthook = lambda kind, error, _: report(
            kind, error.with_traceback(script.script_traceback(error)), error.__traceback__
        )
        raise


def _size(count: int) -> str:
    return f"{count / 2**20:,.1f} MiB" if count >= 2**20 else f"{count / 2**10:.0f} KiB"


def _line(site: Optional[frames.Frame]) -> str:
    return f"{site[0].replace(os.path.join(os.getcwd(), ''), '', 1)}:{site[1]}" if site else "a library"


def _summary(lifter: Lifter) -> str:
    if not (lifter.lifted or lifter.left):
        return "graphaudit: the script made no constant as large as --min-size."
    stored = sum(value.length for value in lifter.spool.values.values())
    lines = [
        f"graphaudit: kept {_size(sum(lifter.lifted.values()))} of "
        f"constants out of the graph ({_size(stored)} of distinct values)."
    ]
    for site in sorted(lifter.lifted, key=lifter.lifted.__getitem__, reverse=True)[:_LINES_SHOWN]:
        lines.append(f"  {_size(lifter.lifted[site]):>12}  {_line(site)}")
    if len(lifter.lifted) > _LINES_SHOWN:
        lines.append(f"  and {len(lifter.lifted) - _LINES_SHOWN} more lines")
    for site, reason in sorted(lifter.left, key=lifter.left.__getitem__, reverse=True)[:_LINES_SHOWN]:
        lines.append(f"  {_size(lifter.left[site, reason]):>12}  {_line(site)} was left in the graph: {reason}")
    return "\n".join(lines)
