from collections.abc import Iterator

from graphaudit._model.dtypes import describe_type, element_count
from graphaudit._model.reports import ConstantInfo, SizeResult, VariableInfo
from graphaudit._model.result import to_plain
from graphaudit._model.units import NOTABLE_CONSTANT, format_bytes, plural
from graphaudit._report.evidence import constant_name, constant_use
from graphaudit._report.layout import heading, paragraph, table
from graphaudit._report.text_findings import finding_lines
from graphaudit._report.text_variables import figure

_VARIABLES_SHOWN, _RETAINED_SHOWN = 10, 5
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


def lines(result: SizeResult) -> Iterator[str]:
    version = result.tensorflow_version and f"TensorFlow {result.tensorflow_version}"
    yield heading(result.path, ", ".join(filter(None, [result.file_format, version])))
    yield from paragraph(summary(result))
    yield from finding_lines(result.findings, with_evidence=False)
    if total := result.file_bytes:
        yield ""
        sections = [[name, format_bytes(size), share(size / total)] for name, size in result.sections.items()]
        yield from table(sections, "lrr", header=["Section", "Size", "Share"])
        for by, groups in result.groups.items():
            yield ""
            rows = [
                [group.name, format_bytes(group.bytes), share(group.bytes / total), f"{group.nodes:,}"]
                for group in groups
            ]
            yield from table(rows, "lrrr", header=[by.capitalize(), "Size", "Share", "Ops"])
        for kind, groups in (result.retained or {}).items():
            yield ""
            rows = [
                [group.name, format_bytes(group.bytes), share(group.bytes / total), f"{group.nodes:,}"]
                for group in groups[:_RETAINED_SHOWN]
            ]
            yield from table(rows, "lrrr", header=[f"Exists only for the {kind}", "Retained", "Share", "Ops"])
        if result.retained:
            yield "  Retained: what would go if that went. Scopes that follow one another retain the same bytes."
    yield from _constants(result)
    yield from _variables(result)


def constant_row(constant: ConstantInfo) -> list[str]:
    plain = to_plain(constant)
    sizes = [format_bytes(constant.stored_bytes), optional_bytes(constant.logical_bytes), f"{constant.copies:,}"]
    return [constant_name(plain), describe_type(constant.dtype, constant.shape), *sizes, constant_use(plain)]


def _constants(result: SizeResult) -> Iterator[str]:
    notable = [
        one
        for one in result.constants
        if max(one.stored_bytes * one.copies, one.logical_bytes or 0) >= NOTABLE_CONSTANT
    ]
    rows = [constant_row(constant) for constant in notable or result.constants[:3]]
    if rows:
        yield ""
        yield from table(rows, "llrrrl", header=["Constant", "Type", "Stored", "In memory", "Copies", "Role"])


def value_cells(variable: VariableInfo) -> list[str]:
    values = variable.values
    if values is None:
        return [""] * len(VALUE_HEADS)
    zeros = share(values.zeros / (element_count(variable.shape) or 1)) if values.zeros else "0"
    figures = map(figure, (values.min, values.max, values.mean, values.deviation))
    return [*figures, zeros, f"{values.nans + values.infinities:,}"]


def _variables(result: SizeResult) -> Iterator[str]:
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
    yield ""
    yield from table(
        rows, "ll".ljust(len(rows[0]), "r"), header=["Variable", "Type", "Size", *VALUE_HEADS][: len(rows[0])]
    )
    more = " --format json lists them all." if len(result.variables) > len(rows) else ""
    yield (
        f"  {plural(len(result.variables), 'variable')}, "
        f"{optional_bytes(result.variable_bytes)} in the checkpoint, outside the graph.{more}"
    )
