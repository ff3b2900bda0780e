"""Finds the lines that keep adding ops, from the ops that appear between steps."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from graphaudit._analysis.causes.classify import classify
from graphaudit._analysis.causes.kinds import CauseKind
from graphaudit._model.graph import IndexedByName, Tensor
from graphaudit._model.live import LeakSite, Location
from graphaudit._probe.events import NewOp

_Line = tuple[str, int | None, int]
_TIMES_CLASSIFIED = 3
_MANY_TIMES = 10
# About what an op takes in a saved graph, apart from its values.
_OP_BYTES = 150


class _OpsBetweenSteps(IndexedByName):
    """The ops that one graph gained between two steps, as `classify` reads them."""

    def __init__(self, ops: Sequence[NewOp]) -> None:
        self._ops = ops
        self.names, self.ops = [op.name for op in ops], [op.op for op in ops]
        self.sizes = [_OP_BYTES + op.constant_bytes for op in ops]
        self.constants = {index: _value(op.constant_bytes) for index, op in enumerate(ops) if op.op == "Const"}

    def inputs(self, indexes: Iterable[int] | None = None) -> Iterator[Sequence[str]]:
        return (self._ops[index].inputs for index in indexes or ())

    def kinds(self) -> dict[int, CauseKind]:
        in_functions = {index: [_value(op.function_bytes)] for index, op in enumerate(self._ops) if op.function_bytes}
        return {
            index: kind
            for kind, indexes in classify(self, range(len(self._ops)), in_functions).items()
            for index in indexes
        }


def _value(size: int) -> Tensor:
    return Tensor("", None, size, size, b"")


@dataclass
class _Origin:
    """One whole call stack, adding to one graph."""

    first_step: int
    last_step: int = 0
    last_tick: int = -1
    longest_gap: int = 0
    times: int = 0  # the gaps between steps in which it added ops
    ops: int = 0
    bytes: int = 0
    kinds: Counter[CauseKind] = field(default_factory=Counter)

    def is_leak(self, steps: int) -> bool:
        """Once is something built late, and a few times, long ago, is a cache that has filled."""
        has_stopped = steps - self.last_step > max(steps / 2, 10 * self.longest_gap, 20)
        return self.times > 1 and (self.times >= _MANY_TIMES or not has_stopped)


class SiteTally:
    def __init__(self) -> None:
        self.stacks: dict[int, tuple[Location, ...]] = {}
        self._origins: dict[tuple[int, int], _Origin] = {}

    def add(self, tick: int, step: int, new_ops: Iterable[NewOp]) -> None:
        by_graph = defaultdict(list)
        for op in new_ops:
            by_graph[op.graph].append(op)
        for graph, ops in by_graph.items():
            origins = [self._origins.setdefault((graph, op.stack), _Origin(step, step)) for op in ops]
            for origin, op in zip(origins, ops, strict=True):
                if origin.last_tick != tick:
                    origin.longest_gap = max(origin.longest_gap, step - origin.last_step)
                    origin.times, origin.last_tick, origin.last_step = origin.times + 1, tick, step
                origin.ops += 1
                origin.bytes += op.constant_bytes + op.function_bytes
            # The first time also brings what is built only once, which would blur the cause.
            repeated = [index for index, origin in enumerate(origins) if origin.times > 1]
            if any(origins[index].times <= _TIMES_CLASSIFIED for index in repeated):
                for position, kind in _OpsBetweenSteps([ops[index] for index in repeated]).kinds().items():
                    origins[repeated[position]].kinds[kind] += 1

    def leaks(self, steps: int) -> Iterator[tuple[tuple[Location, ...], _Origin]]:
        for (_, number), origin in self._origins.items():
            if origin.is_leak(steps) and (stack := self.stacks.get(number)):
                yield stack, origin


def leak_sites(processes: Sequence[tuple[SiteTally, int]]) -> tuple[LeakSite, ...]:
    """From the tally and the steps of each process. Worst first."""
    by_line: dict[_Line, list[tuple[tuple[Location, ...], _Origin]]] = defaultdict(list)
    steps_of: dict[_Line, dict[SiteTally, int]] = defaultdict(dict)
    for tally, steps in processes:
        for stack, origin in tally.leaks(steps):
            line = stack[0].file, stack[0].cell, stack[0].line
            by_line[line].append((stack, origin))
            steps_of[line][tally] = steps
    sites = [_site(group, max(1, sum(steps_of[line].values()))) for line, group in by_line.items()]
    return tuple(sorted(sites, key=lambda site: (-weight(site), site.file, site.cell, site.line)))


def weight(site: LeakSite) -> int:
    return site.bytes + _OP_BYTES * site.ops


def _site(group: list[tuple[tuple[Location, ...], _Origin]], steps: int) -> LeakSite:
    line, *callers = max(group, key=lambda pair: pair[1].ops)[0]
    ops, size = sum(origin.ops for _, origin in group), sum(origin.bytes for _, origin in group)
    kinds = sum((origin.kinds for _, origin in group), Counter[CauseKind]())
    kind = kinds.most_common(1)[0][0] if kinds else "other"
    return LeakSite(
        **vars(line),
        ops=ops,
        bytes=size,
        ops_per_step=ops / steps,
        bytes_per_step=size / steps,
        kind=kind,
        callers=tuple(callers),
    )
