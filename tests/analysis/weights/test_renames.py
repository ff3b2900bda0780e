import pytest

from graphaudit._analysis.weights.renames import renamed
from graphaudit._model.checkpoint import Variable


def variables(text):
    """Each is NAME:SIZE, or NAME:SIZE:CHECKSUM."""
    entries = ([*entry.split(":"), None] for entry in text.split())
    return [Variable(name, "float32", (int(size),), None, checksum) for name, size, checksum, *_ in entries]


@pytest.mark.parametrize(
    ("old", "new", "pairs"),
    [
        ("a/x:1:7", "b/y:1:7", "a/x>b/y"),
        ("a/x:1:7", "b/y:2:7", ""),
        ("a/x:1:0 b/y:1:0", "c/p:1:0 d/q:1:0", ""),
        ("cell/weights:4 cell/biases:2", "cell/kernel:4 cell/bias:2", "cell/weights>cell/kernel cell/biases>cell/bias"),
        ("a/k:1 b/k:1", "net/a/k:1 net/b/k:1", "a/k>net/a/k b/k>net/b/k"),
        ("d/k:1 d_1/k:2", "d_2/k:1 d_3/k:2", "d/k>d_2/k d_1/k>d_3/k"),
        ("d/k:1 d_1/k:1", "d_2/k:1 d_3/k:1", ""),
        ("d/k:1 d_1/k:1", "d_1/k:1 d_2/k:1", ""),
        ("d/k:1 d_1/k:2", "d_1/k:1 d_2/k:2", "d/k>d_1/k d_1/k>d_2/k"),
        ("d/k:1:5 d_1/k:1:6", "d_1/k:1:5 d_2/k:1:6", "d/k>d_1/k d_1/k>d_2/k"),
        (
            "d/k:1 d/b:9 d_1/k:2 d_1/b:9",
            "d_2/k:1 d_2/b:9 d_3/k:2 d_3/b:9",
            "d/k>d_2/k d/b>d_2/b d_1/k>d_3/k d_1/b>d_3/b",
        ),
        (
            "a/w:1 a/w/Adam:1 a/w/Adam_1:1",
            "b/w:1 b/w/Adam:1 b/w/Adam_1:1",
            "a/w>b/w a/w/Adam>b/w/Adam a/w/Adam_1>b/w/Adam_1",
        ),
        ("w:1 w/Momentum:1", "w:1 w/Adam:1", ""),
        ("gamma:3", "beta:3", ""),
    ],
)
def test_pairs(old, new, pairs):
    assert renamed(variables(old), variables(new)) == dict(pair.split(">") for pair in pairs.split())
