"""A command that a report prints runs as it is printed."""

import shlex

import pytest

import graphaudit
from tests.support.helpers import cli


def command_in(result):
    lines = [line for finding in result.findings for line in finding.fix.splitlines()]
    return next((shlex.split(line)[1:] for line in lines if line.startswith("  graphaudit ")), None)


@pytest.mark.parametrize(
    ("ask", "saves"),
    [
        (graphaudit.audit, 4),
        (lambda folder: graphaudit.size(folder / "model.ckpt-300.meta"), 1),
        (lambda folder: graphaudit.audit(folder / "model.ckpt-300"), 1),
        (lambda folder: graphaudit.diff(folder / "model.ckpt-100", folder / "model.ckpt-300"), 1),
    ],
)
def test_the_advised_rewrite_runs_on_what_was_named(leak, tmp_path, ask, saves):
    folder = leak.rename(tmp_path / "my run")
    (tmp_path / "my run-small").write_text("taken")
    command = command_in(ask(folder))
    assert cli(*command, "--no-verify").returncode == 0
    assert len(list((tmp_path / "my run-small2").glob("*.meta"))) == saves


@pytest.mark.parametrize("suffix", [".index", ".data-00000-of-00001"])
def test_no_rewrite_is_advised_without_whole_weights(leak, suffix):
    (leak / f"model.ckpt-400{suffix}").unlink()
    assert command_in(graphaudit.size(leak / "model.ckpt-400.meta")) is None
