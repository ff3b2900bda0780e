"""A line of progress that appears only on a terminal, and only when the work takes a while."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from graphaudit._model.progress import Progress, listener
from graphaudit._report.layout import printable, shorten

_DELAY_SECONDS = 0.5
_REFRESH_SECONDS = 0.1
_BAR_CELLS = 20


def _columns() -> int:
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except OSError:
        return 80


class _Bar(Progress):
    is_shown = True

    def __init__(self) -> None:
        self._label, self._done = "Working", 0
        self._total: int | None = None
        self._drawn, self._lock = 0, threading.Lock()
        self.finished = threading.Event()

    def tell(self, text: str) -> None:
        self._write("", f"graphaudit: {printable(text)}\n")

    def expect(self, label: str, total: int | None) -> None:
        self._label, self._total, self._done = printable(label), total, 0

    def advance(self, count: int) -> None:
        self._done += count

    def _write(self, line: str, above: str = "") -> None:
        with self._lock:
            blank = f"\r{' ' * self._drawn}\r" if self._drawn else ""
            print(blank + above + line, end="", file=sys.stderr, flush=True)
            self._drawn = len(line)

    def _line(self, seconds: float) -> str:
        total, figures = self._total, f"{seconds:.0f} s"
        if total:
            share = min(1, self._done / total)
            figures = f"[{'#' * round(share * _BAR_CELLS):<{_BAR_CELLS}}] {share:.0%} {figures}"
        # A line that wraps cannot be drawn over.
        width = _columns() - 1
        return f"{shorten(self._label, max(10, width - len(figures) - 1))} {figures}"[:width]

    def draw(self) -> None:
        started, pause = time.monotonic(), _DELAY_SECONDS
        while not self.finished.wait(pause):
            self._write(self._line(time.monotonic() - started))
            pause = _REFRESH_SECONDS
        self._write("")


@contextmanager
def showing_progress() -> Iterator[None]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    bar = _Bar()
    token = listener.set(bar)
    thread = threading.Thread(target=bar.draw, daemon=True)
    thread.start()
    try:
        yield
    finally:
        bar.finished.set()
        thread.join()
        listener.reset(token)
