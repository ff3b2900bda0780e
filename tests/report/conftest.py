import pytest

from graphaudit._formats.protobuf.schema import message_class, node_def

HOSTILE = [
    "<script>alert(1)</script>",
    "'\"><img src=x onerror=alert(1)>",
    "\x1b[2Jclear\nline",
    "模型",
    "<b>&amp;\\N\\",
    "{{7*7}}",
]


@pytest.fixture
def hostile(tmp_path):
    """Two saves, in a folder with markup in its name, whose scopes are markup, escape codes and Chinese."""
    folder = tmp_path / "<i>&'run"
    folder.mkdir()
    for copies in (1, 2):
        graph = message_class("GraphDef")()
        graph.node.add(name="weights", op="VariableV2")
        for copy in range(copies):
            for size, name in enumerate(HOSTILE, 20_000):
                tensor = {"dtype": 1, "tensor_shape": {"dim": [{"size": size}]}, "tensor_content": bytes(4 * size)}
                graph.node.append(node_def({"value": {"tensor": tensor}}, name=f"{name}_{copy}/Const", op="Const"))
                graph.node.add(name=f"{name}_{copy}/use", op="Mul", input=[f"{name}_{copy}/Const", "weights"])
        (folder / f"graph-{copies}.pb").write_bytes(graph.SerializeToString())
    return folder
