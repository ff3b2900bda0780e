"""Says of each added node what kind of code added it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from graphaudit._analysis.causes.added import AddedNodes, Component, Wiring
from graphaudit._analysis.causes.kinds import KINDS, CauseKind
from graphaudit._model.graph import Tensor
from graphaudit._model.units import NOTABLE_CONSTANT


def classify(
    nodes: Wiring, indexes: Sequence[int], in_functions: Mapping[int, Sequence[Tensor]] | None = None
) -> dict[CauseKind, list[int]]:
    """`in_functions` are the constants in the functions that a node brought with it."""
    added = AddedNodes(nodes, indexes, in_functions or {})
    kind_of: dict[int, CauseKind] = {}
    for kind in KINDS.values():
        for index in kind.claims(added):
            kind_of[index] = kind.name
            added.claimed.add(index)
    matched = {component: _first_match(component) for component in added.components()}
    for component, name in _adopt_unused_copies(_adopt_strays(matched)).items():
        kind_of.update(dict.fromkeys(component.indexes, name))
    by_kind = defaultdict(list)
    for index in indexes:
        by_kind[kind_of[index]].append(index)
    return by_kind


def _first_match(component: Component) -> CauseKind:
    return next(kind.name for kind in KINDS.values() if kind.matches(component))


def _adopt_strays(kinds: dict[Component, CauseKind]) -> dict[Component, CauseKind]:
    """Building anything leaves stray placeholders and shape constants around it."""
    has_model = "model-rebuilt" in kinds.values()
    kind_of_scope = {
        component.added.scope(index): kind
        for component, kind in kinds.items()
        if kind != "other" and len(component.indexes) > 1
        for index in component.indexes
    }
    adopted = dict(kinds)
    for component, kind in kinds.items():
        if kind == "other" or (kind == "constants" and component.constant_bytes < NOTABLE_CONSTANT):
            scope = component.added.scope(component.indexes[0])
            adopted[component] = "model-rebuilt" if has_model else kind_of_scope.get(scope, kind)
    return adopted


def _adopt_unused_copies(kinds: dict[Component, CauseKind]) -> dict[Component, CauseKind]:
    """Some functions convert their argument twice, and use one copy."""
    used = {tensor: kind for one, kind in kinds.items() if len(one.indexes) > 1 for tensor in one.values}
    adopted = dict(kinds)
    for component, kind in kinds.items():
        constants = component.added.nodes.constants
        if len(component.indexes) == 1 and component.indexes[0] in constants:
            adopted[component] = used.get(constants[component.indexes[0]], kind)
    return adopted
