"""The manual's commands run, and it names everything that the product can say."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from graphaudit._cli import main
from tests.support import findings
from tests.support.environments import ROOT
from tests.support.helpers import cli
from tests.support.interface import interface

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A block marked "sh" is meant to work as it stands, in a clone.
COMMANDS = [
    shlex.split(line)[1:]
    for page in PAGES
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    for line in block.splitlines()
    if line.startswith("graphaudit ")
]
LIVE = ("rewrite", "dry-run", "trace", "run")


@pytest.fixture
def clone(tmp_path):
    for name in ("sample_checkpoints", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name)
    return tmp_path


@pytest.mark.parametrize("command", [command for command in COMMANDS if command[0] not in LIVE], ids=" ".join)
def test_commands_that_read(clone, command):
    done = cli(*command, cwd=clone)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.versions("2.15")
@pytest.mark.parametrize("command", [command for command in COMMANDS if command[0] in LIVE], ids=" ".join)
@pytest.mark.thorough
def test_commands_that_use_tensorflow(tensorflow, clone, command, monkeypatch):
    monkeypatch.setenv("GRAPHAUDIT_PYTHON", tensorflow.python)
    done = cli(*command, cwd=clone)
    assert done.returncode == 0, done.stderr[-2000:]
    assert "crashed" not in done.stdout


@pytest.mark.parametrize("command", main.list_commands(None))
def test_each_help_has_an_example(command):
    assert f"Example:\n    graphaudit {command} " in cli(command, "--help").stdout


def test_the_page_of_findings_is_current():
    assert findings.PAGE.read_text() == findings.page(), "run python -m tests.support.interface"


def test_each_code_is_declared_once():
    assert len(findings.CODES) == len(findings.EVIDENCE)


def test_the_python_example_runs_and_the_signatures_are_current():
    page = (ROOT / "docs" / "python.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    assert "graph-growth" in subprocess.check_output([sys.executable, "-c", example], cwd=ROOT, text=True)
    for name, signature in interface()["exports"].items():
        assert (f"`{name}`" if signature == "class" else name + signature.replace("'", '"')) in page


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert [link for page, link in links if not (page.parent / link).exists()] == []
