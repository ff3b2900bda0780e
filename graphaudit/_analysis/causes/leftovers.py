"""Decides which results of a graph are later copies that a leak has left."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from graphaudit._analysis.causes.repeats import find_repeats
from graphaudit._analysis.graph import ops
from graphaudit._analysis.graph.names import leaf, parent_scope
from graphaudit._analysis.graph.twins import Groups, exact_twins, first_twins, labels, own_nodes
from graphaudit._model import columns
from graphaudit._model.columns import Column
from graphaudit._model.graph import Nodes

# The fewest copies that no healthy graph has: of a model, of anything after the set-up, and of anything at all.
_MODELS, _LATE, _ANYWHERE = 3, 5, 20
_MOST_TOWERS = 1000
_INITIALIZERS = ("init", "init_all_tables")


class Leftovers:
    """A graph's set-up ends with its first Saver. What a training loop adds comes later, so less proof will do there.

    `ends` are the nodes that nothing reads. Each is either `doomed` or among the `roots` to keep.
    """

    def __init__(self, nodes: Nodes) -> None:
        self._nodes, self._ends = nodes, nodes.unread()
        savers = nodes.having_name(lambda name: leaf(name) == "restore_all")
        self._late = savers[0] + 1 if savers else len(nodes)
        self._repeated = {repeat.kind for repeat in find_repeats(nodes, with_computations=False)}
        self._twins = self._alike()
        self._groups = Groups(self._ends, self._twins)
        self._namesakes, self._first_namesakes = nodes.namesakes()
        self._has_models = bool(self._repeated & {"model-rebuilt", "import"}) or self._finds_models()
        self.doomed = bytearray(len(nodes))
        for index in chain(self._of_alike(), self._of_equal(), self._of_growing_lists()):
            self.doomed[index] = 1

    def roots(self) -> Iterator[int]:
        """Also what is first of its kind in the set-up, which a script may fetch by name though only copies read it."""
        nodes, twins = self._nodes, self._twins
        summaries = () if self._has_models else nodes.having_op(ops.is_summary)
        firsts = (index for index in chain(range(self._late), summaries) if twins[index] == index)
        return (index for index in chain(self._ends, firsts) if not self.doomed[index])

    def _alike(self) -> Column:
        """Twins whatever their constants hold. Late placeholders and scalar variables count as alike too."""
        nodes, has_new_weights = self._nodes, bool(self._repeated & {"model-rebuilt", "import"})

        def likeness(kind: int) -> object:
            if kind in nodes.tensor_of_kind:
                return None
            node = nodes.kind(kind)
            return node.device, node.attrs.get("shape") if node.op in ops.VARIABLES else None

        def is_made_anew(kind: int) -> bool:
            if nodes.op_of_kind[kind] in ops.VARIABLES:
                return has_new_weights or not nodes.kind(kind).attrs.get("shape")
            return True

        early, late = (labels(nodes, likeness, rule) for rule in (nodes.tensor_of_kind.__contains__, is_made_anew))
        parts = columns.take(early, nodes.kinds[: self._late]), columns.take(late, nodes.kinds[self._late :])
        return first_twins(nodes, columns.view(bytearray().join(parts)))

    def _is_the_scripts(self, groups: Groups, group: int) -> bool:
        """TensorFlow numbers copies from 1. A 0 means that the script numbers them, as it does towers."""
        first = self._nodes.names[groups.firsts[group]].split("/")
        if groups.sizes[group] > _MOST_TOWERS or not any(part.endswith("_0") for part in first):
            return False
        last = self._nodes.names[groups.lasts[group]].split("/")
        return any(part.endswith("_0") and part != other for part, other in zip(first, last, strict=False))

    def _is_late_copy(self, index: int) -> bool:
        return self._first_namesakes[self._namesakes[index]] < self._late <= index

    def _finds_models(self) -> bool:
        """Late results with layers of their own, three times over; or twice, each with its own optimiser."""
        nodes, groups = self._nodes, self._groups
        for group in groups.largest(_ANYWHERE * _ANYWHERE, _MODELS - 1):
            first = groups.firsts[group]
            members = groups.members(columns.marked([group], group + 1))
            if members[1] < self._late or self._is_the_scripts(groups, group):
                continue
            own = {nodes.ops[index] for index in own_nodes(nodes, members[-1], self._twins)}
            is_trained_again = any(map(ops.is_update, own)) and self._is_late_copy(first)
            if own & ops.LAYERS and (len(members) >= _MODELS or is_trained_again):
                return True
        return False

    def _of_alike(self) -> Iterator[int]:
        groups = self._groups
        late_sizes = groups.sizes_from(self._late)
        anywhere, late = bytearray(len(groups.sizes)), bytearray(len(groups.sizes))
        for group in groups.largest(len(groups.sizes), 2):
            first, size = groups.firsts[group], groups.sizes[group]
            op = self._nodes.ops[first]
            if not self._is_the_scripts(groups, group):
                is_update = op in ops.ASSIGNS or ops.is_summary(op)
                anywhere[group] = is_update and size >= _ANYWHERE
                late[group] = self._has_models or late_sizes[group] >= (_LATE - 1 if is_update else _ANYWHERE - 1)
        firsts = set(groups.firsts)
        yield from (index for index in groups.members(anywhere) if index not in firsts)
        for index in groups.members(late):
            # Copies of a model may be alike among themselves, and yet unlike the first: it has another batch size.
            if index >= self._late and (index not in firsts or (self._has_models and self._is_late_copy(index))):
                yield index

    def _of_equal(self) -> Iterator[int]:
        """Of the results that are left, those that are the very same as an earlier one."""
        left = columns.take(self._ends, columns.where(self._ends, self.doomed.translate(b"\1" + bytes(255))))
        if not Groups(left, self._twins).largest(1, _LATE):
            return
        groups = Groups(left, exact_twins(self._nodes))
        late_sizes, firsts = groups.sizes_from(self._late), set(groups.firsts)
        for is_late in (False, True):
            chosen = columns.mask_of(
                (late >= _LATE if is_late else size >= _ANYWHERE) and self._may_be_a_leak(groups, group, is_late)
                for group, (size, late) in enumerate(zip(groups.sizes, late_sizes, strict=True))
            )
            yield from (
                one for one in groups.members(chosen) if one not in firsts and (one >= self._late or not is_late)
            )

    def _may_be_a_leak(self, groups: Groups, group: int, is_late: bool) -> bool:
        """TensorFlow's own functions leave many equal ops unused."""
        name, op = self._nodes.names[groups.firsts[group]], self._nodes.ops[groups.firsts[group]]
        is_stray = "gradients" in name or (op in ops.STRAYS and not (is_late and leaf(name).startswith("init")))
        return not is_stray and not self._is_the_scripts(groups, group)

    def _of_growing_lists(self) -> Iterator[int]:
        """A Saver, an initializer or a merge lists all that there is, so in a leak no two need be alike."""
        nodes, rebuilds = self._nodes, self._has_models
        if rebuilds or "saver" in self._repeated:
            scopes = tuple(f"{parent_scope(name)}/" for name in nodes.family_names if leaf(name) == "restore_all")
            of_savers = nodes.having_name(lambda name: name.startswith(scopes), self._ends)
            yield from (index for index in of_savers if index >= self._late)
        if rebuilds or "initializer" in self._repeated:
            initializers = nodes.having_name(lambda name: leaf(name) in _INITIALIZERS, self._ends)
            yield from self._after_their_firsts(initializers)
        merges = nodes.having_op("MergeSummary".__eq__, self._ends)
        shared = Counter(source for index in merges for source in nodes.sources(index)[:1])
        if rebuilds or max(shared.values(), default=0) >= _LATE:
            yield from (index for index in merges[1:] if index >= self._late)

    def _after_their_firsts(self, initializers: Column) -> Iterator[int]:
        """One that covers none of the earlier ones' variables is the first of another kind, as for local variables."""
        covered, known = set[int](), set[int]()
        for index in initializers:
            sources = set() if self._twins[index] in known else set(self._nodes.sources(index))
            if self._twins[index] in known or (not covered.isdisjoint(sources) and index >= self._late):
                yield index
            covered |= sources
            known.add(self._twins[index])
