import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from graphaudit._analysis import scripts
from graphaudit._analysis.drawing import draw
from graphaudit._analysis.input_checks import input_findings
from graphaudit._analysis.verdict import BUSY_SHARE, Judge, Verdict
from graphaudit._api.options import PathLike, optional_path, positive_seconds
from graphaudit._api.target import script_target, target_name
from graphaudit._live.dry_run import Course, Follower
from graphaudit._live.interpreter import find_interpreter
from graphaudit._live.source import locate
from graphaudit._live.watch import Watch, watching
from graphaudit._model.errors import GraphAuditError
from graphaudit._model.live import DryRunResult, EstimatorCall
from graphaudit._model.result import Finding, Severity, worst_first
from graphaudit._model.units import plural

_SEVERITIES: dict[str, Severity] = {"slow": "warning", "not-called": "warning"}


def dry_run(
    script: PathLike | None = None,
    args: Sequence[PathLike] = (),
    *,
    module: str | None = None,
    estimator: str | None = None,
    input_fn: str | None = None,
    python: PathLike | None = None,
    timeout: float = 30,
    load_timeout: float = 600,
) -> DryRunResult:
    """Runs a script with training capped at one step, and says whether its evaluation ends.

    The script really runs: only its checkpoints are protected. `module` stands for `python -m`.
    Instead of either, `estimator` and `input_fn` name a factory and an input function as
    "file.py:name" or "module:name". `timeout` bounds each train, evaluate and predict call, and
    `load_timeout` the imports and the script's own work before them.
    """
    target = (
        _direct_target(estimator, input_fn, script or module, args)
        if estimator or input_fn
        else script_target(script, args, module)
    )
    positive_seconds(min(timeout, load_timeout))
    follower = Follower(timeout, load_timeout)
    request = {"target": target}
    with watching(
        find_interpreter(optional_path(python)), "dry_run", request, load_timeout, [follower.on_output]
    ) as watch:
        course = follower.follow(watch)
    return _result(target_name(target), watch, course, load_timeout)


def _direct_target(
    estimator: str | None, input_fn: str | None, other: object, args: Sequence[PathLike]
) -> dict[str, Any]:
    if other or not (estimator and input_fn and ":" in estimator and ":" in input_fn):
        raise GraphAuditError(
            'Give both an estimator and an input function, each as "file.py:name" or "module:name", and no script.'
        )
    where = estimator.rpartition(":")[0]
    target = script_target(where, args, None) if where.endswith(".py") else script_target(None, args, where)
    return {**target, "estimator": estimator, "input_fn": input_fn}


def _decisive(watch: Watch, course: Course, load_timeout: float) -> tuple[Judge | None, Verdict]:
    if watch.failure:
        fix = (
            "Fix this error first. If it comes only from training having been cut to one step, "
            "name the estimator and its input with --estimator and --input-fn."
        )
        return course.unfinished, Verdict(
            "crashed", scripts.error_line(watch.failure), fix, next(iter(watch.failure.stack), None)
        )
    faults = [pair for pair in course.judged if pair[1].verdict != "finished"]
    evaluations = [pair for pair in course.judged if pair[0].call.method == "evaluate"]
    predictions = [pair for pair in course.judged if pair[0].call.method == "predict"]
    if telling := faults or evaluations or predictions:
        return telling[-1]
    if course.stall:
        is_busy, line = course.stall.cpu_share >= BUSY_SHARE, next(iter(course.stall.threads[-1]), None)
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
        if watch.version
        else "It did not import TensorFlow."
    )
    fix = (
        "Pass the arguments that make it evaluate, or name the estimator and its input with --estimator and --input-fn."
    )
    return None, Verdict("not-called", f"the script ended without calling evaluate() or predict(). {did}", fix)


def _result(name: str, watch: Watch, course: Course, load_timeout: float) -> DryRunResult:
    judge, verdict = _decisive(watch, course, load_timeout)
    findings = scripts.protection_findings(watch.protected)
    if watch.failure:
        findings.append(scripts.crash_finding("crashed", watch.failure, verdict.fix))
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
    findings += input_findings([source for one, _ in course.judged for source in one.sources], watch.version, locate)
    call = judge.call if judge else None
    return DryRunResult(
        findings=worst_first(findings),
        script=name,
        tensorflow_version=watch.version,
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
                one.call.method, one.call.location, outcome.verdict, one.call.steps, one.call.now - one.call.started
            )
            for one, outcome in course.judged
        ),
    )


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
