import pytest

import graphaudit
from tests.support.environments import CASES, SCRIPTS
from tests.support.helpers import codes, kinds, only

pytestmark = pytest.mark.versions("1.6", "1.15", "2.15")


@pytest.fixture(scope="session")
def restarts(tensorflow, once):
    def fill(folder):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", str(SCRIPTS))
            tensorflow.run(CASES / "scripts" / "restarts.py", folder)

    return once(f"restarts-{tensorflow.version}", fill)


@pytest.mark.parametrize("folder", ["imported", "scoped"])
def test_an_import_on_top_of_the_model_is_one_growing_series(restarts, folder):
    result = graphaudit.audit(restarts / folder)
    assert (kinds(only(result.series)), codes(result)) == (["import"], ["graph-growth"])
    assert "must not call import_meta_graph" in result.findings[0].fix


def test_three_edited_copies_of_a_model_are_found(restarts):
    finding = only(graphaudit.audit(restarts / "edited").findings)
    assert (finding.code, finding.evidence["kind"], finding.evidence["copies"]) == (
        "repeated-subgraph",
        "model-rebuilt",
        3,
    )


@pytest.mark.parametrize("folder", ["restored", "stacked"])
def test_plain_restarts_and_layers_trained_in_turn_are_healthy(restarts, folder):
    assert graphaudit.audit(restarts / folder).findings == ()
