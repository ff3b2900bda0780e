"""Folds the numbered names that TensorFlow makes when something is built again."""

import re
from collections.abc import Iterable

from graphaudit._model.strings import unnumbered

# A traced function's name ends in a counter, and a Defun's in a hash, that differ between processes.
_FUNCTION_SUFFIX = re.compile(r"\d+|(?=[0-9A-Za-z]{6,11}$)(?:.*\d|.*[A-Z].*[A-Z]).*")

IMPORTED = re.compile(r"import(_\d+)?/")


def function_family(name: str) -> str:
    parts = name.split("_")
    while len(parts) > 1 and _FUNCTION_SUFFIX.fullmatch(parts[-1]):
        parts.pop()
    return "_".join(parts)


def pattern(names: Iterable[str]) -> str:
    """One name for several that differ only in their numbers: "dense_*/MatMul"."""
    columns = zip(*(name.split("/") for name in dict.fromkeys(names)), strict=False)
    return "/".join(
        parts[0] if len(set(parts)) == 1 else unnumbered(parts[0].removesuffix("_*")) + "_*" for parts in columns
    )


def parent_scope(name: str) -> str:
    return name.rpartition("/")[0]


def leaf(name: str) -> str:
    return name.rpartition("/")[2]
