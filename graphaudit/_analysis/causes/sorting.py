"""Sorts any number of added nodes by the kind of code that added them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from graphaudit._analysis.causes.classify import classify
from graphaudit._analysis.causes.kinds import CauseKind
from graphaudit._model import columns
from graphaudit._model.columns import Column, column
from graphaudit._model.graph import Nodes, Tensor

_ONE_BY_ONE = 4000
_LEADING, _AROUND = 1000, 100


def sort_by_kind(
    nodes: Nodes, added: Column, in_functions: Mapping[int, Sequence[Tensor]] | None = None
) -> dict[CauseKind, Column]:
    """A large leak repeats itself. The surroundings of the first node of each name and op decide for all its copies."""
    if len(added) <= _ONE_BY_ONE:
        return {kind: column(indexes) for kind, indexes in classify(nodes, added.tolist(), in_functions).items()}
    ids, firsts = columns.classes(columns.take(nodes.namesakes()[0], added))
    around = {position for first in firsts for position in range(max(0, first - _AROUND), first + _AROUND)}
    id_of = {
        added[position]: ids[position] for position in sorted({*range(_LEADING), *around}) if position < len(added)
    }
    votes: dict[int, Counter[CauseKind]] = defaultdict(Counter)
    for kind, indexes in classify(nodes, list(id_of), in_functions).items():
        for index in indexes:
            votes[id_of[index]][kind] += 1
    chosen = [votes[one].most_common(1)[0][0] for one in range(len(firsts))]
    masks = {kind: columns.mask_of(one == kind for one in chosen) for kind in dict.fromkeys(chosen)}
    return {kind: columns.take(added, columns.where(ids, mask)) for kind, mask in masks.items()}
