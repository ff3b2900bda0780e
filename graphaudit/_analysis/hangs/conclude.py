"""Turns the verdicts on a script's Estimator calls into its report."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphaudit._analysis.hangs.judge import EMPTY, ENDLESS_CALL, Judge, Verdict
from graphaudit._analysis.hangs.stalls import BLOCKED, SLOW, SPINNING
from graphaudit._analysis.pipelines.checks import input_findings
from graphaudit._analysis.pipelines.labels import draw
from graphaudit._analysis.scripts.crashes import crash_finding
from graphaudit._analysis.scripts.protection import protection_findings, protection_of
from graphaudit._analysis.scripts.starting import fix_without_tensorflow, starting_findings, without_tensorflow
from graphaudit._model.codes import Code, Keys
from graphaudit._model.live import DryRunResult, EstimatorCall
from graphaudit._model.observations import Failure, Locate, Method, Script, Stall
from graphaudit._model.result import Finding, worst_first
from graphaudit._model.units import plural

NOT_CALLED = Code(
    name="not-called",
    topic="scripts",
    severity="warning",
    manual="The script of a dry run never evaluated or predicted.",
    evidence=[Keys("location")],
    fix="Pass the arguments that make it evaluate, "
    "or name the estimator and its input with --estimator and --input-fn.",
)
STOPPED_EARLY = Code(
    name="stopped-early",
    topic="scripts",
    severity="info",
    manual="A dry run stopped a script that only repeated its calls, or made no more.",
    evidence=[Keys("")],
    fix="To judge one, name it with --estimator and --input-fn.",
)
RAN_LOCALLY = Code(
    name="ran-locally",
    topic="scripts",
    severity="info",
    manual="A dry run left out the cluster that an Estimator would have joined.",
    evidence=[Keys("")],
    fix="A hang that comes from the cluster itself, such as a task that does not answer, cannot show here.",
)
_CODE_OF_VERDICT = {code.name: code for code in (ENDLESS_CALL, EMPTY, SLOW, SPINNING, BLOCKED, NOT_CALLED)}


class JudgedCall(NamedTuple):
    judge: Judge
    verdict: Verdict


@dataclass
class DryRunRecord:
    judged: list[JudgedCall] = field(default_factory=list)
    unfinished: Judge | None = None  # the call in which the script crashed
    stall: Stall | None = None  # if time ran out outside any call
    was_cut_short: bool = False
    session_runs: int = 0
    ignored_cluster: str | None = None  # what named it

    def calls_of(self, method: Method) -> list[JudgedCall]:
        return [one for one in self.judged if one.judge.call.method == method]


def conclude(name: str, script: Script, record: DryRunRecord, load_timeout: float, locate: Locate) -> DryRunResult:
    findings = [*protection_findings(script.files), *starting_findings(script.skipped)]
    if record.ignored_cluster:
        message = (
            f"the Estimator ran locally, without {record.ignored_cluster}, so as not to train a cluster's variables."
        )
        findings.append(RAN_LOCALLY.finding(message))
    if script.failure:
        crash = _crash(script.failure, script, record)
        findings.append(crash)
        judge = record.unfinished
        verdict = Verdict("crashed", crash.message, crash.fix, next(iter(script.failure.stack), None))
    else:
        judge, verdict = _decisive_call(record) or (None, _without_a_call(script, record, load_timeout))
        findings += _verdict_findings(verdict, record)
    sources = [source for one in record.judged for source in one.judge.sources]
    call = judge.call if judge else None
    return DryRunResult(
        findings=worst_first(findings + input_findings(sources, script.version, locate)),
        script=name,
        tensorflow_version=script.version,
        verdict=verdict.name,
        summary=verdict.summary,
        steps=call.steps if call else 0,
        seconds=max(0, call.now - call.started) if call else None,
        location=verdict.location,
        metrics={key: _finite(value) for key, value in call.metrics.items()} if call else {},
        checkpoint=call.checkpoint if call else None,
        pipeline=draw(judge.sources, verdict.culprit, locate) if judge else (),
        calls=tuple(map(_listed, record.judged)),
        protection=protection_of(script.files),
    )


def _crash(failure: Failure, script: Script, record: DryRunRecord) -> Finding:
    if not record.calls_of("train"):
        return crash_finding(failure, script)
    doubt = (
        "If it comes only from training having been cut to one step, "
        "name the estimator and its input with --estimator and --input-fn."
    )
    return crash_finding(failure, script, doubt)


def _decisive_call(record: DryRunRecord) -> JudgedCall | None:
    faults = [one for one in record.judged if one.verdict.name != "finished"]
    telling = faults or record.calls_of("evaluate") or record.calls_of("predict")
    return telling[-1] if telling else None


def _without_a_call(script: Script, record: DryRunRecord, load_timeout: float) -> Verdict:
    if stall := record.stall:
        cpu = "busy" if stall.is_busy else "idle"
        summary = f"the script had not reached evaluate() after {load_timeout:g} s, and the CPU is {cpu}."
        fix = "Raise --load-timeout if this line only takes long."
        return Verdict("slow" if stall.is_busy else "blocked", summary, fix, stall.main_line)
    if script.version is None:
        return Verdict("not-called", f"{without_tensorflow(script)}.", fix_without_tensorflow(script))
    summary = f"the script ended without calling evaluate() or predict(). {_what_it_did(record)}"
    return Verdict("not-called", summary, NOT_CALLED.fix)


def _what_it_did(record: DryRunRecord) -> str:
    if trainings := record.calls_of("train"):
        return f"It called train() {plural(len(trainings), 'time')}."
    if record.session_runs:
        return f"It called Session.run() {plural(record.session_runs, 'time')}."
    return "It used no Estimator."


def _verdict_findings(verdict: Verdict, record: DryRunRecord) -> Iterator[Finding]:
    if verdict.name != "finished":
        yield _CODE_OF_VERDICT[verdict.name].finding(verdict.summary, fix=verdict.fix, location=verdict.location)
    elif record.was_cut_short:
        yield STOPPED_EARLY.finding(
            "the script was stopped once it only repeated its calls, or made no more. Any later call was not judged."
        )


def _listed(judged: JudgedCall) -> EstimatorCall:
    call = judged.judge.call
    return EstimatorCall(call.method, call.location, judged.verdict.name, call.steps, call.now - call.started)


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
