import os

import pytest

from tests.support.environments import CASES, SCRIPTS


@pytest.fixture(autouse=True)
def shared_modules(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(CASES / "evaluate"), str(SCRIPTS)]))
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
