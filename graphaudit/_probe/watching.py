"""Runs a script under the core's eye: reports that it lives, and how it ends."""

import faulthandler
import os
import signal
import sys
import threading
import time
import traceback
from typing import Any, Dict, Iterable, Optional, Set, Tuple

from . import compat, events, frames, hooks, script
from .channel import Channel
from .hooks import Hook, Installed, Release, Target
from .protect.main import protect

_HEARTBEAT_SECONDS = 0.1


def describe_crash(error: BaseException) -> events.Crash:
    stack = frames.users(traceback.extract_tb(error.__traceback__))
    text = "".join(traceback.format_exception_only(type(error), error)).strip()
    # TensorFlow's long errors start with their cause. That of a syntax error comes after the faulty line.
    headline = text.splitlines()[0]
    if isinstance(error, SyntaxError) and error.filename:
        stack = ((os.path.abspath(error.filename), error.lineno or 0, "<module>"), *stack)
        headline = f"{type(error).__name__}: {error.msg}"
    return events.Crash(text, headline, stack)


def _is_importing() -> bool:
    """Whether a library is loading, as opposed to a module of the user's being run."""
    for frame in frames.outwards(sys._current_frames().get(threading.main_thread().ident or 0)):
        if frames.is_users(frame.f_code.co_filename):
            return False
        if frame.f_code.co_name == "_find_and_load":
            return True
    return False


class Watcher:
    """A command's watcher says what to hook, what to run and what to report with each heartbeat."""

    def __init__(self, channel: Channel, request: Dict[str, Any]) -> None:
        self.channel, self.request = channel, request
        self.installed = Installed(())
        self._release: Release = ()
        self._missing: Set[Target] = set()

    def hooks(self) -> Iterable[Hook]:
        raise NotImplementedError

    def progress(self) -> Tuple[Any, ...]:
        raise NotImplementedError

    def work(self) -> None:
        script.execute(self.request["target"])

    def flush(self) -> None:
        """Sends whatever has been held back."""
        self.channel.send(self.progress())

    def watch(self) -> None:
        # Python's own signal handlers do not run during a blocked Session.run. This one does.
        faulthandler.register(signal.SIGURG, os.open(self.request["stacks"], os.O_WRONLY | os.O_CREAT | os.O_APPEND))
        protect()
        self.installed = Installed(self.hooks())
        self.channel.obey(self._on_flush)
        hooks.when_imported("tensorflow", self._on_tensorflow)
        threading.Thread(target=self._beat, name="graphaudit-pulse", daemon=True).start()
        crash = self._run()
        if self.channel.is_forked:
            sys.exit(1 if crash else 0)
        self._report_missing_hooks()
        self.flush()
        self.channel.send(events.Ended(crash))

    def _run(self) -> Optional[events.Crash]:
        try:
            script.prepare(self.request["target"])
            self.channel.send(events.Started(frames.ownership))
            self.work()
            for thread in threading.enumerate():
                if not thread.daemon and thread is not threading.main_thread():
                    thread.join()
        except SystemExit as error:
            return None if error.code in (None, 0) else describe_crash(error)
        except BaseException as error:
            traceback.print_exception(type(error), error, script.script_traceback(error))
            return describe_crash(error)
        return None

    def _on_tensorflow(self, _: Any) -> None:
        self._release = compat.release()
        self.channel.send(events.TensorFlowLoaded(compat.version()))

    def _on_flush(self, _: Dict[str, Any]) -> None:
        self.flush()
        self.channel.send(events.Flushed())

    def _beat(self) -> None:
        while True:
            is_importing = _is_importing()
            if not is_importing:
                self._report_missing_hooks()
            self.channel.send(self.progress())
            self.channel.send(events.Heartbeat(is_importing))
            time.sleep(_HEARTBEAT_SECONDS)

    def _report_missing_hooks(self) -> None:
        fresh = {*protect().missing(self._release), *self.installed.missing(self._release)} - self._missing
        # An import may have begun meanwhile, and be about to bring them.
        if fresh and not _is_importing():
            self._missing |= fresh
            self.channel.send(events.HooksMissing(tuple(sorted(target.name for target in fresh))))
