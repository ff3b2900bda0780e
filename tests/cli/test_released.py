"""What earlier releases wrote still opens. Each rewritten model computes "total", which is 327168."""

import json

import jsonschema
import pytest

import graphaudit
from tests.support import interface
from tests.support.environments import ROOT

RELEASED = ROOT / "tests" / "released"


def name(path):
    return str(path.relative_to(RELEASED))


@pytest.mark.parametrize("file", sorted(RELEASED.glob("*/*.json")), ids=name)
def test_reports_still_fit_the_schema(file):
    jsonschema.validate(json.loads(file.read_text()), json.loads(interface.SCHEMA.read_text()))


@pytest.mark.parametrize("folder", sorted(RELEASED.glob("*/rewritten")), ids=name)
def test_rewritten_models_still_work(tensorflow, folder, tmp_path):
    assert graphaudit.audit(folder).findings == ()
    assert graphaudit.rewrite(folder, tmp_path / "again", verify=False).written
    assert tensorflow.run("use_released.py", folder, tmp_path / "again").split() == ["327168"] * 3
