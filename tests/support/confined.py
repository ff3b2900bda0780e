"""Ways to start graphaudit so that it has only one kind of protection. Each makes namespaces of its own."""

import os
import struct
import subprocess
import sys
from functools import cache

_NO_NAMESPACES = 'for kind in user mnt; do echo 0 > /proc/sys/user/max_${kind}_namespaces; done; exec "$@"'
_CONTAINER = ["unshare", "-Ur", "sh", "-c", _NO_NAMESPACES, "sh"]
# The words before the command, and the protection that is then in force.
SYSTEMS = {
    "plain": ([], "view"),
    "unprivileged": (["unshare", "-U", "--map-user=1000", "--map-group=1000"], "view"),
    "container": (_CONTAINER, "landlock"),
    "old-kernel": ([*_CONTAINER, sys.executable, __file__], "hooks"),
}


@cache
def is_possible():
    """Whether this machine lets a test make namespaces and use Landlock."""
    if sys.platform != "linux":
        return False
    commands = (["unshare", "-Urm", "true"], [*SYSTEMS["old-kernel"][0], "true"])
    return all(subprocess.run(command, capture_output=True, check=False).returncode == 0 for command in commands)


def _use_up_landlock():
    """A process can have 16 sets of rules. These forbid nothing."""
    from graphaudit._protect import linux

    create, add_rule, restrict, reparent = 444, 445, 446, 1 << 13
    ruleset = linux.call("syscall", create, struct.pack("=Q", reparent), 8, 0)
    linux.call("syscall", add_rule, ruleset, 1, struct.pack("=Qi", reparent, os.open("/", os.O_PATH)), 0)
    linux.renounce_new_privileges()
    for _ in range(16):
        linux.call("syscall", restrict, ruleset, 0)


if __name__ == "__main__":
    _use_up_landlock()
    os.execvp(sys.argv[1], sys.argv[1:])
