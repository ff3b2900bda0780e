import textwrap

import pytest

import graphaudit

PRELUDE = "import functools, itertools, sys\nimport numpy as np\nimport tensorflow as tf\n"


@pytest.fixture
def write(tmp_path):
    def write_file(name, code, prelude=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(prelude + textwrap.dedent(code))
        return path

    return write_file


@pytest.fixture
def check(write):
    """The findings for a script that has the usual imports."""
    return lambda code: graphaudit.check(write("script.py", code, PRELUDE)).findings
