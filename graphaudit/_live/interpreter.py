"""Finds the user's TensorFlow, without importing it."""

import os
import shutil
import subprocess
import sys

from graphaudit._model.errors import FileError, GraphAuditError

# The working folder is dropped from the path, since a folder named "tensorflow" in it is no TensorFlow.
_CHECK = (
    "import sys; sys.path = [p for p in sys.path if p]; sys.version_info < (3, 6) and sys.exit(4)\n"
    "import importlib.util as u; s = u.find_spec('tensorflow'); sys.exit(0 if s and s.origin and s.loader else 3)"
)
# The folder that pip leaves beside the package tells its version without the seconds that an import takes.
_VERSION = """
import glob, importlib.util, os, re, sys
sys.path = [p for p in sys.path if p]
home = glob.escape(os.path.dirname(os.path.dirname(importlib.util.find_spec('tensorflow').origin)))
found = set(re.findall(r'/tensorflow(?:_[cg]pu)?-([^/]*)[.]dist-info', ' '.join(glob.glob(home + '/tensorflow*-info'))))
print(found.pop() if len(found) == 1 else __import__('tensorflow').__version__)
"""
_TOO_OLD = 4
_CHECK_SECONDS = 60
_ADVICE = "Pass --python with the interpreter, or the environment's folder, that you train with."


class NoTensorFlowError(GraphAuditError):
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


def find_interpreter(python: str | None) -> str:
    if os.name != "posix":
        raise NoTensorFlowError("graphaudit can only run TensorFlow on Linux and macOS. On Windows, use WSL.")
    named = python or os.environ.get("GRAPHAUDIT_PYTHON")
    candidates = [resolve(named)] if named else []
    if not python:
        candidates += filter(None, [shutil.which("python"), sys.executable])
    for candidate in dict.fromkeys(candidates):
        status = _check(candidate)
        if status == 0:
            return candidate
        if python and status == _TOO_OLD:
            raise NoTensorFlowError(f"{candidate} is older than Python 3.6. {_ADVICE}")
    raise NoTensorFlowError(f"There is no TensorFlow in {' or '.join(dict.fromkeys(candidates))}. {_ADVICE}")


def tensorflow_version(python: str) -> str:
    done = subprocess.run(
        [python, "-c", _VERSION],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode or not done.stdout.strip():
        cause = (done.stderr.strip().splitlines() or ["no message"])[-1]
        raise NoTensorFlowError(f"The TensorFlow in {python} cannot be imported ({cause}). {_ADVICE}")
    return done.stdout.split()[-1]
