"""Finds, in a single graph, the things that were built several times over."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from graphaudit._analysis.causes.classify import classify
from graphaudit._analysis.causes.kinds import CauseKind
from graphaudit._analysis.causes.signs import is_initializer
from graphaudit._analysis.graph import ops
from graphaudit._analysis.graph.continuation import VariableType, variable_types
from graphaudit._analysis.graph.names import IMPORTED, parent_scope, pattern, unnumbered
from graphaudit._model.graph import Nodes, producer

# Healthy graphs reach these counts minus one: TFLearn builds four Savers, and a DQN two networks.
_MANY_MODELS, _MANY_SAVERS, _MANY_SMALL_COPIES = 3, 5, 20
_SUBSTANTIAL = 10
# TensorFlow's own functions leave these behind unused.
_LEFTOVERS = ops.INITIALIZED_CHECKS | {
    "Const", "Identity", "ReadVariableOp", "Shape", "ShapeN", "Size", "Rank", "Fill", "ZerosLike", "Range",
    "StridedSlice", "Switch", "Exit", "NoOp", "Assert", "Pack", "ConcatV2", "ControlTrigger",
}  # fmt: skip
_SHARED_INPUTS = ops.PLACEHOLDERS | {"Const", "IteratorGetNext"}
_LEADS_TO_VARIABLE = ops.INITIAL_ASSIGNS | {"NoOp", "Identity", "ReadVariableOp"}


class Repeat(NamedTuple):
    kind: CauseKind
    what: str
    name: str
    copies: int


def find_repeats(nodes: Nodes, *, with_computations: bool) -> list[Repeat]:
    inputs = list(nodes.inputs())
    bookkeeping = list(_bookkeeping(nodes, inputs))
    rebuilt = [repeat for repeat in bookkeeping if repeat.kind == "model-rebuilt"]
    # A model that is built again brings its Saver and its initializer with it.
    found = [max(rebuilt, key=lambda repeat: repeat.copies)] if rebuilt else bookkeeping
    found += _imports(nodes)
    read = set(map(producer, set(chain.from_iterable(inputs))))
    found += _assigns(nodes, inputs, read)
    if not with_computations:
        return found
    kinds = {repeat.kind for repeat in found}
    return found + [repeat for repeat in _computations(nodes, inputs, read) if repeat.kind not in kinds]


def _bookkeeping(nodes: Nodes, inputs: list[Sequence[str]]) -> Iterator[Repeat]:
    """Savers and initializers list every variable that existed when they were built."""
    variables = variable_types(nodes)

    def variables_behind(index: int) -> frozenset[str]:
        found, frontier = set(), {index}
        for _ in range(4):
            names = {producer(name) for reader in frontier for name in inputs[reader]}
            found |= names & variables.keys()
            sources = (nodes.positions[name] for name in names - found if name in nodes.positions)
            frontier = {source for source in sources if nodes.ops[source] in _LEADS_TO_VARIABLE}
        return frozenset(found)

    savers: dict[str, frozenset[str]] = defaultdict(frozenset)
    initializers = {}
    for index, op in enumerate(nodes.ops):
        if op in ops.SAVES:
            savers[parent_scope(nodes.names[index])] |= variables_behind(index)
        elif is_initializer(nodes, index):
            initializers[nodes.names[index]] = variables_behind(index)
    yield from _model_copies(savers.values(), variables)
    yield from _edited_copies(nodes, inputs, savers)
    yield from _of_the_same_variables("saver", "Savers", savers)
    yield from _model_copies(initializers.values(), variables)
    yield from _of_the_same_variables("initializer", "initializers", initializers)


def _model_copies(listings: Iterable[frozenset[str]], variables: Mapping[str, VariableType]) -> Iterator[Repeat]:
    """Each listing has more variables than the last, and what it adds has the same shapes."""
    additions_by_shapes, seen = defaultdict(list), frozenset[str]()
    for listed in listings:
        if listed > seen:
            shapes = [variables[name].shape for name in listed - seen]
            if any(shapes):
                additions_by_shapes[tuple(sorted(map(str, shapes)))].append(listed - seen)
            seen = listed
    copies = max(additions_by_shapes.values(), key=len, default=[])
    if len(copies) >= _MANY_MODELS:
        names = sorted(chain.from_iterable(copies))
        example = pattern(name for name in names if unnumbered(name) == unnumbered(names[0]))
        yield Repeat("model-rebuilt", "copies of the model's variables", example, len(copies))


def _edited_copies(nodes: Nodes, inputs: list[Sequence[str]], savers: Mapping[str, frozenset[str]]) -> Iterator[Repeat]:
    """Each Saver has more variables than the last, and before each comes a model that is trained by itself."""
    if len(savers) < _MANY_MODELS:
        return
    ends = {parent_scope(nodes.names[index]): index for index, op in enumerate(nodes.ops) if op in ops.SAVES}
    copies, start, seen = [], 0, frozenset[str]()

    def is_on_earlier_layers(index: int) -> bool:
        sources = (nodes.positions.get(producer(name), index) for name in inputs[index])
        return any(source < start and nodes.ops[source] not in _SHARED_INPUTS for source in sources)

    for name, listed in savers.items():
        part = range(start, ends[name])
        layers = [index for index in part if nodes.ops[index] in ops.LAYERS]
        is_trained = any(ops.is_update(nodes.ops[index]) for index in part)
        if listed > seen and is_trained and not any(map(is_on_earlier_layers, layers)):
            copies.append(name)
        start, seen = ends[name], listed
    if len(copies) >= _MANY_MODELS:
        yield Repeat("model-rebuilt", "models, each with its own optimiser and Saver", pattern(copies), len(copies))


def _of_the_same_variables(kind: CauseKind, what: str, listings: Mapping[str, frozenset[str]]) -> Iterator[Repeat]:
    for variable, copies in Counter(chain.from_iterable(listings.values())).most_common(1):
        if copies >= _MANY_SAVERS:
            name = pattern(name for name, listed in listings.items() if variable in listed)
            yield Repeat(kind, f"{what} of the same variables", name, copies)


def _imports(nodes: Nodes) -> Iterator[Repeat]:
    contents: dict[str, list[Hashable]] = defaultdict(list)
    for index, name in enumerate(nodes.names):
        if scope := IMPORTED.match(name):
            contents[scope[0]].append((name[scope.end() :], nodes.constants.get(index)))
    copies = max(Counter(map(frozenset, contents.values())).values(), default=0)
    if copies >= _MANY_MODELS:
        yield Repeat("import", "imports of the same graph", "import_*", copies)


def _assigns(nodes: Nodes, inputs: list[Sequence[str]], read: set[str]) -> Iterator[Repeat]:
    """Assignments that nothing depends on, which leaves out those of Savers and of unrolled loops."""
    targets = Counter(
        inputs[index][0]
        for index, op in enumerate(nodes.ops)
        if op in ops.INITIAL_ASSIGNS and inputs[index] and nodes.names[index] not in read
    )
    for variable, copies in targets.most_common(1):
        if copies >= _MANY_SMALL_COPIES:
            yield Repeat("assign", "assign ops for one variable", variable, copies)


def _number(nodes: Nodes, inputs: list[Sequence[str]], detail: Callable[[int], Hashable]) -> list[int]:
    """For each node, the first node that computes the same thing from the same sources."""
    first: dict[Hashable, int] = {}
    numbers: list[int] = []
    positions = nodes.positions
    for index, op in enumerate(nodes.ops):
        if not inputs[index] and index not in nodes.constants:
            numbers.append(index)
            continue
        sources: list[Hashable] = []
        for name in inputs[index]:
            node, _, port = name.partition(":")
            source = positions.get(node.lstrip("^"), index)
            if nodes.ops[source] == "NextIteration":
                sources.append(None)
            else:
                sources.append((numbers[source], port) if source < index else name)
        numbers.append(first.setdefault((op, nodes.constants.get(index), detail(index), *sources), index))
    return numbers


def _computations(nodes: Nodes, inputs: list[Sequence[str]], read: set[str]) -> Iterator[Repeat]:
    """Results that nothing reads, computed again from the very same inputs."""
    ends = [
        index for index, name in enumerate(nodes.names)
        if name not in read and nodes.ops[index] not in _LEFTOVERS and "gradients" not in name
    ]  # fmt: skip

    def copies_by(numbers: list[int]) -> list[list[int]]:
        groups = defaultdict(list)
        for index in ends:
            groups[numbers[index]].append(index)
        return sorted((group for group in groups.values() if len(group) >= _MANY_MODELS), key=len, reverse=True)

    def attributes(index: int) -> Hashable:
        node = nodes.node(index)
        return node.device, str(
            [item for item in node.attrs.items() if item[0] not in ("seed2", "frame_name", "_class")]
        )

    # Attributes are slow to decode, so they only confirm what ops and wiring suggest.
    if not copies_by(_number(nodes, inputs, lambda _: None)):
        return
    numbers = _number(nodes, inputs, attributes)
    kinds = set()
    for group in copies_by(numbers)[:_MANY_SMALL_COPIES]:
        own, seen = [group[-1]], {group[-1]}
        for index in own:
            sources = {nodes.positions.get(producer(name), index) for name in inputs[index]} - seen
            seen |= sources
            own += [source for source in sources if numbers[source] != source]
        if len(own) >= _SUBSTANTIAL or len(group) >= _MANY_SMALL_COPIES:
            kind = max(classify(nodes, sorted(own)).items(), key=lambda item: len(item[1]))[0]
            if kind not in kinds:
                kinds.add(kind)
                what = f"copies of the same {len(own):,} ops, ending in" if len(own) > 1 else "copies of the op"
                yield Repeat(kind, what, pattern(nodes.names[index] for index in group), len(group))
