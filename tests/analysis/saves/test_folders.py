"""Folders as people really leave them: renamed, mixed, and with parts missing."""

import os
import shutil

import pytest

import graphaudit
from tests.support.environments import SAMPLES
from tests.support.helpers import codes, copy_save, kinds, only

LEAK = [SAMPLES / "nfm_leak" / f"model.ckpt-{step}" for step in (100, 200, 300, 400)]
HEALTHY = SAMPLES / "healthy" / "model.ckpt-100"


def growing(result):
    return only(series for series in result.series if series.growing)


@pytest.mark.parametrize(
    ("names", "steps"),
    [
        (["model-9", "model-10", "model-11", "model-100"], [9, 10, 11, 100]),
        (["model3.ckpt", "model9.ckpt", "model10.ckpt", "model12.ckpt"], [3, 9, 10, 12]),
        (
            ["model999.ckpt-1000", "model1999.ckpt-2000", "model2999.ckpt-3000", "model9999.ckpt-10000"],
            [1000, 2000, 3000, 10000],
        ),
        (["loss0.91_epoch1", "loss0.5_epoch2", "loss0.62_epoch3", "loss0.1_epoch10"], [1, 2, 3, 10]),
        (["epoch_1/model", "epoch_2/model", "epoch_3/model", "epoch_10/model"], [1, 2, 3, 10]),
        (["loss_0.91.ckpt", "loss_0.81.ckpt", "loss_0.85.ckpt", "loss_0.5.ckpt"], [None] * 4),
        (["best.pth.tar", "early", "later", "zenith"], [None] * 4),
    ],
)
def test_names_vary_and_file_times_mean_nothing(tmp_path, names, steps):
    for save, name in reversed(list(zip(LEAK, names, strict=True))):
        copy_save(save, tmp_path / name)
    series = only(graphaudit.audit(tmp_path).series)
    assert (series.growing, kinds(series), [save.step for save in series.saves]) == (True, ["constants"], steps)


def test_unnumbered_saves_are_ordered_by_what_they_hold(tmp_path):
    for save, name in zip(LEAK, ["start", "middle", "best", "after"], strict=True):
        copy_save(save, tmp_path / name)
    assert len(growing(graphaudit.audit(tmp_path)).saves) == 4


def test_a_stale_save_with_the_highest_step_hides_nothing(leak):
    copy_save(LEAK[0], leak / "model.ckpt-9000")
    result = graphaudit.audit(leak)
    assert [save.step for save in growing(result).saves] == [100, 200, 300, 400]
    assert len(result.series) == 2


def test_unrelated_models_sit_side_by_side(leak):
    for name in ("model.ckpt-250", "other-1", "other-2"):
        copy_save(HEALTHY, leak / name)
    result = graphaudit.audit(leak)
    assert sorted(len(series.saves) for series in result.series) == [1, 2, 4]
    assert len(growing(result).saves) == 4


def test_a_restart_and_a_best_copy_repeat_no_finding(leak):
    for save, step in zip(LEAK[:3], (500, 600, 700), strict=True):
        copy_save(save, leak / f"model.ckpt-{step}")
    copy_save(LEAK[1], leak / "best")
    result = graphaudit.audit(leak)
    assert sum(series.growing for series in result.series) == 2
    assert codes(result) == ["graph-growth"]


def test_a_new_architecture_is_not_growth(runs):
    assert [len(series.saves) for series in graphaudit.audit(runs / "architectures").series] == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("path", "latest"),
    [
        ("model.ckpt-999", 400), ("model.ckpt-200", 200), ("/home/someone/else/model.ckpt-200", 200),
        (r"C:\\Users\\me\\model.ckpt-300", 300), (r"C:\temp\new\model.ckpt-300", 300),
        ("model.ckpt-100-?????-of-00001", 100), ("gs://bucket/model.ckpt-200", 200),
    ],
)  # fmt: skip
def test_the_state_file_is_only_a_hint(leak, path, latest):
    (leak / "checkpoint").write_text(f'model_checkpoint_path: "{path}"\n')
    assert len(growing(graphaudit.audit(leak)).saves) == 4
    assert graphaudit.size(leak).path.endswith(f"-{latest}.meta")


def test_the_state_file_can_be_a_folder(leak):
    (leak / "checkpoint").unlink()
    copy_save(HEALTHY, leak / "checkpoint" / "model")
    assert [series.growing for series in graphaudit.audit(leak).series] == [True, False]


def test_the_aftermath_of_the_limit(leak):
    (leak / "model.ckpt-400.meta").unlink()
    result = graphaudit.audit(leak)
    assert codes(result) == ["graph-growth", "missing-meta"]
    assert [save.nodes is None for save in only(result.series).saves] == [False, False, False, True]


def test_weights_alone_are_the_aftermath_of_keeping_one_save(tmp_path):
    copy_save(HEALTHY, tmp_path / "model.ckpt-5", (".index", ".data"))
    assert codes(graphaudit.audit(tmp_path)) == ["missing-meta"]
    result = graphaudit.size(tmp_path)
    assert (result.nodes, result.file_bytes, len(result.variables)) == (None, None, 9)


def test_writing_the_graph_only_once_is_fine(tmp_path):
    copy_save(HEALTHY, tmp_path / "model-1")
    for step in (2, 3):
        copy_save(HEALTHY, tmp_path / f"model-{step}", (".index", ".data"))
    result = graphaudit.audit(tmp_path)
    assert (codes(result), codes(result, "info")) == ([], ["missing-meta"])


def test_a_save_in_progress_is_no_fault(leak):
    os.rename(leak / "model.ckpt-400.meta", leak / "model.ckpt-400.meta.tmp0f3a9c")
    (leak / "model.ckpt-500.data-00000-of-00001.tempstate123").write_bytes(b"x")
    assert codes(graphaudit.audit(leak)) == ["graph-growth"]


def test_graphs_without_weights_are_still_audited(leak):
    for file in [*leak.glob("*.data-*"), leak / "model.ckpt-100.index"]:
        file.unlink()
    result = graphaudit.audit(leak)
    assert (len(growing(result).saves), codes(result)) == (4, ["graph-growth"])
    assert only(finding for finding in result.findings if finding.code == "missing-weights").evidence["count"] == 4


def test_other_files_are_passed_over(leak):
    (leak / "label_map.pbtxt").write_text("item {\n  id: 1\n  name: 'cat'\n}\n")
    (leak / "fingerprint.pb").write_bytes(b"\x08\x96\x01\x12\x03abc")
    (leak / "train-00000-of-00004").write_bytes(b"records" * 20)
    (leak / "._model.ckpt-100.meta").write_bytes(b"\0\5\26\7")
    assert codes(graphaudit.audit(leak)) == ["graph-growth"]


def test_side_files_are_counted():
    folder = SAMPLES / "estimator_dataset"
    result = graphaudit.audit(folder)
    assert [finding.code for finding in result.findings][:1] == codes(result) == ["large-constant"]
    copies = only(finding for finding in result.findings if finding.code == "graph-copies").evidence
    sizes = {os.path.basename(file["path"])[:6]: file["bytes"] for file in copies["files"]}
    assert sizes["graph."] == (folder / "graph.pbtxt").stat().st_size
    assert sizes["events"] == pytest.approx(only(folder.glob("events*")).stat().st_size, rel=0.01)


def test_side_files_stand_in_for_a_lost_meta(tmp_path):
    folder = shutil.copytree(SAMPLES / "estimator_dataset", tmp_path / "run", ignore=shutil.ignore_patterns("*.meta"))
    assert codes(graphaudit.audit(folder)) == ["large-constant"]
    assert not only(graphaudit.audit(only(folder.glob("events*"))).series).growing


def test_files_from_a_shell_glob_are_one_series():
    result = graphaudit.audit(*sorted((SAMPLES / "nfm_leak").glob("model*")))
    assert len(growing(result).saves) == 4


def test_the_prefix_that_the_saver_was_given_stands_for_its_saves(leak):
    copy_save(HEALTHY, leak / "other-900")
    assert len(only(graphaudit.audit(leak / "model.ckpt").series).saves) == 4
    assert graphaudit.size(leak / "model.ckpt").path.endswith("model.ckpt-400.meta")


def test_a_folder_whose_latest_save_has_no_graph_says_which_it_used(leak):
    (leak / "model.ckpt-400.meta").unlink()
    finding = only(graphaudit.diff(leak / "model.ckpt-300", leak).findings)
    assert (finding.code, finding.severity) == ("missing-meta", "info")
    assert finding.evidence["path"] == str(leak / "model.ckpt-400")
    assert "uses model.ckpt-300" in finding.message
