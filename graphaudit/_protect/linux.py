"""The system calls that Python's os module lacks."""

import ctypes
import os
import signal

NEW_MOUNT_NAMESPACE, NEW_USER_NAMESPACE = 0x20000, 0x10000000
READ_ONLY, REMOUNT, BIND, MOVE, RECURSIVE, SLAVE = 1, 0x20, 0x1000, 0x2000, 0x4000, 0x80000
_PARENT_DEATH_SIGNAL, _CHILD_SUBREAPER, _NO_NEW_PRIVILEGES = 1, 36, 38
_libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: int | bytes | None) -> int:
    passed = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result: int = getattr(_libc, name)(*passed)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def mount(source: str, target: str, flags: int, kind: str = "", options: str = "") -> None:
    call("mount", os.fsencode(source), os.fsencode(target), kind.encode(), flags, os.fsencode(options) or None)


def adopt_orphans() -> None:
    """Then even a daemon stays among this process's descendants."""
    call("prctl", _CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    call("prctl", _PARENT_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)


def renounce_new_privileges() -> None:
    call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
