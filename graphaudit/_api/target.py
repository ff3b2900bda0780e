"""Says to the probe what to run."""

import os
from collections.abc import Sequence
from typing import Any

from graphaudit._api.options import PathLike
from graphaudit._model.errors import FileError, GraphAuditError


def script_target(script: PathLike | None, arguments: Sequence[PathLike], module: str | None) -> dict[str, Any]:
    if (script is None) == (module is None):
        raise GraphAuditError("Give either a script or a module to run.")
    if isinstance(arguments, str):
        raise GraphAuditError("The script's arguments must be a list of strings, not one string.")
    if script is not None and not os.path.isfile(script):
        raise FileError(os.fspath(script), "no such script", "Check the path, or use -m for a module.")
    return {
        "script": script and os.fspath(script),
        "module": module,
        "arguments": [str(argument) for argument in arguments],
    }


def target_name(target: dict[str, Any]) -> str:
    return str(target.get("estimator") or target["script"] or f"-m {target['module']}")
