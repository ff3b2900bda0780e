"""A progress bar that appears only on a terminal, and only when the work takes a while."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from graphaudit._model.progress import Progress, listener
from graphaudit._report.layout import printable

_DELAY_SECONDS = 0.5
_REFRESH_SECONDS = 0.1


class _Bar(Progress):
    is_shown = True

    def __init__(self) -> None:
        self._label, self._done = "Working", 0
        self._total: int | None = None
        self.finished = threading.Event()

    def tell(self, text: str) -> None:
        # While the bar is drawn, rich puts this above it.
        print(f"graphaudit: {printable(text)}", file=sys.stderr, flush=True)

    def expect(self, label: str, total: int | None) -> None:
        self._label, self._total, self._done = printable(label), total, 0

    def advance(self, count: int) -> None:
        self._done += count

    def draw(self) -> None:
        started = time.monotonic()
        if self.finished.wait(_DELAY_SECONDS):
            return
        from rich import progress
        from rich.console import Console

        columns = [
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[share]} {task.fields[seconds]:.0f} s"),
        ]
        with progress.Progress(
            *columns, console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
        ) as bar:
            task = bar.add_task(self._label, total=None, share="", seconds=0)
            while True:
                share = f"{min(1, self._done / self._total):.0%}" if self._total else ""
                bar.tasks[0].total = self._total
                seconds = time.monotonic() - started
                bar.update(
                    task, description=self._label, completed=self._done, share=share, seconds=seconds, refresh=True
                )
                if self.finished.wait(_REFRESH_SECONDS):
                    return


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
