"""Started by path, as `python __main__.py MODULE DESCRIPTOR`. The descriptor gives the module's request."""

import importlib
import os
import sys

# A name of its own keeps the probe's modules from hiding the user's.
_PACKAGE = "_graphaudit_probe"


def main() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [path for path in sys.path if os.path.realpath(path) != os.path.realpath(folder)]
    sys.modules.setdefault(_PACKAGE, type(sys)(_PACKAGE)).__path__ = [folder]
    module, descriptor = sys.argv[1:]
    channel = importlib.import_module(_PACKAGE + ".channel").Channel(lambda: int(descriptor))
    importlib.import_module(f"{_PACKAGE}.{module}.main").main(channel, channel.receive())


if __name__ == "__main__":
    main()
