import random

import pytest
from google.protobuf import text_encoding

import graphaudit
from graphaudit._formats.files.hashing import digest_bytes
from graphaudit._formats.graph.read import read_graph
from graphaudit._formats.protobuf.text_literals import CHUNK

PLAIN = """node {
  name: "a"
  op: "Const"
  attr {
    key: "value"
    value {
      tensor {
        dtype: DT_FLOAT
        float_val: 1.5
        float_val: -2
      }
    }
  }
}
node {
  name: "b\\303\\251"
  op: "AddN"
  input: "a"
  input: "a"
}
"""
SPELLINGS = {
    "one line": PLAIN.replace("\n", " "),
    "colons and angles": PLAIN.replace(" {", ": <").replace("}", ">"),
    "lists": PLAIN.replace('"a"\n  input: "a"', "['a',\n 'a']").replace("1.5\n        float_val: -2", "[1.5f, -2e0]"),
    "comments": "# note {\n" + PLAIN.replace("\n", ' # "x\n'),
    "separators": PLAIN.replace('"Const"', '"Const";').replace("DT_FLOAT", "1,"),
    "split strings": PLAIN.replace('"Const"', '"Co"\n  "nst"'),
    "unicode": PLAIN.replace("\\303\\251", "é"),
    "unicode escape": PLAIN.replace("\\303\\251", "\\u00e9"),
    "value on the next line": PLAIN.replace("op: ", "op:\n"),
    "unknown fields": PLAIN.replace('op: "AddN"', 'op: "AddN" later { x: [1, 2] y { z: "}" } }\n flag: true'),
    "a sign apart": PLAIN.replace("-2", "- # minus\n 2").replace("1.5", "15e-1"),
    "a sign at the end of a line": PLAIN.replace("-2", "-\n2"),
    "the version first": "version: 0\n" + PLAIN,
    "a comment after the first word": PLAIN.replace("node {", "node # one\n{"),
    "a list without a colon": "node [" + PLAIN[len("node ") :].replace("node {", ", {") + "]",
    "a list of messages": "node: [" + PLAIN[len("node ") :].replace("node {", ", {") + "]",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_read_the_same(tmp_path, spelling):
    (tmp_path / "plain").write_text(PLAIN)
    (tmp_path / "other").write_text(SPELLINGS[spelling], encoding="utf-8")
    result = graphaudit.diff(tmp_path / "plain", tmp_path / "other")
    assert result.relation == "identical"


@pytest.mark.parametrize("length", [1, 70_000, *range(CHUNK - 24, CHUNK + 2, 3), 2 * CHUNK])
@pytest.mark.parametrize(
    ("ending", "meant"),
    [
        (r"\u00e9\ud83d\ude00\U0001f600", "é😀😀".encode()),
        (r"\x7z\?\\u00e9", b"\x07z?\\u00e9"),
        ("\" # more\n  'b' \"c", b"bc"),
    ],
    ids=["unicode", "rare", "continued"],
)
def test_a_literal_of_any_length_has_every_escape(tmp_path, length, ending, meant):
    text = PLAIN.replace("float_val: 1.5\n        float_val: -2", f'tensor_content: "{"a" * length}{ending}"')
    (tmp_path / "graph").write_text(text)
    assert read_graph(str(tmp_path / "graph")).nodes.constants[0].digest == digest_bytes(b"a" * length + meant)


@pytest.mark.parametrize("shift", range(5))
@pytest.mark.parametrize(
    "alphabet", [bytes(range(256)), b"\\", b'\\"', b"\0"], ids=["any", "backslash", "quote", "zero"]
)
def test_a_long_literal_may_be_cut_at_any_escape(tmp_path, alphabet, shift):
    content = b"x" * shift + bytes(random.Random(shift).choices(alphabet, k=2 * CHUNK))
    literal = text_encoding.CEscape(content, as_utf8=False)
    (tmp_path / "graph").write_text(
        PLAIN.replace("float_val: 1.5\n        float_val: -2", f'tensor_content: "{literal}"')
    )
    graph = read_graph(str(tmp_path / "graph"))
    assert (graph.nodes.constants[0].digest, graph.nodes.constants[0].stored_bytes) == (
        digest_bytes(content),
        len(content),
    )
    assert list(graph.nodes.names) == ["a", "bé"]


def test_a_syntax_error_names_its_line(tmp_path):
    (tmp_path / "graph").write_text(PLAIN.replace("1.5", "fast"))
    with pytest.raises(graphaudit.GraphAuditError, match="at line 9"):
        graphaudit.size(tmp_path / "graph")
