"""Asks the kernel to refuse every write outside a few places, for this process and all that it starts."""

import os
import struct
from collections.abc import Iterable

from graphaudit._protect import linux

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_WRITE, _REMOVE_FOLDER, _REMOVE_FILE, _MAKE_FILE, _REPARENT, _TRUNCATE = (
    1 << 1,
    1 << 4,
    1 << 5,
    1 << 8,
    1 << 13,
    1 << 14,
)


def restrict(writable: Iterable[str]) -> None:
    """Making folders and links stays possible: it harms nothing, and new files are shown to C code through links."""
    version = linux.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    rights = _WRITE | _REMOVE_FOLDER | _REMOVE_FILE | _MAKE_FILE
    if version >= 2:
        rights |= _REPARENT
    if version >= 3:
        rights |= _TRUNCATE
    ruleset = linux.call("syscall", _CREATE_RULESET, struct.pack("=Q", rights), 8, 0)
    for path in filter(os.path.exists, writable):
        descriptor = os.open(path, os.O_PATH)
        allowed = rights if os.path.isdir(path) else rights & (_WRITE | _TRUNCATE)
        linux.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", allowed, descriptor), 0)
        os.close(descriptor)
    linux.renounce_new_privileges()
    linux.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
