from collections import defaultdict
from collections.abc import Iterator

from graphaudit._model.reports import AuditResult, Series
from graphaudit._model.units import format_bytes, plural
from graphaudit._report.layout import heading, table
from graphaudit._report.text_findings import finding_lines


def describe_saves(series: Series) -> str:
    steps = [save.step for save in series.saves if save.step is not None]
    text = plural(len(series.saves), "save")
    if len(steps) > 1:
        return f"{text}, steps {steps[0]} to {steps[-1]}"
    return text


def describe_graphs(series: Series) -> str:
    graphs = [save for save in series.saves if save.nodes is not None]
    if not graphs:
        return f"no graph; {format_bytes(series.saves[-1].variable_bytes or 0)} of variables"
    first, last = graphs[0], graphs[-1]
    size, nodes = format_bytes(last.file_bytes or 0), plural(last.nodes or 0, "op")
    if series.growing:
        return f"graph grows from {format_bytes(first.file_bytes or 0)} to {size}, {first.nodes:,} to {nodes}"
    return f"graph {'stays at' if len(graphs) > 1 else 'of'} {size}, {nodes}"


def lines(result: AuditResult) -> Iterator[str]:
    series, findings = defaultdict(list), defaultdict(list)
    for one in result.series:
        series[one.folder].append(one)
    for finding in result.findings:
        findings[finding.evidence["folder"]].append(finding)
    for folder in series | findings:
        yield heading(folder)
        yield from table([[one.name, describe_saves(one), describe_graphs(one)] for one in series[folder]], "lll")
        yield from finding_lines(findings[folder], name_files=len(series[folder]) > 1)
        yield ""
    if all(finding.severity == "info" for finding in result.findings):
        graphs = [sum(save.nodes is not None for save in one.saves) for one in result.series]
        hint = " Growth shows best with two saves of one run." if max(graphs) == 1 else ""
        yield f"No problems found.{hint}" if any(graphs) else "There is no graph here to check."
