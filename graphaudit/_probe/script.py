"""Runs the user's script as `python` would."""

import importlib.util
import os
import runpy
import sys
import types
from typing import Any, Dict

from . import frames


def prepare(target: Dict[str, Any]) -> None:
    script = target.get("script")
    sys.argv = [script or "-m", *target["arguments"]]
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)) if script else os.getcwd())
    if not script and target.get("module"):
        spec = importlib.util.find_spec(target["module"].partition(".")[0])
        frames.claim((spec and spec.submodule_search_locations) or ())


def execute(target: Dict[str, Any]) -> None:
    """The script keeps the name __main__ to the end, since pickle and exit handlers look for it there."""
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    if not target.get("script"):
        runpy._run_module_as_main(target["module"])  # type: ignore[attr-defined]
        return
    main.__file__ = os.path.abspath(target["script"]) if sys.version_info >= (3, 9) else target["script"]
    with open(target["script"], "rb") as file:
        code = compile(file.read(), main.__file__, "exec", dont_inherit=True)
    exec(code, main.__dict__)


def script_traceback(error: BaseException) -> Any:
    """Without the frames that started the script."""
    entry = error.__traceback__
    while entry is not None and frames.is_ours(entry.tb_frame.f_code.co_filename):
        entry = entry.tb_next
    return entry
