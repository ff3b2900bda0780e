import pytest

from graphaudit._formats.checkpoint.state_file import encode_state, read_history

CURRENT = "model_checkpoint_path: "


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (CURRENT + '"m-1"  # was "m-4"', ["m-1"]),
        (f'# {CURRENT}"m-4"\n{CURRENT}"m-1"\n# {CURRENT}"m-5"', ["m-1"]),
        (f'{CURRENT}"m-4"\n{CURRENT}"m-1"', ["m-1"]),
        (CURRENT + "\n'm' \"-1\" all_model_checkpoint_paths: ['m-1', 'm-2']", ["m-2", "m-1"]),
        (f'last_preserved_timestamp: 1.5\nall_model_checkpoint_timestamps: 2\n{CURRENT}"a#b"', ["a#b"]),
        (CURRENT + r'"C:\runs\new\best-1"', ["best-1"]),
        (CURRENT + r'"C:\\runs\\best-1"', ["best-1"]),
        (CURRENT + r'"mod\303\250le-1"', ["modèle-1"]),
        (CURRENT + '"modèle-1"', ["modèle-1"]),
        (CURRENT + '"m-1"\nall_model_checkpoint_paths: "m-', ["m-1"]),
        ("\0\1 not text", []),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_names_what_tensorflow_would_restore(tmp_path, text, names, encoding):
    (tmp_path / "checkpoint").write_text(text, encoding=encoding, newline="\r\n")
    assert read_history(str(tmp_path / "checkpoint")) == tuple(names)


def test_what_is_written_reads_back(tmp_path):
    names = ['a "b"', "modèle", "caf\udce9"]
    (tmp_path / "checkpoint").write_bytes(encode_state(names))
    assert read_history(str(tmp_path / "checkpoint")) == tuple(names)
