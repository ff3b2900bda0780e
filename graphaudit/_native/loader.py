"""Finds out whether the scanner was built."""

import os
from importlib import import_module
from typing import Any


def _load() -> Any:
    try:
        return None if os.environ.get("GRAPHAUDIT_NO_SCANNER") else import_module(f"{__package__}.scanner")
    except ImportError:
        return None


scanner = _load()
