"""Checks the arguments that several public functions take."""

import os
import re
from collections.abc import Iterable, Sequence
from numbers import Real

from graphaudit._model.errors import GraphAuditError

PathLike = str | os.PathLike[str]
_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?)\s*(?:([kmg])(i?))?b?", re.IGNORECASE)


def parse_size(size: int | str) -> int:
    """ "64KiB" and "64K" are 65,536 bytes, and "64KB" is 64,000."""
    match = _SIZE.fullmatch(str(size).strip())
    if match is None:
        raise GraphAuditError(f"{size!r} is not a size. Write it as 65536, 64KiB or 1.5MB.")
    base = 1000 if not match[3] and match[0].lower().endswith("b") else 1024
    return max(1, round(float(match[1]) * base ** " kmg".index((match[2] or " ").lower())))


def positive_seconds(seconds: float) -> None:
    if not isinstance(seconds, Real) or not seconds > 0:
        raise GraphAuditError(f"{seconds!r} will not do as a timeout. Give a number of seconds above 0.")


def path_list(paths: Sequence[PathLike]) -> list[str]:
    listed = flat_paths([paths])
    if "" in listed:
        raise GraphAuditError("An empty path cannot be allowed. For the working folder, give a dot.")
    return listed


def optional_path(path: PathLike | None) -> str | None:
    return None if path is None else os.fspath(path)


def flat_paths(paths: Iterable[PathLike | Sequence[PathLike]]) -> list[str]:
    return [
        os.fspath(path) for given in paths for path in ([given] if isinstance(given, (str, os.PathLike)) else given)
    ]
