import math
from collections.abc import Sequence

from graphaudit._analysis.leaks.conclude import conclude
from graphaudit._api.options import PathLike, optional_path, path_list, positive_seconds
from graphaudit._api.target import script_target, target_name
from graphaudit._live.interpreter import find_interpreter
from graphaudit._live.running import watching
from graphaudit._live.source import locate
from graphaudit._live.trace import Recorder
from graphaudit._model.errors import GraphAuditError
from graphaudit._model.live import TraceResult
from graphaudit._model.units import LARGE_CONSTANT

_IMPORT_SECONDS = 600


def trace(
    script: PathLike | None = None,
    args: Sequence[PathLike] = (),
    *,
    module: str | None = None,
    python: PathLike | None = None,
    timeout: float | None = None,
    steps: int | None = None,
    allow_write: Sequence[PathLike] = (),
) -> TraceResult:
    """Runs a script, and says which of its lines leak ops or memory.

    It runs until it ends, or for `steps` steps or `timeout` seconds, not counting imports. The
    script really runs, but it changes no existing file, except below the paths in `allow_write`.
    `module` stands for `python -m`.
    """
    target = script_target(script, args, module)
    positive_seconds(math.inf if timeout is None else timeout)
    if steps is not None and steps < 1:
        raise GraphAuditError("steps must be 1 or more.")
    request = {"target": target, "steps": steps, "large_constant": LARGE_CONSTANT}
    interpreter, allowed = find_interpreter(optional_path(python)), path_list(allow_write)
    with watching(interpreter, "trace", request, _IMPORT_SECONDS, allowed) as watch:
        record = Recorder().record(watch, timeout)
    return conclude(target_name(target), watch.script, record, locate)
