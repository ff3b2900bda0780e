"""Adds to an audit the lines of source that could have made what it found."""

from dataclasses import replace
from functools import cache
from typing import Any

from graphaudit._analysis.causes.growth import GRAPH_GROWTH
from graphaudit._analysis.graph.large_constants import LARGE_CONSTANTS
from graphaudit._api.sources import Sources
from graphaudit._model.codes import with_evidence
from graphaudit._model.reports import AuditResult, Cause, ConstantInfo, Series, Suspect
from graphaudit._model.result import Finding, to_plain, worst_first
from graphaudit._source.suspects import Suspects


def with_lines(result: AuditResult, sources: Sources) -> AuditResult:
    suspects = cache(lambda: Suspects(sources.picture))

    def located(cause: Cause) -> Cause:
        return replace(cause, locations=suspects().of_cause(cause)) if cause.nodes or cause.constants else cause

    series = tuple(replace(one, causes=tuple(map(located, one.causes))) for one in result.series)
    by_last_graph = {save.path: one for one in series for save in one.saves}
    findings = []
    for finding in result.findings:
        if finding.code == GRAPH_GROWTH.name:
            findings.append(_growth(finding, by_last_graph[finding.evidence["path"]]))
        elif finding.code == LARGE_CONSTANTS.name and "constants" in finding.evidence:
            lines = suspects().of_constants([ConstantInfo(**one) for one in finding.evidence["constants"]])
            findings.append(with_evidence(finding, locations=lines, location=_leading(lines)))
        else:
            findings.append(finding)
    # A file that was not read may hold the line, but is no fault of the saves.
    unchecked = [
        with_evidence(replace(one, severity="info"), folder=series[0].folder)
        for one in sources.unchecked
        if one.severity != "info" and findings and series
    ]
    return AuditResult(worst_first(findings + unchecked), series)


def _growth(finding: Finding, series: Series) -> Finding:
    lines = next((cause.locations for cause in series.causes if cause.locations), ())
    return with_evidence(finding, causes=series.causes, location=_leading(lines))


def _leading(lines: tuple[Suspect, ...]) -> dict[str, Any] | None:
    plain = to_plain(lines[0]) if lines else None
    return plain and {key: plain[key] for key in ("file", "line", "function", "source", "cell")}
