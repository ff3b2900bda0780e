"""A finding as text: the answer, then the evidence, then the fix."""

from collections.abc import Iterable, Iterator

import click

from graphaudit._model.result import Finding
from graphaudit._report.evidence import exhibits
from graphaudit._report.layout import paragraph, printable, table

_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}
_INDENT = 9


def coloured(severity: str) -> str:
    return click.style(severity, fg=_COLOURS[severity], bold=True)


def _labelled(label: str, lines: list[str]) -> list[str]:
    if not lines or not label:
        return lines
    return ["  " + click.style(label.ljust(_INDENT - 2), bold=True) + lines[0][_INDENT:], *lines[1:]]


def fix_lines(fix: str, label: str = "Fix") -> list[str]:
    lines = []
    for line in fix.splitlines():
        lines += (
            [" " * _INDENT + click.style(printable(line), fg="cyan")]
            if line.startswith("  ")
            else paragraph(line, _INDENT)
        )
    return _labelled(label, lines)


def finding_lines(
    findings: Iterable[Finding], *, with_evidence: bool = True, name_files: bool = False
) -> Iterator[str]:
    for finding in findings:
        first, *rest = paragraph(f"{finding.severity}  {finding.code}: {finding.message}", 2, 0)
        yield ""
        yield coloured(finding.severity) + first[len(finding.severity) :]
        yield from rest
        if name_files and "series" in finding.evidence:
            yield from _labelled("In", paragraph(finding.evidence["path"], _INDENT))
        for exhibit in exhibits(finding) if with_evidence else ():
            lines = paragraph(exhibit.text, _INDENT) + [" " * _INDENT + printable(line) for line in exhibit.code]
            rows = table(exhibit.rows, exhibit.align, _INDENT + 2 if lines else _INDENT)
            yield from _labelled(exhibit.label, lines + rows)
        yield from fix_lines(finding.fix)
