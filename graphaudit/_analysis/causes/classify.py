"""Says of each added node what kind of code added it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from graphaudit._analysis.graph import ops
from graphaudit._analysis.graph.names import IMPORTED, leaf, parent_scope, scope_of, unnumbered
from graphaudit._model.graph import Tensor, producer
from graphaudit._model.units import NOTABLE_CONSTANT

_REIMPORTED_SAVER = re.compile(r"restore_all_\d+")
_INITIALIZER = re.compile(r"init(_all_tables)?(_\d+)?")
_GRADIENTS = re.compile(r"(^|/)gradients(_\d+)?/")


class Wiring(Protocol):
    """The part of `Nodes` that is needed here, which the ops of a running script have too."""

    names: list[str]
    ops: list[str]
    constants: dict[int, Tensor]

    @property
    def sizes(self) -> Sequence[int]: ...

    def inputs(self, indexes: Iterable[int] | None = None) -> Iterator[Sequence[str]]: ...


def classify(
    nodes: Wiring, added: Sequence[int], hidden: dict[int, list[Tensor]] | None = None
) -> dict[str, list[int]]:
    """Cause -> nodes. `hidden` are the constants in the functions that a node brought with it."""
    return _Classifier(nodes, added, hidden or {}).run()


class _Classifier:
    def __init__(self, nodes: Wiring, added: Sequence[int], hidden: dict[int, list[Tensor]]) -> None:
        self._nodes = nodes
        self._hidden = hidden
        self._index = {nodes.names[index]: index for index in added}
        self._inputs = dict(zip(added, nodes.inputs(added), strict=True))
        self._kinds: dict[int, str] = {}

    def run(self) -> dict[str, list[int]]:
        self._mark_imports()
        self._mark_savers()
        self._mark_initializers()
        pieces = [(self._kind_of(piece), piece) for piece in self._pieces()]
        has_model = any(kind == "model-rebuilt" for kind, _ in pieces)
        scopes = {
            self._scope(index): kind for kind, piece in pieces if kind != "other" and len(piece) > 1 for index in piece
        }
        for kind, piece in pieces:
            # Building anything leaves stray placeholders and shape constants around it.
            is_stray = kind == "other" or (kind == "constants" and self._constant_bytes(piece) < NOTABLE_CONSTANT)
            owner = "model-rebuilt" if has_model else scopes.get(self._scope(piece[0]), kind)
            self._kinds.update(dict.fromkeys(piece, owner if is_stray else kind))
        self._mark_unused_copies([piece for _, piece in pieces])
        by_kind = defaultdict(list)
        for index in self._inputs:
            by_kind[self._kinds[index]].append(index)
        return by_kind

    def _mark_unused_copies(self, pieces: list[list[int]]) -> None:
        """Some functions convert their argument twice, and use one copy."""
        constants = self._nodes.constants
        used = {tensor: self._kinds[piece[0]] for piece in pieces if len(piece) > 1 for tensor in self._values(piece)}
        for piece in pieces:
            if len(piece) == 1 and piece[0] in constants:
                self._kinds[piece[0]] = used.get(constants[piece[0]], self._kinds[piece[0]])

    def _scope(self, index: int) -> str:
        return scope_of(self._nodes.names[index])

    def _unmarked(self) -> list[int]:
        return [index for index in self._inputs if index not in self._kinds]

    def _pieces(self) -> Iterator[list[int]]:
        """The connected groups among the nodes that have no cause yet."""
        neighbours: dict[int, list[int]] = {index: [] for index in self._unmarked()}
        for index, linked in neighbours.items():
            for name in self._inputs[index]:
                source = self._index.get(producer(name), -1)
                if source in neighbours:
                    linked.append(source)
                    neighbours[source].append(index)
        seen = set()
        for start in neighbours:
            if start not in seen:
                seen.add(start)
                piece = [start]
                for index in piece:
                    fresh = set(neighbours[index]) - seen
                    seen |= fresh
                    piece += fresh
                yield piece

    def _mark_imports(self) -> None:
        self._kinds.update({index: "import" for name, index in self._index.items() if IMPORTED.match(name)})
        # A new Saver gets a scope of its own; only an import numbers the nodes inside an old one.
        savers = {index for name, index in self._index.items() if _REIMPORTED_SAVER.fullmatch(leaf(name))}
        if savers:
            pieces = list(self._pieces())
            imported = [index for piece in pieces if not savers.isdisjoint(piece) for index in piece]
            first, last = min(imported, default=0), max(imported, default=-1)
            for piece in pieces:
                is_stray = all(
                    index in self._nodes.constants or self._nodes.ops[index] in ops.PLACEHOLDERS for index in piece
                )
                if first <= piece[0] <= last or is_stray:
                    self._kinds.update(dict.fromkeys(piece, "import"))

    def _mark_savers(self) -> None:
        names, unmarked = self._nodes.names, self._unmarked()
        savers = ops.SAVES | ops.RESTORES
        scopes = defaultdict(set)
        for index in unmarked:
            if self._nodes.ops[index] in savers:
                scopes[self._scope(index)].add(parent_scope(names[index]) + "/")
        for index in unmarked:
            if names[index].startswith(tuple(scopes.get(self._scope(index), ()))):
                self._kinds[index] = "saver"

    def _mark_initializers(self) -> None:
        for index in self._unmarked():
            name = self._nodes.names[index]
            if (
                is_initializer(self._nodes, index)
                or "report_uninitialized_" in name
                or (self._nodes.ops[index] == "NoOp" and _INITIALIZER.fullmatch(leaf(parent_scope(name))))
            ):
                self._kinds[index] = "initializer"

    def _values(self, piece: list[int]) -> list[Tensor]:
        constants = self._nodes.constants
        own = [constants[index] for index in piece if index in constants]
        return own + [tensor for index in piece for tensor in self._hidden.get(index, ())]

    def _constant_bytes(self, piece: list[int]) -> int:
        return sum(tensor.stored_bytes for tensor in self._values(piece))

    def _kind_of(self, piece: list[int]) -> str:
        nodes = self._nodes
        present = {nodes.ops[index] for index in piece}
        constant_bytes = self._constant_bytes(piece)
        is_mostly_data = constant_bytes >= NOTABLE_CONSTANT and 2 * constant_bytes >= sum(
            nodes.sizes[index] for index in piece
        )
        if self._is_model(piece, present, is_mostly_data=is_mostly_data):
            return "model-rebuilt"
        if any(map(ops.is_input, present)):
            return "dataset"
        if any(map(ops.is_summary, present)):
            return "summary"
        if present & ops.ASSIGNS and not present & ops.VARIABLES:
            return "assign"
        if present & ops.INITIALIZED_CHECKS and not is_mostly_data:
            return "initializer"
        reads_graph = any(producer(name) not in self._index for index in piece for name in self._inputs[index])
        stands_alone = constant_bytes > 0 and not reads_graph and not present & (ops.PLACEHOLDERS | ops.VARIABLES)
        return "constants" if is_mostly_data or stands_alone else "other"

    def _is_model(self, piece: list[int], present: set[str], *, is_mostly_data: bool) -> bool:
        nodes = self._nodes
        if any(map(ops.is_update, present)) or any(_GRADIENTS.search(nodes.names[index]) for index in piece):
            return True
        if present & ops.VARIABLES:
            # A lone new variable, such as a metric's counter, is not a model.
            return bool(present & ops.LAYERS) or any(
                unnumbered(leaf(nodes.names[i])) in ("kernel", "weights") for i in piece
            )
        layers = [index for index in piece if nodes.ops[index] in ops.LAYERS]
        return bool(layers) and not is_mostly_data and (len(layers) > 1 or any(map(self._reads_variable, layers)))

    def _reads_variable(self, index: int) -> bool:
        return any(unnumbered(leaf(producer(name))) in ("read", "ReadVariableOp") for name in self._inputs[index])


def is_initializer(nodes: Wiring, index: int) -> bool:
    return nodes.ops[index] == "NoOp" and _INITIALIZER.fullmatch(leaf(nodes.names[index])) is not None
