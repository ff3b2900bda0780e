"""Estimators of every age, and beyond one device."""

import pytest

import graphaudit
from tests.support.environments import CASES
from tests.support.helpers import cli, codes

LEARN, SPREAD = CASES / "scripts" / "learn.py", CASES / "scripts" / "spread.py"
pytestmark = pytest.mark.thorough


@pytest.mark.versions("1.6", "1.15")
@pytest.mark.exhaustive("1.15")
@pytest.mark.parametrize(
    ("case", "calls"),
    [
        ("monitor", "train finished, evaluate endless"),
        ("arrays", "train finished, evaluate finished, predict finished"),
        ("predict", "train finished, predict finished, predict endless"),
        ("experiment", "train finished, evaluate finished, evaluate finished"),
    ],
    ids=lambda value: value.partition(" ")[0],
)
def test_contrib_learn(tensorflow, case, calls):
    result = graphaudit.dry_run(LEARN, [case], python=tensorflow.python, load_timeout=100)
    assert ", ".join(f"{call.method} {call.verdict}" for call in result.calls) == calls, result.summary
    assert (result.verdict, result.calls[0].steps) == (calls.split()[-1], 1)
    assert result.verdict == "finished" or result.location.source.endswith("# the input")


@pytest.mark.versions("1.14", "1.15", "2.0", "2.15")
@pytest.mark.exhaustive("1.14", "2.0")
def test_a_distribution_strategy_does_not_hide_the_pipeline(tensorflow):
    result = graphaudit.dry_run(SPREAD, ["mirrored"], python=tensorflow.python)
    assert [call.verdict for call in result.calls] == ["finished", "finished", "endless"], result.summary
    assert result.location.source.endswith("# the input")


@pytest.mark.versions("1.6", "1.15")
def test_train_and_evaluate_exports_and_returns_what_the_real_one_would(tensorflow):
    done = cli("dry-run", "--python", tensorflow.python, SPREAD, "exporter")
    assert (done.returncode, tensorflow.run(SPREAD, "exporter") in done.stderr) == (0, True), done.stderr[-2000:]


@pytest.mark.versions("1.6", "2.15")
def test_a_chief_runs_locally(tensorflow):
    result = graphaudit.dry_run(SPREAD, ["chief"], python=tensorflow.python)
    assert (result.verdict, codes(result, "info").count("ran-locally")) == ("finished", 1), result.summary


@pytest.mark.versions("1.6")
def test_a_scripts_own_session_never_reaches_a_cluster(tensorflow):
    with pytest.raises(graphaudit.GraphAuditError, match=r"spread.py:\d+, and a dry run never trains into a cluster"):
        graphaudit.dry_run(SPREAD, ["session"], python=tensorflow.python)
