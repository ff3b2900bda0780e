"""Finds the user's TensorFlow, without importing it."""

import os
import shutil
import subprocess
import sys

from graphaudit._model.errors import FileError, GraphAuditError
from graphaudit._model.versions import WITHOUT_RUNNING

_NO_TENSORFLOW, _OLD_WITH_TENSORFLOW, _OLD = 3, 4, 5
# The working folder is dropped from the path, since a folder named "tensorflow" in it is no TensorFlow.
_CHECK = f"""
import sys
sys.path = [path for path in sys.path if path]
if sys.version_info < (3, 6):
    import pkgutil
    sys.exit({_OLD_WITH_TENSORFLOW} if pkgutil.find_loader('tensorflow') else {_OLD})
import importlib.util
spec = importlib.util.find_spec('tensorflow')
sys.exit(0 if spec and spec.origin and spec.loader else {_NO_TENSORFLOW})
"""
_CHECK_SECONDS = 60
_ADVICE = "Pass --python with the interpreter, or the environment's folder, that you train with."
TOO_OLD = f"{{}} is Python 2, or older than Python 3.6, and graphaudit cannot run TensorFlow in it. {WITHOUT_RUNNING}"


class NoTensorFlowError(GraphAuditError):
    pass


class OldPythonError(NoTensorFlowError):
    pass


def resolve(python: str) -> str:
    """An interpreter, or the folder of an environment. Links are not followed: they would leave a venv."""
    inside = [os.path.join(python, *parts) for parts in (("bin", "python"), ("bin", "python3"))]
    found = next(filter(None, map(shutil.which, [*inside, python])), None)
    if found is None:
        raise FileError(python, "not a Python interpreter, or a folder with one", _ADVICE)
    return os.path.abspath(found)


def _check(python: str) -> int:
    try:
        quiet = subprocess.DEVNULL
        return subprocess.run(
            [python, "-c", _CHECK], stdin=quiet, stdout=quiet, stderr=quiet, timeout=_CHECK_SECONDS, check=False
        ).returncode
    except (OSError, subprocess.TimeoutExpired):
        return 1


def find_interpreter(python: str | None, scripts_own: str | None = None) -> str:
    if os.name != "posix":
        raise NoTensorFlowError("graphaudit can only run TensorFlow on Linux and macOS. On Windows, use WSL.")
    named = python or os.environ.get("GRAPHAUDIT_PYTHON")
    candidates = [resolve(named)] if named else []
    if not python:
        candidates += filter(None, [scripts_own, shutil.which("python"), shutil.which("python3"), sys.executable])
    candidates, old = list(dict.fromkeys(candidates)), []
    for candidate in candidates:
        status = _check(candidate)
        if status == _OLD_WITH_TENSORFLOW:
            raise OldPythonError(TOO_OLD.format(candidate))
        if status == _OLD:
            old.append(candidate)
        elif status == 0:
            for one in old:
                print(f"graphaudit: {TOO_OLD.format(one)} Using {candidate} instead.", file=sys.stderr)
            return candidate
    if old:
        raise NoTensorFlowError(TOO_OLD.format(old[0]))
    raise NoTensorFlowError(f"There is no TensorFlow in {' or '.join(candidates)}. {_ADVICE}")
