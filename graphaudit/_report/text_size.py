from collections.abc import Iterator

from graphaudit._model.dtypes import describe_type
from graphaudit._model.reports import ConstantInfo, SizeResult
from graphaudit._model.result import to_plain
from graphaudit._model.units import NOTABLE_CONSTANT, format_bytes, plural
from graphaudit._report.evidence import constant_name, constant_use
from graphaudit._report.layout import heading, paragraph, table
from graphaudit._report.text_findings import finding_lines

_VARIABLES_SHOWN, _RETAINED_SHOWN = 10, 5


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


def _variables(result: SizeResult) -> Iterator[str]:
    if not result.variables:
        return
    rows = [
        [one.name, describe_type(one.dtype, one.shape), optional_bytes(one.bytes)]
        for one in result.variables[:_VARIABLES_SHOWN]
    ]
    yield ""
    yield from table(rows, "llr", header=["Variable", "Type", "Size"])
    more = " --format json lists them all." if len(result.variables) > len(rows) else ""
    yield (
        f"  {plural(len(result.variables), 'variable')}, "
        f"{optional_bytes(result.variable_bytes)} in the checkpoint, outside the graph.{more}"
    )
