"""Folders that other people saved."""

import json

import graphaudit
from tests.support.helpers import codes, kinds


def test_every_folder_is_as_expected(corpus):
    for name, expected in json.loads((corpus / "expected.json").read_text()).items():
        for path, counts in expected["graphs"].items():
            result = graphaudit.size(corpus / name / path)
            assert {"nodes": result.nodes, "function_nodes": result.function_nodes} == counts, (name, path)
        for path, count in expected["checkpoint_tensors"].items():
            assert len(graphaudit.size(corpus / name / path).variables) == count, (name, path)
        audit = graphaudit.audit(corpus / name)
        assert any(series.growing for series in audit.series) == expected["growing"], name
        assert [kind for series in audit.series for kind in kinds(series)] == expected["causes"], name
        faults = ["graph-growth"] if expected["growing"] else ["repeated-subgraph"] if "rebuilt" in name else []
        assert codes(audit) == faults, name
