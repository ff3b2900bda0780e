"""Learns from the other saves of a run which ops its leak adds."""

from contextlib import suppress

from graphaudit._analysis.causes.leftovers import Sort, sorts_added
from graphaudit._analysis.saves.order import families
from graphaudit._formats.discovery import read_folder
from graphaudit._formats.files import storage
from graphaudit._formats.graph.read import read_graph
from graphaudit._model.checkpoint import Save
from graphaudit._model.errors import FileError
from graphaudit._model.progress import listener


class Neighbours:
    def __init__(self) -> None:
        self._added: dict[str, frozenset[Sort]] = {}  # by graph file

    def added_around(self, save: Save) -> frozenset[Sort]:
        """The same for all saves of a run, so that they are pruned alike."""
        if save.kind == "checkpoint" and save.path not in self._added:
            with suppress(FileError):
                for family in families(read_folder(storage.split(save.path)[0])):
                    saves = [one.save for one in family if one.save.graph]
                    if any(one.name == save.name for one in saves):
                        self._added |= dict.fromkeys([save.path, *(one.path for one in saves)], _added(saves))
        return self._added.get(save.path, frozenset())


def _added(saves: list[Save]) -> frozenset[Sort]:
    first, last = saves[0], saves[-1]
    if first.graph_bytes >= last.graph_bytes:
        return frozenset()
    listener.get().expect("Comparing the first and the last save", first.graph_bytes + last.graph_bytes)
    old = read_graph(first.path).nodes.bare()
    new = read_graph(last.path).nodes
    return sorts_added(new, len(old)) if new.starts_with(old) else frozenset()
