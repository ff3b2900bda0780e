"""Runs the user's script as `python` would, and reports how it ends."""

import faulthandler
import importlib.util
import os
import runpy
import signal
import sys
import threading
import time
import traceback
import types
from typing import Any, Callable, Dict

from . import compat, frames, hooks
from .channel import Channel

_HEARTBEAT_SECONDS = 0.1


def prepare(target: Dict[str, Any]) -> None:
    script = target.get("script")
    sys.argv = [script or "-m", *target["arguments"]]
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)) if script else os.getcwd())
    if not script and target.get("module"):
        spec = importlib.util.find_spec(target["module"].partition(".")[0])
        for folder in (spec and spec.submodule_search_locations) or ():
            frames.claim(folder)


def execute(target: Dict[str, Any]) -> None:
    """The script keeps the name __main__ to the end, since pickle and exit handlers look for it there."""
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    if not target.get("script"):
        runpy._run_module_as_main(target["module"])  # type: ignore[attr-defined]
        return
    main.__file__ = os.path.abspath(target["script"]) if sys.version_info >= (3, 9) else target["script"]
    with open(target["script"], "rb") as file:
        code = compile(file.read(), main.__file__, "exec", dont_inherit=True)
    exec(code, main.__dict__)


def script_traceback(error: BaseException) -> Any:
    """Without the frames that started the script."""
    entry = error.__traceback__
    while entry is not None and entry.tb_frame.f_code.co_filename.startswith(os.path.dirname(__file__)):
        entry = entry.tb_next
    return entry


def _describe(error: BaseException) -> Dict[str, Any]:
    own = frames.users(traceback.extract_tb(error.__traceback__))
    if isinstance(error, SyntaxError) and error.filename:
        own.insert(0, (os.path.abspath(error.filename), error.lineno or 0, "<module>"))
    return {"error": "".join(traceback.format_exception_only(type(error), error)).strip(), "stack": own}


def _is_importing() -> bool:
    """Whether a library is loading, as opposed to a module of the user's being run."""
    frame: Any = sys._current_frames().get(threading.main_thread().ident or 0)
    while frame is not None and not frames.is_users(frame.f_code.co_filename):
        if frame.f_code.co_name == "_find_and_load":
            return True
        frame = frame.f_back
    return False


def watch(
    channel: Channel,
    request: Dict[str, Any],
    work: Callable[[], None],
    pulse: Callable[[], Dict[str, Any]],
    flush: Callable[[], None],
) -> None:
    """Runs `work` under the core's eye, and never returns. `pulse` gives the fields of each heartbeat."""

    def beat() -> None:
        while True:
            channel.send("pulse", importing=_is_importing(), **pulse())
            time.sleep(_HEARTBEAT_SECONDS)

    def on_message(_: Dict[str, Any]) -> None:
        flush()
        channel.send("flushed")

    # Python's own signal handlers do not run during a blocked Session.run. This one does.
    faulthandler.register(signal.SIGURG, os.open(request["stacks"], os.O_WRONLY | os.O_CREAT | os.O_APPEND))
    channel.obey(on_message)
    channel.send("started", libraries=frames.libraries())
    hooks.when_imported(
        "tensorflow",
        lambda _: channel.send("tensorflow", version=compat.version(), has_estimator=compat.has_estimator()),
    )
    threading.Thread(target=beat, name="graphaudit-pulse", daemon=True).start()
    failure = None
    try:
        prepare(request["target"])
        work()
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.main_thread():
                thread.join()
    except SystemExit as error:
        failure = _describe(error) if error.code not in (None, 0) else None
    except BaseException as error:
        traceback.print_exception(type(error), error, script_traceback(error))
        failure = _describe(error)
    if channel.is_forked:
        sys.exit(1 if failure else 0)
    flush()
    channel.send("ended", failure=failure)
