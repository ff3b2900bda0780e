"""The `checkpoint` state file. It is only a hint: its paths are matched by name and never opened."""

import re
from contextlib import suppress

from graphaudit._formats.files.encoding import as_utf8
from graphaudit._formats.files.storage import Source
from graphaudit._formats.protobuf.schema import message_class
from graphaudit._model.errors import FileError

STATE_FILE = "checkpoint"
_LARGEST = 64 << 20
_V1_SHARDS = re.compile(r"-[?\d]{5}-of-\d{5}$")
# An escape; or a byte beyond ASCII, or a backslash that someone typed in a Windows path and did not double.
_SPECIAL = re.compile(rb"""\\(?:[\\"']|[0-3][0-7]{2}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4})|([\\\x80-\xff])""")


def read_history(path: str) -> tuple[str, ...]:
    """The names of the saves, oldest first, ending with the one that TensorFlow would restore."""
    from google.protobuf import text_format

    try:
        with Source(path) as source:
            if source.size > _LARGEST:
                return ()
            with as_utf8(source) as (text, start):
                typed = text.read(start, text.size - start).replace(b"\r", b"\n")
    except FileError:
        return ()
    state = message_class("CheckpointState")()
    # What stands before a mistake is still a hint.
    with suppress(text_format.ParseError):
        escaped = _SPECIAL.sub(lambda match: b"\\%03o" % match[1][0] if match[1] else match[0], typed)
        text_format.Merge(escaped.decode(), state, allow_unknown_field=True)
    names = map(_save_name, filter(None, (*state.all_model_checkpoint_paths, state.model_checkpoint_path)))
    return tuple(reversed(dict.fromkeys(reversed(list(names)))))


def _save_name(path: bytes) -> str:
    return _V1_SHARDS.sub("", re.split(rb"[/\\]", path)[-1].decode(errors="surrogateescape"))


def encode_state(names: list[str]) -> bytes:
    """The last of `names` is the save to restore. Relative paths let the folder be moved."""
    from google.protobuf import text_format

    paths = [name.encode(errors="surrogateescape") for name in names]
    state = message_class("CheckpointState")(model_checkpoint_path=paths[-1], all_model_checkpoint_paths=paths)
    return text_format.MessageToBytes(state, as_utf8=False)
