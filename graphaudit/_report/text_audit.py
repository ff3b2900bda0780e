from collections.abc import Iterator

from graphaudit._model.reports import AuditResult, Series
from graphaudit._model.units import format_bytes, plural
from graphaudit._report.layout import heading, table
from graphaudit._report.overview import Folder, folders
from graphaudit._report.screen import Fold, Part, unfolded
from graphaudit._report.text_findings import finding_lines, headline

_FOLDERS_TRIED = 3
_FOLDER_ROWS, _HEALTHY_ROWS, _SERIES_ROWS = 25, 5, 4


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


def lines(result: AuditResult) -> Iterator[Part]:
    found = folders(result)
    if len(found) == 1:
        yield from _folder(found[0])
    else:
        yield _overview(found)
        for position, folder in enumerate(folder for folder in found if folder.problems):
            brief = _first_problem(folder) if position == 0 else ()
            yield Fold(unfolded(_folder(folder)), brief, is_detail=position >= _FOLDERS_TRIED)
    yield conclusion(result)


def _folder(folder: Folder) -> Iterator[Part]:
    def rows(series: list[Series]) -> list[str]:
        return table([[one.name, describe_saves(one), describe_graphs(one)] for one in series], "lll")

    yield heading(folder.path)
    growing_first = sorted(folder.series, key=lambda one: not one.growing)
    yield Fold(rows(folder.series), rows(growing_first[:_SERIES_ROWS]) + _more(len(folder.series) - _SERIES_ROWS))
    yield from finding_lines(folder.findings, name_files=len(folder.series) > 1)
    yield ""


def _first_problem(folder: Folder) -> list[str]:
    return [heading(folder.path), *headline(folder.problems[0])[1:], "  Audit one folder for its causes and fixes.", ""]


def _more(count: int) -> list[str]:
    return [f"  and {count:,} more"] if count > 0 else []


def _overview(found: list[Folder]) -> Fold:
    troubled = sum(bool(folder.problems) for folder in found)
    title = heading(plural(len(found), "model folder"), f"{troubled:,} with problems, worst first" if troubled else "")
    rows = [
        [one.state, one.path, f"{one.saves:,}", format_bytes(one.largest_graph) if one.largest_graph else "", one.codes]
        for one in found
    ]

    def first(count: int) -> list[str]:
        listed = table(rows[:count], "llrrl", header=["State", "Folder", "Saves", "Graph", "Findings"])
        return [title, *listed, *_more(len(rows) - count), ""]

    return Fold(first(len(rows)), first(min(_FOLDER_ROWS, troubled + _HEALTHY_ROWS)), is_detail=bool(troubled))
