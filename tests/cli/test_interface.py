"""Programs are written against these. Add to them if you must; never change or remove anything."""

import json

import jsonschema
import pytest

import graphaudit
from tests.support import interface
from tests.support.environments import ROOT, SAMPLES


def validate(result):
    jsonschema.validate(
        json.loads(json.dumps(result.to_dict(), allow_nan=False)), json.loads(interface.SCHEMA.read_text())
    )


def test_commands_options_findings_and_exports():
    assert interface.interface() == json.loads(interface.SNAPSHOT.read_text())


def test_the_published_schema_is_current():
    assert interface.schema() == json.loads(interface.SCHEMA.read_text())


def test_reports_on_files_fit_the_schema(tmp_path):
    leak = SAMPLES / "nfm_leak"
    validate(graphaudit.audit(SAMPLES))
    validate(graphaudit.size(leak))
    validate(graphaudit.diff(leak / "model.ckpt-100", leak))
    validate(graphaudit.rewrite(leak, tmp_path / "out", plan=True))


@pytest.mark.versions("1.15")
def test_reports_on_scripts_fit_the_schema(tensorflow):
    validate(graphaudit.dry_run(ROOT / "examples" / "evaluate_hangs.py", python=tensorflow.python))
    validate(graphaudit.trace(ROOT / "examples" / "leaking_loop.py", python=tensorflow.python))
