"""Tells which paths belong to a saved model."""

import os
import re
from typing import Any, Optional

model_file_name = re.compile("")  # the core sends it
_V1_SHARD = re.compile(r"-\d{5}-of-\d{5}$")


def as_text(path: Any) -> Optional[str]:
    """None for a descriptor, a tensor or a file object."""
    try:
        return os.fsdecode(path)
    except TypeError:
        return None


def is_remote(path: str) -> bool:
    return "://" in path and not path.startswith("file://")


def absolute(path: str) -> str:
    return path.rstrip("/") if is_remote(path) else os.path.realpath(re.sub("^file://", "", path))


def is_named_as_part(path: str) -> bool:
    return model_file_name.fullmatch(os.path.basename(path)) is not None


def is_part(path: str) -> bool:
    return is_named_as_part(path) or os.path.exists(_V1_SHARD.sub("", path) + ".meta")


def holds_model(path: str) -> bool:
    """Whether a part of a saved model would go with this file or folder."""
    if os.path.isdir(path):
        return any(is_named_as_part(name) for _, _, names in os.walk(path) for name in names) or _is_in_model(path)
    return os.path.exists(path) and (is_part(path) or _is_in_model(path))


def _is_in_model(path: str) -> bool:
    """A SavedModel's assets, and the logs beside a checkpoint, go with it."""
    parent = os.path.dirname(path)
    if os.path.basename(parent).startswith("assets") or os.path.basename(path).startswith("assets"):
        return any(
            os.path.exists(os.path.join(folder, "saved_model.pb")) for folder in (parent, os.path.dirname(parent))
        )
    has_logs = ".tfevents." in path or os.path.basename(path).startswith("eval")
    return has_logs and any(
        os.path.isfile(os.path.join(folder, "checkpoint")) for folder in (parent, os.path.dirname(parent))
    )
