import sys
import time

from graphaudit._cli.progress import showing_progress
from graphaudit._model.progress import listener


def test_long_work_draws_a_bar_only_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    with showing_progress():
        silent = listener.get()
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    drawn, deadline = "", time.monotonic() + 30
    with showing_progress():
        assert listener.get() is not silent
        listener.get().expect("Reading [big]", 200)
        listener.get().advance(50)
        while "25%" not in drawn and time.monotonic() < deadline:
            time.sleep(0.05)
            drawn += capsys.readouterr().err
    assert "Reading [big]" in drawn
    assert "25%" in drawn
