"""One row for each model folder of an audit, worst first."""

from collections import defaultdict
from typing import NamedTuple

from graphaudit._model.reports import AuditResult, Series
from graphaudit._model.result import Finding, rank


class Folder(NamedTuple):
    path: str
    series: list[Series]
    findings: list[Finding]

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity != "info"]

    @property
    def state(self) -> str:
        return self.problems[0].severity if self.problems else "ok"

    @property
    def saves(self) -> int:
        return sum(len(series.saves) for series in self.series)

    @property
    def largest_graph(self) -> int:
        return max((save.file_bytes or 0 for series in self.series for save in series.saves), default=0)

    @property
    def codes(self) -> str:
        causes = ", ".join(dict.fromkeys(cause.kind for series in self.series for cause in series.causes))
        codes = dict.fromkeys(finding.code for finding in self.problems)
        return ", ".join(f"{code} ({causes})" if code == "graph-growth" else code for code in codes)


def folders(result: AuditResult) -> list[Folder]:
    series, findings = defaultdict(list), defaultdict(list)
    for one in result.series:
        series[one.folder].append(one)
    for finding in result.findings:
        findings[finding.evidence["folder"]].append(finding)

    def urgency(folder: Folder) -> tuple[int, float, int]:
        left = min((one.saves_left for one in folder.series if one.saves_left is not None), default=float("inf"))
        return (-rank(folder.problems[0].severity), left, -folder.largest_graph) if folder.problems else (0, 0, 0)

    return sorted((Folder(path, series[path], findings[path]) for path in series | findings), key=urgency)
