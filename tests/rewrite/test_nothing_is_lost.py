import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest

import graphaudit
from graphaudit._formats.tensors import leave_in_file
from graphaudit._rewrite.writer import Writer
from tests.support.environments import SAMPLES
from tests.support.helpers import cli, codes, only, snapshot


def test_the_source_is_untouched_and_unshared(leak, tmp_path):
    before = snapshot(leak)
    graphaudit.rewrite(leak, tmp_path / "out", verify=False)
    for file in (tmp_path / "out").iterdir():
        assert not file.is_symlink()
        file.write_bytes(b"later use")
    assert snapshot(leak) == before


def test_a_plan_writes_nothing_and_predicts_the_size(leak, tmp_path):
    plan = graphaudit.rewrite(leak, tmp_path / "out", plan=True)
    assert list(tmp_path.iterdir()) == [leak]
    done = graphaudit.rewrite(leak, tmp_path / "out", verify=False)
    assert (plan.written, plan.constants, plan.bytes_after) == (False, done.constants, done.bytes_after)


def test_only_a_new_or_empty_folder_is_written(leak, tmp_path):
    (tmp_path / "empty").mkdir()
    assert graphaudit.rewrite(leak, tmp_path / "empty", verify=False).written
    before = snapshot(tmp_path)
    for taken in (tmp_path / "empty", leak, leak / "checkpoint", leak / "inside"):
        done = cli("rewrite", leak, taken)
        assert (done.returncode, str(taken) in done.stderr) == (2, True)
    assert snapshot(tmp_path) == before


def test_a_full_disk_leaves_nothing(leak, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (125_000, 125_000))

    done = cli("rewrite", leak, tmp_path / "out", "--no-verify", preexec_fn=limit_files)
    assert (done.returncode, "Nothing was written" in done.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == [leak]


def test_a_kill_leaves_no_destination_and_the_next_run_tidies_up(leak, tmp_path):
    code = (
        "import os, sys, graphaudit; from graphaudit._rewrite.writer import Writer;"
        "Writer.write_state = lambda *_: os.kill(os.getpid(), 9); graphaudit.rewrite(*sys.argv[1:])"
    )
    assert subprocess.run([sys.executable, "-c", code, leak, tmp_path / "out"], check=False).returncode == -9
    assert len(list(tmp_path.iterdir())) == 2
    assert not (tmp_path / "out").exists()
    graphaudit.rewrite(leak, tmp_path / "out", verify=False)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["leak", "out"]


def test_equal_hashes_are_not_trusted(leak, tmp_path, monkeypatch):
    meta = leak / "model.ckpt-400.meta"
    data = bytearray(meta.read_bytes())
    data[data.rindex(b"sparse_feature_embedding_item_4/Const\x12") + 5000] ^= 1
    meta.write_bytes(data)
    for function in ("digest_range", "digest_bytes"):
        monkeypatch.setattr(leave_in_file, function, lambda *_: b"one hash for all")
    with pytest.raises(graphaudit.GraphAuditError, match="different bytes"):
        graphaudit.rewrite(meta, tmp_path / "out", verify=False)


def test_weights_without_a_graph_get_the_constants_and_a_bad_save_is_named(leak, tmp_path):
    (leak / "model.ckpt-400.meta").unlink()
    (leak / "model.ckpt-100.meta").write_bytes(b"")
    result = graphaudit.rewrite(leak, tmp_path / "out", verify=False)
    assert (codes(result), [save.name for save in result.saves]) == (
        ["save-skipped"],
        [f"model.ckpt-{n}00" for n in (2, 3, 4)],
    )
    assert graphaudit.diff(*(tmp_path / "out" / f"model.ckpt-{n}00" for n in (3, 4))).variables.removed == ()


def test_a_rewrite_can_be_rewritten(leak, tmp_path):
    graphaudit.rewrite(leak, tmp_path / "once", verify=False)
    result = graphaudit.rewrite(tmp_path / "once", tmp_path / "twice", min_size="16KiB", verify=False)
    assert {constant.dtype for constant in result.constants} == {"float32"}
    assert len(graphaudit.size(tmp_path / "twice").variables) == 17


def test_assets_are_copied(formats, tmp_path):
    source = shutil.copytree(formats / "saved_model", tmp_path / "source")
    (source / "assets").mkdir()
    (tmp_path / "words.txt").write_text("words")
    (source / "assets" / "words.txt").symlink_to(tmp_path / "words.txt")
    graphaudit.rewrite(source, tmp_path / "out", verify=False)
    copy = only((tmp_path / "out" / "assets").iterdir())
    assert (copy.is_symlink(), copy.read_text()) == (False, "words")


def test_what_cannot_be_done_is_refused(tensorflow, formats, tmp_path):
    refusals = {
        formats / "graph" / "graph.pb": "not frozen",
        SAMPLES: "Choose a folder",
    }
    refusals |= {formats / "bundle_changed": "no .meta", formats / "events": "no save"}
    if not tensorflow.is_v1:
        refusals[formats / "saved_model_v2"] = "TensorFlow 2 SavedModel"
    for path, cause in refusals.items():
        with pytest.raises(graphaudit.GraphAuditError, match=cause):
            graphaudit.rewrite(path, tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def flip_a_byte(file, position=20):
    data = bytearray(file.read_bytes())
    data[position] ^= 1
    file.write_bytes(data)


def test_a_save_that_fails_its_checksums_is_never_copied(leak, tmp_path):
    flip_a_byte(leak / "model.ckpt-400.data-00000-of-00001")
    with pytest.raises(graphaudit.GraphAuditError, match=r"400.data-00000-of-00001: corrupt: the checksum"):
        graphaudit.rewrite(leak / "model.ckpt-400", tmp_path / "out", verify=False)
    assert codes(graphaudit.rewrite(leak, tmp_path / "out", verify=False)) == ["save-skipped"]
    assert not list((tmp_path / "out").glob("*400*"))
    assert "400" not in (tmp_path / "out" / "checkpoint").read_text()


@pytest.mark.parametrize("suffix", [".meta", ".index", ".data-00000-of-00001"])
@pytest.mark.parametrize("is_removed", [False, True])
def test_a_folder_that_is_saved_into_meanwhile_is_refused(leak, tmp_path, monkeypatch, suffix, is_removed):
    write_weights = Writer.write_weights

    def save_again_first(writer, save, *arguments):
        if save.name == "model.ckpt-400" and is_removed:
            os.remove(save.prefix + suffix)
        elif save.name == "model.ckpt-400":
            os.replace(shutil.copy(leak / f"model.ckpt-300{suffix}", tmp_path), save.prefix + suffix)
        write_weights(writer, save, *arguments)

    monkeypatch.setattr(Writer, "write_weights", save_again_first)
    with pytest.raises(graphaudit.GraphAuditError, match=f"400{suffix}: it was replaced or removed during"):
        graphaudit.rewrite(leak, tmp_path / "out", verify=False)
    assert list(tmp_path.iterdir()) == [leak]


def test_the_small_files_that_a_script_resumes_with_are_copied(leak, tmp_path):
    for name in ("config.pkl", "vocab/words.txt", ".git/HEAD", "eval/events.out.tfevents.1.host", "eval/notes"):
        (leak / name).parent.mkdir(exist_ok=True)
        (leak / name).write_text(name)
    with open(leak / "rows.bin", "wb") as file:
        file.truncate(100 << 20)
    result = graphaudit.rewrite(leak, tmp_path / "out", verify=False)
    assert [(tmp_path / "out" / name).read_text() for name in ("config.pkl", "vocab/words.txt")] == [
        "config.pkl",
        "vocab/words.txt",
    ]
    left_out = only(finding for finding in result.findings if finding.code == "not-copied").evidence["names"]
    assert left_out == [".git", "eval", "rows.bin"]
    assert not any((tmp_path / "out" / name).exists() for name in left_out)
