"""Turns the verdicts on a script's Estimator calls into its report."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from graphaudit._analysis.causes import fixes
from graphaudit._analysis.hangs.judge import Judge, Verdict
from graphaudit._analysis.pipelines.checks import input_findings
from graphaudit._analysis.pipelines.labels import Locate, draw
from graphaudit._analysis.scripts import outcome
from graphaudit._model.live import DryRunResult, EstimatorCall
from graphaudit._model.observations import Failure, Protected, Stall
from graphaudit._model.result import Finding, Severity, worst_first
from graphaudit._model.units import plural

_SEVERITIES: dict[str, Severity] = {"slow": "warning", "not-called": "warning"}


@dataclass
class Course:
    """How a dry run went."""

    judged: list[tuple[Judge, Verdict]] = field(default_factory=list)
    unfinished: Judge | None = None  # the call in which the script crashed
    stall: Stall | None = None  # if time ran out outside any call
    was_cut_short: bool = False
    session_runs: int = 0
    version: str | None = None
    failure: Failure | None = None
    protected: Sequence[Protected] = ()


def _decisive(course: Course, load_timeout: float) -> tuple[Judge | None, Verdict]:
    if course.failure:
        doubt = (
            "If it comes only from training having been cut to one step, "
            "name the estimator and its input with --estimator and --input-fn."
        )
        has_trained = any(judge.call.method == "train" for judge, _ in course.judged)
        fix = fixes.for_crash(course.failure.error, course.version, doubt * has_trained)
        return course.unfinished, Verdict(
            "crashed", outcome.error_line(course.failure), fix, next(iter(course.failure.stack), None)
        )
    faults = [pair for pair in course.judged if pair[1].verdict != "finished"]
    evaluations = [pair for pair in course.judged if pair[0].call.method == "evaluate"]
    predictions = [pair for pair in course.judged if pair[0].call.method == "predict"]
    if telling := faults or evaluations or predictions:
        return telling[-1]
    if course.stall:
        is_busy, line = course.stall.is_busy, next(iter(course.stall.threads[-1]), None)
        summary = (
            f"the script had not reached evaluate() after {load_timeout:g} s, "
            f"and the CPU is {'busy' if is_busy else 'idle'}."
        )
        return None, Verdict(
            "slow" if is_busy else "blocked", summary, "Raise --load-timeout if this line only takes long.", line
        )
    called = [
        f"{method}() {plural(count, 'time')}"
        for method, count in Counter(judge.call.method for judge, _ in course.judged).items()
    ]
    called = called or ([f"Session.run() {plural(course.session_runs, 'time')}"] if course.session_runs else [])
    did = (
        f"It called {', '.join(called)}."
        if called
        else "It used no Estimator."
        if course.version
        else "It did not import TensorFlow."
    )
    fix = (
        "Pass the arguments that make it evaluate, or name the estimator and its input with --estimator and --input-fn."
    )
    return None, Verdict("not-called", f"the script ended without calling evaluate() or predict(). {did}", fix)


def conclude(name: str, course: Course, load_timeout: float, locate: Locate) -> DryRunResult:
    judge, verdict = _decisive(course, load_timeout)
    findings = outcome.protection_findings(course.protected)
    if course.failure:
        findings.append(outcome.crash_finding(course.failure, verdict.fix))
    elif verdict.verdict != "finished":
        severity = _SEVERITIES.get(verdict.verdict, "error")
        findings.append(
            Finding(verdict.verdict, severity, verdict.summary, verdict.fix, {"location": verdict.location})
        )
    elif course.was_cut_short:
        message = (
            "the script was stopped once it only repeated its calls, or made no more. Any later call was not judged."
        )
        findings.append(
            Finding("stopped-early", "info", message, "To judge one, name it with --estimator and --input-fn.", {})
        )
    findings += input_findings([source for one, _ in course.judged for source in one.sources], course.version, locate)
    call = judge.call if judge else None
    return DryRunResult(
        findings=worst_first(findings),
        script=name,
        tensorflow_version=course.version,
        verdict=verdict.verdict,
        summary=verdict.summary,
        steps=call.steps if call else 0,
        seconds=max(0, call.now - call.started) if call else None,
        location=verdict.location,
        metrics={key: _finite(value) for key, value in ((call and call.metrics) or {}).items()},
        checkpoint=call.checkpoint if call else None,
        pipeline=draw(judge.sources, verdict.culprit, locate) if judge else (),
        calls=tuple(
            EstimatorCall(
                one.call.method, one.call.location, ending.verdict, one.call.steps, one.call.now - one.call.started
            )
            for one, ending in course.judged
        ),
    )


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
