"""Where things are in the scratch folder, and how a script's processes learn of it. The core uses this too."""

import contextlib
import json
import os
from typing import Dict, Iterable, Iterator, List

SETTINGS = "GRAPHAUDIT_PROTECTION"
SYSTEM_FOLDERS = ("/dev", "/proc", "/sys")


def shared(scratch: str) -> str:
    """What the script and the core both see."""
    return os.path.join(scratch, "shared")


def local_changes(scratch: str) -> str:
    return os.path.join(shared(scratch), "local")


def remote_changes(scratch: str) -> str:
    return os.path.join(shared(scratch), "remote")


@contextlib.contextmanager
def socket_address(shared_folder: str) -> Iterator[str]:
    """Where the core listens. An address has room for about 100 bytes, so it leads through a descriptor if it can."""
    descriptor = os.open(shared_folder, os.O_RDONLY)
    try:
        shortcut = f"/proc/self/fd/{descriptor}"
        yield os.path.join(shortcut if os.path.isdir(shortcut) else shared_folder, "s")
    finally:
        os.close(descriptor)


def culprits(scratch: str) -> str:
    return os.path.join(shared(scratch), "culprits")


def stacks(shared_folder: str, pid: int) -> str:
    return os.path.join(shared_folder, f"stacks-{pid}")


def temporary(scratch: str) -> str:
    return os.path.join(shared(scratch), "tmp")


def environment(scratch: str, allowed: List[str], has_view: bool) -> Dict[str, str]:
    settings = {SETTINGS: json.dumps({"scratch": scratch, "allowed": allowed, "has_view": has_view})}
    # No hook sees what C code and the import system write.
    return settings if has_view else {**settings, "TMPDIR": temporary(scratch), "PYTHONDONTWRITEBYTECODE": "1"}


def is_below(path: str, folders: Iterable[str]) -> bool:
    """Or is one of them."""
    return (path + "/").startswith(tuple(folder.rstrip("/") + "/" for folder in folders))


def is_remote(path: str) -> bool:
    return "://" in path and not path.startswith("file://")
