import textwrap

import pytest

from tests.support.environments import CASES
from tests.support.helpers import cli_json

SCRIPT = CASES / "scripts" / "restoring.py"


@pytest.mark.parametrize(
    ("case", "command", "exit_code"),
    [
        ("session", "trace", 0),
        pytest.param("caught", "trace", 0, marks=pytest.mark.versions("1.15")),
        pytest.param("estimator", "dry-run", 1, marks=[pytest.mark.versions("1.12", "2.15"), pytest.mark.thorough]),
    ],
)
def test_every_mismatch_is_named_and_the_printed_fix_restores(tensorflow, tmp_path, case, command, exit_code):
    if case == "estimator":
        tensorflow.run(SCRIPT, "old", cwd=tmp_path)
    report = cli_json(command, "--python", tensorflow.python, SCRIPT, case, cwd=tmp_path, exit_code=exit_code)
    found = {finding["code"]: finding for finding in report["findings"]}
    mismatch = found["restore-mismatch"]
    evidence = mismatch["evidence"]
    assert mismatch["severity"] == ("warning" if case == "caught" else "error")
    assert evidence["location"]["source"].endswith("# AT")
    assert evidence["missing"][0] == "extra"
    assert {"old": "rnn/weights", "new": "rnn/kernel"} in evidence["renamed"]
    assert [(one["name"], one["old_shape"], one["new_shape"]) for one in evidence["reshaped"]][:1] == [
        ("head", [2], [6])
    ]
    assert case == "caught" or any(name in found["crashed"]["message"] for name in ("Key ", "head", "shapes"))
    code = [line for line in mismatch["fix"].splitlines() if line.startswith("  ")]
    (tmp_path / "fix.py").write_text(textwrap.dedent("\n".join(code)))
    assert tensorflow.run(SCRIPT, case, "fix.py", cwd=tmp_path).splitlines()[-1] == "[7, 7, 7, 0, 0]"
