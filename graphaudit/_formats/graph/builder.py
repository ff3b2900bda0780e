"""The messages that hold nodes somewhere below them. The binary and text readers both build these."""

from collections import Counter
from typing import Any

from graphaudit._formats.files import limits
from graphaudit._formats.graph.node_table import NodeBuilder
from graphaudit._formats.protobuf.schema import parse

# Message -> the field that leads towards nodes, and what that field holds.
CHILD = {
    "SavedModel": (2, "MetaGraphDef"),
    "MetaGraphDef": (2, "GraphDef"),
    "GraphDef": (2, "FunctionDefLibrary"),
    "FunctionDefLibrary": (1, "FunctionDef"),
}
NODE_FIELD = {"GraphDef": 1, "FunctionDef": 3}
_SINGLE_CHILD = ("MetaGraphDef", "GraphDef")


class Container:
    def __init__(self, message: str, totals: limits.Totals | None = None) -> None:
        self.message = message
        self._totals = totals or limits.Totals()
        self._field_count = 0
        self.file_bytes = 0
        self.children: list[Container] = []
        self.nodes = NodeBuilder(NODE_FIELD.get(message, 1))
        # Everything but children and nodes, in wire format, and its size in the file by field number.
        self.fields: list[bytes] = []
        self.field_bytes: Counter[int] = Counter()
        # Parts of a text file that have no place in the schema, and so no wire format.
        self.skipped: set[str] = set()
        self.left_in_file = 0  # bytes of values that a text file's nodes only point at

    def add_nodes(self, framed: bytes, file_sizes: list[int]) -> None:
        self._totals.add(limits.OPS, len(file_sizes))
        self.nodes.add(framed, file_sizes)

    def scan_nodes(self, data: bytes) -> int:
        """Says how many bytes at the start of `data` the scanner has taken."""
        before = len(self.nodes)
        consumed = self.nodes.scan(data)
        self._totals.add(limits.OPS, len(self.nodes) - before)
        return consumed

    def _count_field(self) -> None:
        self._field_count += 1
        limits.FIELDS.check(self._field_count)

    def add_field(self, number: int, encoded: bytes, file_bytes: int) -> None:
        self._count_field()
        self.fields.append(encoded)
        self.field_bytes[number] += file_bytes

    def open_child(self) -> "Container":
        """A field that is not a list merges into itself when it is written twice."""
        if not self.children or self.message not in _SINGLE_CHILD:
            self._totals.add(limits.FUNCTIONS)
            self.children.append(Container(CHILD[self.message][1], self._totals))
        else:
            self._count_field()
        return self.children[-1]

    def only_child(self) -> "Container":
        return self.children[0] if self.children else Container(CHILD[self.message][1])

    def meta_graphs(self) -> "list[Container]":
        return {"SavedModel": self.children, "MetaGraphDef": [self]}.get(self.message, [])

    def own_fields(self) -> Any:
        """The message without its children and nodes."""
        return parse(self.message, b"".join(self.fields))
