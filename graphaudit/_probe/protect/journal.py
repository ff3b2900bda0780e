"""What the processes of one script have done to real paths, in a file that they share. The core reads it too."""

import contextlib
import json
import os
from typing import Dict, List

# A placeholder is a link from a new file's real place to the file, for the code that no hook reaches.
KINDS = ("removed", "replaced", "placeholder", "added")


def upper(folder: str) -> str:
    """A written file is at its own path below this."""
    return os.path.join(folder, "files")


def file_of(folder: str) -> str:
    return os.path.join(folder, "journal")


def entry(kind: str, path: str) -> bytes:
    return json.dumps([kind, path]).encode() + b"\n"


def parse(data: bytes) -> Dict[str, List[str]]:
    paths: Dict[str, List[str]] = {kind: [] for kind in KINDS}
    for line in data.split(b"\n")[:-1]:
        kind, path = json.loads(line.decode())
        paths[kind].append(path)
    return paths


def read(folder: str) -> Dict[str, List[str]]:
    with contextlib.suppress(OSError, ValueError), open(file_of(folder), "rb") as file:
        return parse(file.read())
    return parse(b"")
