from collections.abc import Iterator

import click

from graphaudit._model.live import DryRunResult
from graphaudit._model.result import to_plain
from graphaudit._report.evidence import place
from graphaudit._report.layout import heading, paragraph, table
from graphaudit._report.screen import Fold, Part
from graphaudit._report.text_findings import finding_lines


def _table(rows: list[list[str]], fewest: list[list[str]], align: str, header: list[str]) -> Fold:
    return Fold(["", *table(rows, align, header=header)], ["", *table(fewest, align, header=header)] if fewest else ())


def lines(result: DryRunResult) -> Iterator[Part]:
    yield heading(result.script, f"TensorFlow {result.tensorflow_version}" if result.tensorflow_version else "")
    endless_job = [finding for finding in result.findings if finding.code == "never-exits"]
    if result.verdict == "finished":
        yield from finding_lines(endless_job)
        yield ""
        yield (click.style("finished", fg="green", bold=True) + "  " + result.summary)
    yield from finding_lines(finding for finding in result.findings if finding.code == result.verdict)
    if result.metrics and result.verdict == "finished":
        values = ", ".join(
            f"{name} {value:.6g}" if isinstance(value, float) else f"{name} {value}"
            for name, value in result.metrics.items()
        )
        yield from paragraph(f"Metrics of {result.checkpoint or 'a new model'}: {values}", 2)
    if result.pipeline and result.verdict not in ("finished", "crashed"):
        rows = [
            [
                "  " * (stage.depth - 1) + f"`- {stage.label}" if stage.depth else stage.label,
                place(to_plain(stage.location)),
                "<== here" if stage.is_culprit else "",
            ]
            for stage in result.pipeline
        ]
        culprits = [row for row, stage in zip(rows, result.pipeline, strict=True) if stage.is_culprit]
        yield _table(rows, culprits, "lll", ["Input, last stage first", "", ""])
    if len(result.calls) > 1:
        rows = [
            [call.method, place(to_plain(call.location)), call.verdict, f"{call.steps:,}", f"{call.seconds:.1f} s"]
            for call in result.calls
        ]
        yield _table(rows, rows[-2:], "lllrr", ["Call", "Line", "Verdict", "Steps", "Time"])
    told = {result.verdict, "never-exits"} if result.verdict == "finished" else {result.verdict}
    others = [finding for finding in result.findings if finding.code not in told]
    yield from finding_lines(others, leads=len(others) == len(result.findings))
    if result.protection:
        yield ""
        yield from paragraph(result.protection.summary)
