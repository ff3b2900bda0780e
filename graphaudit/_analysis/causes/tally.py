"""Folds the nodes that were added to a graph into a few causes."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence, Set

from graphaudit._analysis.causes.kinds import KINDS, CauseKind
from graphaudit._analysis.causes.signs import assigning_of
from graphaudit._analysis.causes.sorting import sort_by_kind
from graphaudit._analysis.fixes.growth import Assigning
from graphaudit._analysis.graph import constants, ops
from graphaudit._analysis.graph.calls import CallGraph, callees
from graphaudit._analysis.graph.constants import Place
from graphaudit._analysis.graph.names import function_family
from graphaudit._analysis.graph.totals import ScopeTally
from graphaudit._model import columns
from graphaudit._model.columns import Column
from graphaudit._model.graph import Graph, Shape, Tensor
from graphaudit._model.reports import Cause, ConstantInfo
from graphaudit._model.strings import unnumbered
from graphaudit._model.units import NOTABLE_CONSTANT, plural

_LISTED, _SAMPLED = 5, 1000
_NOISE_SHARE = 0.02

ConstantKey = tuple[str | None, str, str]


class _Tally:
    def __init__(self) -> None:
        self.intervals = 0
        self.bytes = 0
        self.constant_bytes = 0
        self.ops: Counter[str] = Counter()
        self.scopes = ScopeTally()
        self.constants: dict[tuple[ConstantKey, Shape], ConstantInfo] = {}
        self.reads: Counter[str] = Counter()
        self.all_repeated = True
        self.note: str | None = None


class CauseTally:
    """Adds up what each step of a series added, so that only one graph need be in memory."""

    def __init__(self) -> None:
        self._kinds: dict[CauseKind, _Tally] = defaultdict(_Tally)
        self.values: set[Tensor] = set()  # the listed constants, which need no finding of their own
        self.assigning = Assigning()

    def add_nodes(
        self, graph: Graph, added: Sequence[int], old_functions: Set[str], *, is_import: bool = False
    ) -> None:
        nodes, chosen = graph.nodes, columns.column(added)
        brought = _functions_brought(graph, chosen, old_functions)
        in_functions = {index: _values(graph, names) for index, names in brought.items()}
        by_kind: dict[CauseKind, Column]
        by_kind = {"import": chosen} if is_import else sort_by_kind(nodes, chosen, in_functions)
        if "assign" in by_kind:
            self.assigning |= assigning_of(nodes, by_kind["assign"][:_SAMPLED].tolist())
        for kind, indexes in by_kind.items():
            tally = self._kinds[kind]
            functions = [
                graph.functions[name] for index in brought if _is_in(indexes, index) for name in brought[index]
            ]
            tally.intervals += 1
            tally.ops.update(nodes.op_counts(indexes))
            tally.scopes.add(nodes, indexes)
            older = (source for index in indexes[:_SAMPLED] for source in nodes.sources(index) if source < added[0])
            tally.reads.update(map(nodes.names.__getitem__, older))
            tally.bytes += sum(columns.take(nodes.sizes, indexes)) + sum(one.file_bytes for one in functions)
            tally.constant_bytes += nodes.constant_bytes(indexes) + sum(one.nodes.constant_bytes() for one in functions)
            if kind != "saver":
                places = [Place(None, index) for index in nodes.holding(_is_notable, indexes)]
                places += [Place(one.name, index) for one in functions for index in one.nodes.holding(_is_notable)]
                self._list_constants(tally, graph, places)

    def add_larger_constants(self, graph: Graph, constant_bytes: int, old_values: Set[Tensor]) -> None:
        """The same nodes hold more data than before."""
        found = constants.places_by_value(graph, NOTABLE_CONSTANT)
        places = [place for tensor, group in found.items() if tensor not in old_values for place in group]
        is_dataset = any(use.role == "dataset" for use in constants.uses(graph, places).values())
        tally = self._kinds["dataset" if is_dataset else "constants"]
        tally.intervals += 1
        tally.bytes += constant_bytes
        tally.constant_bytes += constant_bytes
        tally.note = "The same constants hold more data in every save"
        self._list_constants(tally, graph, places)

    def add_collection(self, name: str, size: int) -> None:
        tally = self._kinds["other"]
        tally.intervals += 1
        tally.bytes += size
        tally.note = f"tf.add_to_collection() keeps adding to the collection '{name}'"

    def _list_constants(self, tally: _Tally, graph: Graph, large: list[Place]) -> None:
        if not large:
            return
        everywhere = constants.places_by_value(graph, NOTABLE_CONSTANT)
        groups: dict[tuple[ConstantKey, Shape], dict[Place, None]] = defaultdict(dict)
        for tensor in dict.fromkeys(_tensor(graph, place) for place in large):
            copies = everywhere[tensor]
            self.values.add(tensor)
            tally.all_repeated &= len({place for place in copies if place.function == copies[0].function}) > 1
            # Values that never repeat, such as a list that grows, are folded by name alone.
            groups[_key(graph, copies[0]), tensor.shape if len(copies) > 1 else None].update(dict.fromkeys(copies))
        described = constants.describe(graph, map(list, groups.values()), as_pattern=True)
        tally.constants.update(zip(groups, described, strict=True))

    def causes(self, *, with_noise: bool = False) -> tuple[Cause, ...]:
        """Largest first, and by default without a small one-off that came along with the leak."""
        total = sum(tally.bytes for tally in self._kinds.values())
        most_intervals = max((tally.intervals for tally in self._kinds.values()), default=0)
        kept = [
            _cause(kind, tally)
            for kind, tally in self._kinds.items()
            if with_noise
            or tally.intervals > 1
            or tally.bytes >= total * _NOISE_SHARE
            or (most_intervals == 1 and tally.ops.total() > 2)
        ]
        return tuple(sorted(kept, key=lambda cause: (-cause.bytes, cause.kind)))


def _summary(kind: CauseKind, tally: _Tally) -> str:
    if tally.note and not tally.ops:
        return tally.note
    is_once = tally.intervals == 1 and not tally.scopes.has_repeats
    if kind == "constants" and tally.constants and tally.all_repeated:
        count = len(tally.constants)
        if is_once:
            return f"{plural(count, 'constant was', 'constants were')} added once more, with identical contents"
        return f"{plural(count, 'constant is', 'constants are')} added again and again, with identical contents"
    return KINDS[kind].once if is_once else KINDS[kind].repeated


def _cause(kind: CauseKind, tally: _Tally) -> Cause:
    listed = sorted(tally.constants.values(), key=lambda constant: -constant.stored_bytes * constant.copies)
    return Cause(
        kind=kind,
        nodes=tally.ops.total(),
        bytes=tally.bytes,
        constant_bytes=tally.constant_bytes,
        summary=_summary(kind, tally),
        scopes=tally.scopes.groups()[:_LISTED],
        # The count of these is the count of Savers.
        ops=dict(tally.ops.most_common(_LISTED)) | {op: n for op, n in tally.ops.items() if op in ops.SAVES},
        constants=tuple(listed[:_LISTED]),
        reads=tuple(name for name, _ in tally.reads.most_common(_LISTED)),
    )


def _is_notable(tensor: Tensor) -> bool:
    return tensor.stored_bytes >= NOTABLE_CONSTANT


def _is_in(ascending: Column, index: int) -> bool:
    position = bisect_left(ascending, index)
    return position < len(ascending) and ascending[position] == index


def _tensor(graph: Graph, place: Place) -> Tensor:
    return constants.body(graph, place.function).constants[place.position]


def _key(graph: Graph, place: Place) -> ConstantKey:
    name = constants.body(graph, place.function).names[place.position]
    return place.function and function_family(place.function), unnumbered(name), _tensor(graph, place).dtype


def _values(graph: Graph, functions: list[str]) -> list[Tensor]:
    return [tensor for name in functions for tensor in graph.functions[name].nodes.constants.values()]


def _functions_brought(graph: Graph, added: Column, old_functions: Set[str]) -> dict[int, list[str]]:
    """Each new function, under the first added node that calls it, directly or not."""
    unclaimed = set(graph.functions) - old_functions
    calls = CallGraph.of(function for name, function in graph.functions.items() if name in unclaimed)
    brought: dict[int, list[str]] = {}
    # A later node of the same kind calls nothing new.
    for index in columns.take(added, columns.classes(columns.take(graph.nodes.kinds, added))[1]) if unclaimed else ():
        if not unclaimed:
            break
        if claimed := [name for name in calls.with_callees(callees(graph.nodes.node(index))) if name in unclaimed]:
            unclaimed.difference_update(claimed)
            brought[index] = claimed
    return brought
