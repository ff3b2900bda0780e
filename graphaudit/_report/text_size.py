from collections.abc import Iterator, Sequence

from graphaudit._model.dtypes import describe_type, element_count
from graphaudit._model.reports import ConstantInfo, Group, SizeResult, VariableInfo
from graphaudit._model.result import to_plain
from graphaudit._model.units import NOTABLE_CONSTANT, format_bytes, plural
from graphaudit._report.evidence import constant_name, constant_use
from graphaudit._report.layout import heading, paragraph, table
from graphaudit._report.screen import Fold, Part
from graphaudit._report.text_findings import finding_lines
from graphaudit._report.text_variables import figure

_VARIABLES_SHOWN, _BRIEF_ROWS = 20, 5
VALUE_HEADS = ("Min", "Max", "Mean", "Deviation", "Zeros", "Non-finite")


def share(part: float) -> str:
    return "<0.1%" if 0 < part < 0.001 else f"{part:.1%}"


def optional_bytes(size: int | None) -> str:
    return "?" if size is None else format_bytes(size)


def summary(result: SizeResult) -> str:
    if result.file_bytes is None:
        return "No graph, only weights."
    inside = f", and {result.function_nodes:,} in functions" if result.function_nodes else ""
    return (
        f"{format_bytes(result.file_bytes)}; the graph uses {share(result.limit_share or 0)} of the 2 GiB limit. "
        f"{plural(result.nodes or 0, 'op')}{inside}. Constant values take {optional_bytes(result.constant_bytes)}."
    )


def lines(result: SizeResult) -> Iterator[Part]:
    version = result.tensorflow_version and f"TensorFlow {result.tensorflow_version}"
    yield heading(result.path, ", ".join(filter(None, [result.file_format, version])))
    yield from paragraph(summary(result))
    if total := result.file_bytes:
        parts = [f"{name} {share(size / total)}" for name, size in result.sections.items() if size >= total / 100]
        yield Fold((), paragraph(f"Of the file: {', '.join(parts)}."), is_detail=True)
    yield from finding_lines(result.findings, with_evidence=False)
    if total:
        sections = [[name, format_bytes(size), share(size / total)] for name, size in result.sections.items()]
        yield _top(sections, "lrr", ["Section", "Size", "Share"], 0)
    yield from _constants(result)
    if total:
        yield from _groups(result, total)
    yield from _variables(result)


def _top(rows: list[list[str]], align: str, header: Sequence[str], count: int) -> Fold:
    brief = ["", *table(rows[:count], align, header=header)] if count else []
    return Fold(["", *table(rows, align, header=header)], brief, is_detail=True)


def _groups(result: SizeResult, total: int) -> Iterator[Part]:
    def rows(groups: Sequence[Group]) -> list[list[str]]:
        return [[one.name, format_bytes(one.bytes), share(one.bytes / total), f"{one.nodes:,}"] for one in groups]

    # Findings take the room of the tables.
    shown = 0 if len(result.findings) > 1 else _BRIEF_ROWS
    for by, groups in result.groups.items():
        large = sum(group.bytes >= total / 100 for group in groups[:shown])
        yield _top(rows(groups), "lrrr", [by.capitalize(), "Size", "Share", "Ops"], large)
        shown = 0 if result.findings else shown
    for kind, groups in (result.retained or {}).items():
        yield _top(rows(groups[:_BRIEF_ROWS]), "lrrr", [f"Exists only for the {kind}", "Retained", "Share", "Ops"], 0)
    if result.retained:
        note = "  Retained: what would go if that went. Scopes that follow one another retain the same bytes."
        yield Fold([note], is_detail=True)


def constant_row(constant: ConstantInfo) -> list[str]:
    plain = to_plain(constant)
    sizes = [format_bytes(constant.stored_bytes), optional_bytes(constant.logical_bytes), f"{constant.copies:,}"]
    return [constant_name(plain), describe_type(constant.dtype, constant.shape), *sizes, constant_use(plain)]


def _constants(result: SizeResult) -> Iterator[Part]:
    notable = [one for one in result.constants if max(one.stored_bytes, one.logical_bytes or 0) >= NOTABLE_CONSTANT]
    if notable:
        least = max(NOTABLE_CONSTANT, (result.file_bytes or 0) / 100)
        large = sum(one.stored_bytes * one.copies >= least for one in notable[:_BRIEF_ROWS])
        header = ["Constant", "Type", "Stored", "In memory", "Copies", "Role"]
        yield _top(list(map(constant_row, notable)), "llrrrl", header, large)


def value_cells(variable: VariableInfo) -> list[str]:
    values = variable.values
    if values is None:
        return [""] * len(VALUE_HEADS)
    zeros = share(values.zeros / (element_count(variable.shape) or 1)) if values.zeros else "0"
    figures = map(figure, (values.min, values.max, values.mean, values.deviation))
    return [*figures, zeros, f"{values.nans + values.infinities:,}"]


def _variables(result: SizeResult) -> Iterator[Part]:
    if not result.variables:
        return
    has_values = any(one.values for one in result.variables)
    rows = [
        [
            one.name,
            describe_type(one.dtype, one.shape),
            optional_bytes(one.bytes),
            *(value_cells(one) if has_values else ()),
        ]
        for one in result.variables[:_VARIABLES_SHOWN]
    ]
    header = ["Variable", "Type", "Size", *VALUE_HEADS][: len(rows[0])]
    is_asked_for = has_values or result.file_bytes is None
    yield _top(rows, "ll".ljust(len(header), "r"), header, _BRIEF_ROWS if is_asked_for else 0)
    more = " --format json lists them all." if len(result.variables) > len(rows) else ""
    total = f"{plural(len(result.variables), 'variable')}, {optional_bytes(result.variable_bytes)} in the checkpoint"
    yield Fold([f"  {total}, outside the graph.{more}"], ["", f"{total}, outside the graph."], is_detail=True)
