"""Tells the user's code from TensorFlow's, the libraries' and ours."""

import functools
import os
import site as _site
import sys
import sysconfig
from typing import Any, List, Optional, Sequence, Tuple

from . import compat

Frame = Tuple[str, int, str]
_PATHS = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
_LIBRARIES = [
    os.path.dirname(__file__),
    os.path.dirname(os.__file__),
    *_PATHS,
    *getattr(_site, "getsitepackages", list)(),
]
_libraries = tuple(
    {os.path.join(form(path), "") for path in _LIBRARIES for form in (os.path.abspath, os.path.realpath)}
)
_own: List[str] = []


def libraries() -> Sequence[str]:
    return _libraries


def claim(folder: str) -> None:
    """The script's own package is the user's even where it is installed."""
    _own.append(os.path.join(os.path.abspath(folder), ""))
    is_users.cache_clear()


@functools.lru_cache(maxsize=4096)
def is_users(filename: str) -> bool:
    path = os.path.abspath(filename)
    if filename.startswith("<") or "__autograph_generated_file" in filename:
        return False
    is_library = path.startswith(_libraries) or "/site-packages/" in path or "/dist-packages/" in path
    return not is_library or path.startswith(tuple(_own))


def users(frames: Sequence[Any]) -> List[Frame]:
    """Of a stack that is outermost first, the user's frames, innermost first."""
    return [
        (os.path.abspath(frame[0]), frame[1], frame[2])
        for frame in reversed(compat.plain_frames(frames))
        if is_users(frame[0])
    ]


def stack() -> List[Frame]:
    """The user's frames now, innermost first."""
    found: List[Frame] = []
    frame: Any = sys._getframe(1)
    while frame is not None:
        if "ag__" in frame.f_code.co_freevars or "ag__" in frame.f_globals:
            return users(compat.original_frames())
        if is_users(frame.f_code.co_filename):
            found.append((os.path.abspath(frame.f_code.co_filename), frame.f_lineno, frame.f_code.co_name))
        frame = frame.f_back
    return found


def site() -> Optional[Frame]:
    return next(iter(stack()), None)


def definition(function: Any) -> Optional[Frame]:
    code = getattr(getattr(function, "func", function), "__code__", None)
    return (
        (os.path.abspath(code.co_filename), code.co_firstlineno, code.co_name)
        if code and is_users(code.co_filename)
        else None
    )
