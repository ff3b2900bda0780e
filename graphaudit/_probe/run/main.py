"""Runs a script for real, with its large constants kept out of the graph. This process has replaced the core's."""

import atexit
import os
import sys
from typing import Any, Dict, Iterator, Optional

from .. import compat, script
from ..channel import Channel
from ..events import Frame
from ..hooks import Installed
from .core import Core
from .lifting import Lifter
from .saving import Saving
from .spool import Spool

_LINES_SHOWN = 3


def main(channel: Channel, request: Dict[str, Any]) -> None:
    channel.close()
    spool = Spool()
    core = Core(request["core"], spool.descriptor, request["min_size"])
    lifter = Lifter(request, spool, on_lift=core.start)
    installed = Installed([*lifter.hooks(), *Saving(spool, core).hooks()])

    def report() -> None:
        if not channel.is_forked:
            print(_summary(lifter), *_warnings(installed), sep="\n", file=sys.__stderr__)

    atexit.register(report)
    try:
        script.prepare(request["target"])
        script.execute(request["target"])
    except BaseException:
        show = sys.excepthook
        sys.excepthook = lambda kind, error, _: show(
            kind, error.with_traceback(script.script_traceback(error)), error.__traceback__
        )
        raise


def _warnings(installed: Installed) -> Iterator[str]:
    if "tensorflow" in sys.modules:
        for target in installed.missing(compat.release()):
            yield f"graphaudit: this TensorFlow lacks {target.name}, so check that its saves load without graphaudit."


def _size(count: int) -> str:
    return f"{count / 2**20:,.1f} MiB" if count >= 2**20 else f"{count / 2**10:.0f} KiB"


def _line(site: Optional[Frame]) -> str:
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
