"""What can be said from one graph alone."""

from collections import Counter
from collections.abc import Iterator, Set

from graphaudit._analysis.causes import fixes
from graphaudit._analysis.causes.repeats import find_repeats
from graphaudit._analysis.graph import constants, ops
from graphaudit._analysis.graph.constants import Place
from graphaudit._model.graph import Graph, Tensor
from graphaudit._model.reports import ConstantInfo
from graphaudit._model.result import Finding, Severity
from graphaudit._model.units import GRAPH_LIMIT, LARGE_CONSTANT, MIB, NOTABLE_CONSTANT, format_bytes, plural

_LISTED = 5


def is_frozen(graph: Graph) -> bool:
    return ops.VARIABLES.isdisjoint(graph.nodes.ops)


def size_findings(graph: Graph, explained: Set[Tensor] = frozenset()) -> list[Finding]:
    """`explained` are the values that a finding of growth already accounts for."""
    found = constants.places_by_value(graph, NOTABLE_CONSTANT)
    places = {tensor: group for tensor, group in found.items() if tensor not in explained}
    return [*_near_limit(graph), *_large(graph, places), *_duplicates(graph, places)]


def _severity(graph: Graph, size: int) -> Severity:
    return "warning" if size >= MIB or 2 * size >= graph.binary_bytes else "info"


def _total(listed: list[ConstantInfo]) -> int:
    return sum(constant.stored_bytes * constant.copies for constant in listed)


def _describe(graph: Graph, groups: list[list[Place]]) -> list[ConstantInfo]:
    listed = [
        constant for constant in constants.describe(graph, groups, as_pattern=True) if constant.role != constants.SAVER
    ]
    return sorted(listed, key=lambda constant: -constant.stored_bytes * constant.copies)


def _near_limit(graph: Graph) -> Iterator[Finding]:
    share = graph.binary_bytes / GRAPH_LIMIT
    if share >= 0.5:
        consequence = "TensorFlow cannot load it" if share >= 1 else "At the limit, saving and loading fail"
        yield Finding(
            "near-size-limit",
            "error" if share >= 0.9 else "warning",
            f"the graph takes {format_bytes(graph.binary_bytes)}, {share:.0%} of the 2 GiB limit. {consequence}.",
            "Keep large arrays out of the graph: hold them in variables, or read them from files.",
            {"path": graph.path, "bytes": graph.binary_bytes, "limit_share": share},
        )


def _large(graph: Graph, places: dict[Tensor, list[Place]]) -> Iterator[Finding]:
    listed = _describe(graph, [group for tensor, group in places.items() if tensor.stored_bytes >= LARGE_CONSTANT])
    if is_frozen(graph):
        listed = [constant for constant in listed if constant.role == constants.DATASET]
    if listed:
        total = _total(listed)
        yield Finding(
            "large-constant",
            _severity(graph, total),
            f"{plural(len(listed), 'large constant takes', 'large constants take')} {format_bytes(total)}, "
            f"{min(1, total / graph.binary_bytes):.0%} of the graph, in every copy that is saved.",
            fixes.for_roles(constant.role for constant in listed[:_LISTED]) + fixes.repair(graph.path),
            {"path": graph.path, "count": len(listed), "bytes": total, "constants": listed[:_LISTED]},
        )


def _is_repeated(group: list[Place]) -> bool:
    """A one-shot iterator copies its data into a function by itself; the user made only one."""
    in_top_level = Counter(place.function is None for place in group)
    return max(in_top_level.values()) > 1


def _duplicates(graph: Graph, places: dict[Tensor, list[Place]]) -> Iterator[Finding]:
    wasteful = [
        group for tensor, group in places.items()
        if tensor.stored_bytes * (len(group) - 1) >= LARGE_CONSTANT and _is_repeated(group)
    ]  # fmt: skip
    if listed := _describe(graph, wasteful):
        wasted = _total(listed) - sum(constant.stored_bytes for constant in listed)
        # Weights that were tied, or never trained, freeze to equal constants.
        is_minor = is_frozen(graph) and 2 * wasted < graph.binary_bytes
        yield Finding(
            "duplicate-constant",
            "info" if is_minor else _severity(graph, 2 * wasted),
            f"{plural(len(listed), 'constant is', 'constants are')} stored more than once. "
            f"The copies waste {format_bytes(wasted)}.",
            "Each op that is handed a NumPy array makes its own copy. Convert it once, and pass the tensor on:\n"
            "  table = tf.convert_to_tensor(array)    # once",
            {"path": graph.path, "count": len(listed), "bytes": wasted, "constants": listed[:_LISTED]},
        )


def repeat_findings(graph: Graph, explained: Set[str] = frozenset()) -> list[Finding]:
    """`explained` are the kinds of cause that a finding of growth already names."""
    return [
        Finding(
            "repeated-subgraph",
            "warning",
            f"the graph holds {repeat.copies:,} {repeat.what}: {repeat.name}. "
            "It looks built in a loop, or by code that was run again.",
            fixes.for_causes([repeat.kind]),
            {"path": graph.path, "kind": repeat.kind, "name": repeat.name, "copies": repeat.copies},
        )
        for repeat in find_repeats(graph.nodes, with_computations=not explained)
        if repeat.kind not in explained and not (explained and repeat.kind == "model-rebuilt")
    ]
