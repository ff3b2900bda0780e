import pytest

import graphaudit
from graphaudit._formats.protobuf.schema import message_class, node_def
from tests.support.environments import SAMPLES
from tests.support.helpers import codes, copy_save, kinds


def counts(result):
    return result.nodes_added, result.nodes_removed, result.nodes_changed


def test_equal_graphs_show_no_difference(runs):
    for old, new in (("healthy/model-100", "healthy/model-400"), ("restarts/first", "restarts/second")):
        result = graphaudit.diff(runs / old, runs / new)
        assert (result.relation, counts(result), result.ops, result.findings) == ("identical", (0, 0, 0), {}, ())
        assert "net/kernel0" in result.variables.changed
        assert "rate" not in result.variables.changed


def test_a_leak_extends_and_its_reverse_shrinks(runs):
    old, new = runs / "assign" / "model-100", runs / "assign" / "model-400"
    result = graphaudit.diff(old, new)
    assert (result.relation, counts(result), kinds(result)) == ("extends", (6, 0, 0), ["assign"])
    assert (result.ops, codes(result)) == ({"Assign": 3, "Const": 3}, ["graph-growth"])
    reverse = graphaudit.diff(new, old)
    assert (reverse.relation, counts(reverse), reverse.causes) == ("shrinks", (0, 6, 0), ())
    assert reverse.file_bytes_delta == -result.file_bytes_delta < 0


def test_another_model_is_not_a_leak(runs):
    folder = runs / "architectures"
    deeper = graphaudit.diff(folder / "model-200", folder / "model-300")
    assert (deeper.relation, deeper.causes, deeper.findings) == ("different", (), ())
    assert deeper.variables.added == ("net/kernel2",)
    assert graphaudit.diff(folder / "model-300", folder / "model-200").variables.removed == ("net/kernel2",)
    wider = graphaudit.diff(folder / "model-300", folder / "model-400")
    assert (wider.relation, wider.variables.reshaped) == ("different", ("net/kernel0", "net/kernel1", "net/kernel2"))


def test_a_changed_constant_is_a_changed_node(runs):
    result = graphaudit.diff(runs / "replay_buffer" / "model-1", runs / "replay_buffer" / "model-2")
    assert (result.relation, result.constant_bytes_delta) == ("modified", 64 * 128 * 4)
    assert counts(result) == (0, 0, 1)


def test_missing_graphs_leave_the_variables(tmp_path):
    copy_save(SAMPLES / "healthy" / "model.ckpt-200", tmp_path / "weights", (".index", ".data"))
    result = graphaudit.diff(SAMPLES / "healthy" / "model.ckpt-100", tmp_path / "weights")
    assert (result.relation, result.nodes_added) == (None, None)
    assert "global_step" in result.variables.changed


@pytest.mark.parametrize(("dtype", "relation"), [(1, "extends"), (2, "different")])
def test_diff_and_audit_agree_when_a_variable_changes_its_dtype(tmp_path, dtype, relation):
    for step, kind in ((1, 1), (9, dtype)):
        meta = message_class("MetaGraphDef")()
        meta.graph_def.node.append(node_def(name="weights", op="VariableV2", attr={"dtype": {"type": kind}}))
        for number in range(step):
            meta.graph_def.node.add(name=f"Assign_{number}", op="Assign", input=["weights", "weights"])
        (tmp_path / f"model-{step}.meta").write_bytes(meta.SerializeToString())
    assert graphaudit.diff(tmp_path / "model-1.meta", tmp_path / "model-9.meta").relation == relation
    grows = "graph-growth" in codes(graphaudit.audit(tmp_path), "info", "warning", "error")
    assert grows == (relation == "extends")
