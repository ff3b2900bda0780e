"""Protects files from the Python process that this runs in."""

import functools
import json
import os

from ..hooks import Installed
from . import places
from .culprits import Culprits
from .library_files import LibraryFiles, RemoteOverlay
from .overlay import LocalOverlay
from .python_files import PythonFiles
from .seams import Seams


@functools.lru_cache(maxsize=None)
def protect() -> Installed:
    settings = json.loads(os.environ[places.SETTINGS])
    scratch, allowed = settings["scratch"], settings["allowed"]
    remote, local = RemoteOverlay(places.remote_changes(scratch), allowed), None
    if not settings["has_view"]:
        passed = [places.shared(scratch), *places.SYSTEM_FOLDERS, *allowed]
        local = LocalOverlay(places.local_changes(scratch), passed)
        PythonFiles(local).install()
    seams = Seams(allowed)
    seams.install()
    culprits = Culprits(places.culprits(scratch))
    culprits.install()
    return Installed([*LibraryFiles(local, remote).hooks(), *seams.hooks(), *culprits.hooks()])
