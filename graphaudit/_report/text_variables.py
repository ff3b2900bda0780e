"""How the variables of two saves differ, as text."""

from collections import defaultdict
from collections.abc import Iterator

from graphaudit._model.dtypes import describe_type
from graphaudit._model.reports import VariableChanges, VariableDetail
from graphaudit._model.units import first_few
from graphaudit._report.layout import paragraph, table

_ROWS = 10


def figure(number: float | None) -> str:
    return "" if number is None else f"{number:.4g}"


def largest_change(detail: VariableDetail) -> str:
    return "not finite" if detail.max_change is None and detail.non_finite is not None else figure(detail.max_change)


def relative_change(detail: VariableDetail) -> str:
    if detail.relative_change is None:
        return "from zero" if detail.max_change else ""
    return f"{100 * detail.relative_change:.3g}%"


def types(detail: VariableDetail) -> str:
    sides = ((detail.old_dtype, detail.old_shape), (detail.new_dtype, detail.new_shape))
    return " -> ".join(dict.fromkeys(describe_type(dtype, shape) for dtype, shape in sides if dtype is not None))


def states(changes: VariableChanges) -> dict[str, str]:
    """What happened to each name, apart from its values."""
    listed = {
        "changed": changes.changed,
        "added": changes.added,
        "removed": changes.removed,
        "reshaped": changes.reshaped,
    }
    found = {name: how for how, names in listed.items() for name in names}
    found |= dict.fromkeys(changes.unmoved or (), "did not move")
    return found | {one.new: f"was {one.old}" for one in changes.renamed}


def variable_lines(changes: VariableChanges) -> Iterator[str]:
    state = states(changes)
    if changes.unmoved is not None:
        yield from _movements(changes)
    elif changed := [one.name for one in changes.details if state.get(one.name) == "changed"]:
        yield from paragraph(f"Variables changed: {first_few(changed, limit=3)}. --values says by how much.", 2, 0)
    others = [one for one in changes.details if state.get(one.name) not in (None, "changed", "did not move")]
    # A slot shares its variable's fate.
    names = {one.name for one in others}
    shown = [one for one in others if one.slot_of not in names]
    if shown:
        yield ""
        rows = [[one.name, types(one), state[one.name]] for one in shown[:_ROWS]]
        yield from table(rows, "lll", header=["Variable", "Type", "Change"])
        yield from _more(len(others) - len(rows))
    if not state and changes.unmoved is None:
        yield "No variable is seen to differ."


def _more(count: int) -> Iterator[str]:
    if count > 0:
        yield f"  and {count:,} more; --format json or html lists them all."


def _movements(changes: VariableChanges) -> Iterator[str]:
    moved = [one for one in changes.details if one.non_finite is not None and one.max_change != 0]
    slots = defaultdict(list)
    for one in moved:
        slots[one.slot_of].append(one)
    owners = [
        one for one in changes.details if not one.slot_of and (one.name in slots or one in slots[None][: _ROWS * 2])
    ]
    # A counter of steps would lead every list.
    owners.sort(key=lambda one: "int" in (one.new_dtype or "") and not one.new_shape)
    rows = [
        [one.name, types(one), largest_change(one), relative_change(one), _slots(slots.get(one.name, []))]
        for one in owners[:_ROWS]
    ]
    if rows:
        yield from table(rows, "llrrl", header=["Variable", "Type", "Largest change", "Relative", "Its slots moved by"])
        yield from _more(len(slots[None]) - len(rows))
    else:
        yield (
            "No value has moved."
            if any(one.max_change == 0 for one in changes.details)
            else "No values could be compared."
        )
    if changes.unmoved and rows:
        yield from paragraph(f"Trainable, and did not move: {first_few(changes.unmoved, limit=_ROWS)}", 2, 0)


def _slots(slots: list[VariableDetail]) -> str:
    return ", ".join(map(largest_change, slots))
