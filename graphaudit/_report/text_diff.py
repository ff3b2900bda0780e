from collections.abc import Iterator

from graphaudit._model.reports import Changes, DiffResult
from graphaudit._model.result import to_plain
from graphaudit._model.units import first_few, format_bytes
from graphaudit._report.layout import heading, paragraph, table
from graphaudit._report.screen import Fold, Part
from graphaudit._report.text_findings import finding_lines
from graphaudit._report.text_variables import variable_lines

RELATIONS = {
    None: "A graph is missing, so only the variables are compared.",
    "identical": "The graphs are the same.",
    "extends": "The new graph only extends the old one.",
    "shrinks": "The new graph is a part of the old one. Are they in the right order, or did the run restart?",
    "modified": "The graphs have the same ops, with some other values or inputs.",
    "different": "The new graph is another model, or another version of it, and not a leak.",
}
_ROWS, _FEWEST_LINES = 10, 6


def signed_bytes(size: int) -> str:
    return ("+" if size > 0 else "") + format_bytes(size)


def summary(result: DiffResult) -> str:
    return (
        f"Ops: {result.nodes_added:,} added, {result.nodes_removed:,} removed, {result.nodes_changed:,} changed. "
        f"File: {signed_bytes(result.file_bytes_delta or 0)}. "
        f"Constants: {signed_bytes(result.constant_bytes_delta or 0)}."
    )


def lines(result: DiffResult) -> Iterator[Part]:
    yield heading(f"{result.old} -> {result.new}")
    yield from paragraph(RELATIONS[result.relation])
    if result.relation not in (None, "identical"):
        yield from paragraph(summary(result))
    yield from finding_lines(result.findings)
    # The causes of growth have said where the ops are.
    is_explained = any(finding.code == "graph-growth" for finding in result.findings)
    scopes = [[scope.name, f"{scope.nodes:+,}", signed_bytes(scope.bytes)] for scope in result.scopes[:_ROWS]]
    if scopes:
        full, brief = (["", *table(scopes[:count], "lrr", header=["Scope", "Ops", "Size"])] for count in (_ROWS, 5))
        yield Fold(full, () if is_explained else brief, is_detail=True)
    if ops := [[op, f"{count:+,}"] for op, count in list(result.ops.items())[:_ROWS]]:
        yield Fold(["", *table(ops, "lr", header=["Op", "Count"])], is_detail=True)
    yield ""
    counts = {"removed": result.nodes_removed, "changed": result.nodes_changed}
    yield from _changes("Ops", Changes(removed=result.examples.removed, changed=result.examples.changed), counts)
    yield from _changes("Functions", result.functions, {})
    if result.variables is None:
        yield "Variables are not compared: one side has none."
    else:
        variables = list(variable_lines(result.variables))
        yield Fold(variables, variables[:_FEWEST_LINES])


def _changes(subject: str, changes: Changes, counts: dict[str, int | None]) -> Iterator[str]:
    for how, names in to_plain(changes).items():
        if names:
            yield from paragraph(f"{subject} {how}: {first_few(names, counts.get(how), limit=3)}", 2, 0)
