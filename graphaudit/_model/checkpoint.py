"""Saved variables, and the files that make up a save."""

from typing import Literal, NamedTuple

from graphaudit._model.graph import Shape

SaveKind = Literal["checkpoint", "saved_model", "graph", "events"]
Layout = tuple[bytes, ...]


class Variable(NamedTuple):
    name: str
    dtype: str
    shape: Shape
    bytes: int | None
    checksum: int | None  # changes with the value
    layout: Layout = ()  # how it is partitioned, on which its checksum depends too


class Checkpoint(NamedTuple):
    path: str
    variables: tuple[Variable, ...]
    # Data file -> the bytes that the index expects in it.
    shards: dict[str, int]
    is_v1: bool = False

    def is_object_based(self) -> bool:
        """TensorFlow 2 checkpoints never have a graph beside them."""
        return any(variable.name == "_CHECKPOINTABLE_OBJECT_GRAPH" for variable in self.variables)


class Save(NamedTuple):
    """The files of one save. Any of them may be missing."""

    kind: SaveKind
    prefix: str
    name: str  # what tells it from the other saves of its folder
    graph: str | None = None
    index_file: str | None = None
    data: tuple[str, ...] = ()
    v1_data: tuple[str, ...] = ()
    unfinished: tuple[str, ...] = ()  # temporary files of a save in progress
    graph_bytes: int = 0

    @property
    def path(self) -> str:
        return self.graph or self.prefix


class ModelFolder(NamedTuple):
    path: str
    saves: tuple[Save, ...]
    # graph.pbtxt and events files that repeat the graph of the saves beside them.
    side_files: tuple[str, ...] = ()
    # The save names in the state file, oldest first; the last is the one TensorFlow would restore.
    history: tuple[str, ...] = ()
    state_file: str | None = None
