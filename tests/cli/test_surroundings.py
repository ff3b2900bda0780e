"""Files as editors save them, odd paths, and terminals that are not ideal."""

import os
import shutil
import subprocess
import sys

import pytest

import graphaudit
from tests.support import confined
from tests.support.environments import SAMPLES
from tests.support.helpers import cli, codes

SAVED_AS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "comments": lambda text: ("# modèle\n\n" + text.replace("\n", "  # note\n", 3)).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_text_files_read_the_same_however_they_were_saved(leak, form):
    original, graph = SAMPLES / "estimator_dataset" / "graph.pbtxt", leak / "edited.pbtxt"
    graph.write_bytes(SAVED_AS[form](original.read_text()))
    assert graphaudit.diff(original, graph).relation == "identical"
    assert sum(graphaudit.size(graph).sections.values()) == graph.stat().st_size
    state = 'all_model_checkpoint_paths: "model.ckpt-300"\nmodel_checkpoint_path: "D:\\\\runs\\\\model.ckpt-200"\n'
    (leak / "checkpoint").write_bytes(SAVED_AS[form](state))
    assert graphaudit.size(leak).path.endswith("-200.meta")


@pytest.mark.parametrize("name", ["with space", "模型", "run[1]*?", "-dash", os.fsdecode(b"latin\xe9")])
def test_odd_read_only_and_linked_folders(leak, tmp_path, name):
    folder = shutil.move(leak, tmp_path / name)
    (tmp_path / "link").symlink_to(folder)
    os.chmod(folder, 0o555)
    for path in (folder, tmp_path / "link"):
        assert codes(graphaudit.audit(path)) == ["graph-growth"]
    assert graphaudit.rewrite(folder, tmp_path / f"{name} small", verify=False).written
    done = cli("audit", "--", name, cwd=tmp_path, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr, "graph-growth" in done.stdout) == (0, "", True)


@pytest.mark.skipif(not confined.is_possible(), reason="needs namespaces")
@pytest.mark.parametrize("command", ["audit", "size", "check", "trace", "rewrite"])
@pytest.mark.parametrize("inside", ["", "model.ckpt-100.meta"])
def test_what_is_behind_a_closed_folder_is_denied_and_not_missing(leak, tmp_path, command, inside):
    closed = tmp_path / "closed"
    closed.mkdir()
    path = os.path.join(shutil.move(leak, closed), inside)
    closed.chmod(0)
    arguments = [command, path, *([tmp_path / "small"] if command == "rewrite" else [])]
    unprivileged, _ = confined.SYSTEMS["unprivileged"]
    done = subprocess.run(
        [*unprivileged, sys.executable, "-m", "graphaudit", *arguments], capture_output=True, text=True, check=False
    )
    closed.chmod(0o700)
    assert (done.returncode, done.stderr) == (
        2,
        f"graphaudit: {path}: permission denied. Check that you may read it.\n",
    )


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "graphaudit", "size", SAMPLES / "nfm_leak"],
        stdout=writer,
        stderr=subprocess.PIPE,
        check=False,
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_shell_completion():
    environment = {
        **os.environ,
        "_GRAPHAUDIT_COMPLETE": "bash_complete",
        "COMP_WORDS": "graphaudit size --format s",
        "COMP_CWORD": "3",
    }
    assert cli(env=environment).stdout == "plain,svg\n"
