from collections.abc import Iterator

from graphaudit._model.reports import AuditResult, Series
from graphaudit._model.units import format_bytes, plural
from graphaudit._report.layout import heading, table
from graphaudit._report.overview import Folder, folders
from graphaudit._report.text_findings import finding_lines

_FOLDERS_IN_FULL = 10
_HEALTHY_ROWS = 30


def describe_saves(series: Series) -> str:
    steps = [save.step for save in series.saves if save.step is not None]
    text = plural(len(series.saves), "save")
    return f"{text}, steps {steps[0]} to {steps[-1]}" if len(steps) > 1 else text


def describe_graphs(series: Series) -> str:
    graphs = [save for save in series.saves if save.nodes is not None]
    if not graphs:
        return f"no graph; {format_bytes(series.saves[-1].variable_bytes or 0)} of variables"
    first, last = graphs[0], graphs[-1]
    size, nodes = format_bytes(last.file_bytes or 0), plural(last.nodes or 0, "op")
    if series.growing:
        return f"graph grows from {format_bytes(first.file_bytes or 0)} to {size}, {first.nodes:,} to {nodes}"
    return f"graph {'stays at' if len(graphs) > 1 else 'of'} {size}, {nodes}"


def conclusion(result: AuditResult) -> str:
    if any(finding.severity != "info" for finding in result.findings):
        return ""
    if any(finding.code == "graph-growth" for finding in result.findings):
        return "The graph grew once. Audit it again after some more saves, to see whether it goes on."
    graphs = [sum(save.nodes is not None for save in one.saves) for one in result.series]
    hint = (
        " But growth shows best across saves: if there are more, audit their folder."
        if max(graphs, default=0) == 1
        else ""
    )
    return f"No problems found.{hint}" if any(graphs) else "There is no graph here to check."


def lines(result: AuditResult) -> Iterator[str]:
    found = folders(result)
    detailed = found
    if len(found) > 1:
        yield from _overview(found)
        detailed = [folder for folder in found if folder.problems]
    for folder in detailed[:_FOLDERS_IN_FULL]:
        yield heading(folder.path)
        yield from table([[one.name, describe_saves(one), describe_graphs(one)] for one in folder.series], "lll")
        yield from finding_lines(folder.findings, name_files=len(folder.series) > 1)
        yield ""
    if len(detailed) > _FOLDERS_IN_FULL:
        yield f"For the other {len(detailed) - _FOLDERS_IN_FULL:,}, audit each by itself, or use --format html or json."
    yield conclusion(result)


def _overview(found: list[Folder]) -> Iterator[str]:
    troubled = sum(bool(folder.problems) for folder in found)
    yield heading(plural(len(found), "model folder"), f"{troubled:,} with problems, worst first" if troubled else "")
    shown = found[: troubled + _HEALTHY_ROWS]
    rows = [
        [one.state, one.path, f"{one.saves:,}", format_bytes(one.largest_graph) if one.largest_graph else "", one.codes]
        for one in shown
    ]
    yield from table(rows, "llrrl", header=["State", "Folder", "Saves", "Graph", "Findings"])
    if len(found) > len(shown):
        yield f"  and {len(found) - len(shown):,} more that are ok"
    yield ""
