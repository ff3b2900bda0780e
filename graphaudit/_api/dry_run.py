from collections.abc import Sequence
from typing import Any

from graphaudit._analysis.hangs.conclude import conclude
from graphaudit._api.options import PathLike, optional_path, path_list, positive_seconds
from graphaudit._api.target import script_target, target_name
from graphaudit._live.dry_run import Follower
from graphaudit._live.interpreter import find_interpreter
from graphaudit._live.running import watching
from graphaudit._live.source import locate
from graphaudit._model.errors import GraphAuditError
from graphaudit._model.live import DryRunResult


def dry_run(
    script: PathLike | None = None,
    args: Sequence[PathLike] = (),
    *,
    module: str | None = None,
    estimator: str | None = None,
    input_fn: str | None = None,
    python: PathLike | None = None,
    timeout: float = 30,
    load_timeout: float = 600,
    allow_write: Sequence[PathLike] = (),
) -> DryRunResult:
    """Runs a script with training capped at one step, and says whether its evaluation ends.

    The script really runs, but it changes no existing file, except below the paths in `allow_write`.
    `module` stands for `python -m`. Instead of either, `estimator` and `input_fn` name a factory and
    an input function as "file.py:name" or "module:name". `timeout` bounds each train, evaluate and
    predict call, and `load_timeout` the imports and the script's own work before them.
    """
    target = (
        _direct_target(estimator, input_fn, script or module, args)
        if estimator or input_fn
        else script_target(script, args, module)
    )
    positive_seconds(timeout)
    positive_seconds(load_timeout)
    follower = Follower(timeout, load_timeout)
    request = {"target": target}
    interpreter, allowed = find_interpreter(optional_path(python)), path_list(allow_write)
    with watching(interpreter, "dry_run", request, load_timeout, allowed, [follower.on_output]) as watch:
        record = follower.follow(watch)
    return conclude(target_name(target), watch.script, record, load_timeout, locate)


def _direct_target(
    estimator: str | None, input_fn: str | None, other: object, args: Sequence[PathLike]
) -> dict[str, Any]:
    if other or not (isinstance(estimator, str) and isinstance(input_fn, str) and ":" in estimator and ":" in input_fn):
        raise GraphAuditError(
            'Give both an estimator and an input function, each as "file.py:name" or "module:name", and no script.'
        )
    where = estimator.rpartition(":")[0]
    target = script_target(where, args, None) if where.endswith(".py") else script_target(None, args, where)
    return {**target, "estimator": estimator, "input_fn": input_fn}
