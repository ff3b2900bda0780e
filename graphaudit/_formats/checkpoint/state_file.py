"""The `checkpoint` state file. It is only a hint: its paths are matched by name and never opened."""

import re

from graphaudit._formats.files.encoding import as_utf8
from graphaudit._formats.files.storage import Source
from graphaudit._formats.protobuf.text_literals import unescape
from graphaudit._model.errors import FileError

STATE_FILE = "checkpoint"
_LARGEST = 64 << 20
_LINE = re.compile(rb"""^[ \t]*(all_)?model_checkpoint_paths?[ \t]*:[ \t]*(["'])(.*)\2""", re.MULTILINE)
_V1_SHARDS = re.compile(r"-[?\d]{5}-of-\d{5}$")


def read_history(path: str) -> tuple[str, ...]:
    """The names of the saves, oldest first, ending with the one that TensorFlow would restore."""
    try:
        with Source(path) as source:
            if source.size > _LARGEST:
                return ()
            with as_utf8(source) as (text, start):
                lines = _LINE.findall(text.read(start, text.size - start).replace(b"\r", b"\n"))
    except FileError:
        return ()
    names = [_save_name(quoted) for _, _, quoted in sorted(lines, key=lambda line: not line[0])]
    return tuple(reversed(dict.fromkeys(reversed(names))))


def _save_name(quoted: bytes) -> str:
    # Someone who types a Windows path by hand does not double its backslashes.
    last = re.split(rb"""/|\\\\|\\(?![0-7]{3}|["'])""", quoted)[-1]
    return _V1_SHARDS.sub("", unescape(last).decode(errors="surrogateescape"))


def encode_state(names: list[str]) -> bytes:
    """The last of `names` is the save to restore. Relative paths let the folder be moved."""
    from google.protobuf.text_encoding import CEscape

    quoted = [CEscape(name.encode(errors="surrogateescape"), as_utf8=False) for name in names]
    lines = [f'model_checkpoint_path: "{quoted[-1]}"', *(f'all_model_checkpoint_paths: "{name}"' for name in quoted)]
    return "\n".join([*lines, ""]).encode()
