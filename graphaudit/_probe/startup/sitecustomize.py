"""With this folder on PYTHONPATH, the probe is in every Python that a script starts. Python 2 must parse this."""

import os
import sys

# A name of its own keeps the probe's modules from hiding the user's.
_PACKAGE = "_graphaudit_probe"
_FOLDER = os.path.dirname(os.path.abspath(__file__))

sys.path[:] = [path for path in sys.path if os.path.abspath(path) != _FOLDER]
if sys.version_info >= (3, 6) and "GRAPHAUDIT_PROTECTION" in os.environ:
    import importlib

    sys.modules[_PACKAGE] = type(sys)(_PACKAGE)
    sys.modules[_PACKAGE].__path__ = [os.path.dirname(_FOLDER)]
    importlib.import_module(_PACKAGE + ".protect.main").protect()

# The interpreter may have a module of this name itself.
_this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = _this
