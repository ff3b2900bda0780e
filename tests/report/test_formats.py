import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support.environments import ROOT, SAMPLES
from tests.support.helpers import cli

LEAK = SAMPLES / "nfm_leak"
PAIR = [LEAK / "model.ckpt-100", LEAK / "model.ckpt-400"]


def test_names_cannot_steer_a_terminal(hostile):
    for arguments in (["audit", hostile], ["size", hostile], ["diff", *sorted(hostile.iterdir())]):
        # Colour is forced off by the pipe, so any escape code would have come from a name.
        text = cli(*arguments).stdout
        assert "\\x1b[2Jclear\\nline" in text
        assert ("\x1b" in text, "模型" in text) == (False, True)


def test_repeated_scopes_are_one_box_and_changes_are_coloured():
    size = cli("size", LEAK, "--format", "dot").stdout
    assert size.count("sparse_feature_embedding_item") == 1
    assert "sparse_feature_embedding_item_*  x5" in size
    assert "#cdeed6" in cli("diff", *PAIR, "--format", "dot").stdout
    assert "#fbd5d5" in cli("diff", *PAIR[::-1], "--format", "dot").stdout


def test_without_the_dot_program(tmp_path):
    bare = {**os.environ, "PATH": str(tmp_path)}
    for suffix, start in ((".html", "<!doctype html>"), (".dot", "digraph")):
        assert cli("size", LEAK, "-o", tmp_path / f"report{suffix}", env=bare).returncode == 0
        assert (tmp_path / f"report{suffix}").read_text().startswith(start)
    done = cli("size", LEAK, "-o", tmp_path / "report.svg", env=bare)
    assert (done.returncode, "Install Graphviz" in done.stderr) == (2, True)


def test_a_suffix_that_the_command_lacks_is_refused(tmp_path):
    done = cli("audit", LEAK, "-o", tmp_path / "report.svg")
    assert (done.returncode, "no svg format" in done.stderr) == (2, True)


@pytest.mark.services
def test_names_stay_text_in_svg(hostile):
    texts = [element.text for element in ElementTree.fromstring(cli("size", hostile, "--format", "svg").stdout).iter()]
    assert {"<b>&amp;\\N\\_*", "模型_*"} <= {text.split()[0] for text in texts if text and text.strip()}


@pytest.mark.services
def test_a_million_nodes_make_a_small_page_and_few_boxes(tmp_path):
    meta = tmp_path / "model.meta"
    subprocess.run([sys.executable, "-m", "benchmarks.workloads", "small_nodes", meta, "1000000"], check=True, cwd=ROOT)
    assert cli("size", meta, "-o", tmp_path / "report.html").returncode == 0
    page = (tmp_path / "report.html").read_text()
    assert len(page) < 2_000_000
    assert 2 <= page.count('class="node"') <= 33
