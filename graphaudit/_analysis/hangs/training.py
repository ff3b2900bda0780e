"""Says whether a call of train, which a dry run has cut to one step, would have ended by itself."""

from graphaudit._analysis.fixes.hangs import COUNT_STEPS
from graphaudit._analysis.hangs.judge import Judge
from graphaudit._analysis.hangs.verdict import Verdict
from graphaudit._analysis.pipelines.labels import label
from graphaudit._analysis.pipelines.length import ENDLESS_UNLESS_EMPTY, FINITE
from graphaudit._model import versions
from graphaudit._model.live import Location
from graphaudit._model.units import first_few


def judge_training(judge: Judge, version: str | None, *, is_followed: bool) -> Verdict | None:
    """`is_followed` if the script goes on to evaluate or predict."""
    call = judge.call
    stoppers, in_turns = call.loop.stoppers, call.is_scheduled and versions.trains_and_evaluates_in_turns(version)
    if not call.graph or not call.steps:
        return None
    if in_turns and not stoppers.has_limit:
        summary = (
            f"in TensorFlow {version}, train_and_evaluate() with no max_steps never returns: "
            "it trains and evaluates in turns for ever."
        )
        return Verdict("never-exits", summary, judge.bound, call.location)
    length = judge.length()
    is_stuck = stoppers.has_limit and call.loop.global_step and not judge.inputs.changes(call.loop.global_step)
    if length.kind == FINITE or length.culprit is None or stoppers.willing or (stoppers.has_limit and not is_stuck):
        return None
    name = "train_and_evaluate()" if call.is_scheduled else judge.name
    lines: tuple[Location, ...] = ()
    if is_stuck:
        cause = "nothing moves the global step, so it never reaches its limit, and its input repeats"
        line = judge.locate(call.loop.site, ("minimize(", "apply_gradients(")) or call.location
        fix = COUNT_STEPS.text(version)
    else:
        cause = f"it has no step limit, and its input goes on because of {label(length.culprit)}"
        blamed, passing = judge.blame(length.culprit)
        line, lines = call.location, tuple(one for one in (blamed, *passing) if one and one != call.location)
        fix = judge.bound
    if stoppers.others or length.kind < ENDLESS_UNLESS_EMPTY:
        doubt = "Python code may end that input."
        if stoppers.others:
            doubt = f"Only {first_few(stoppers.others)} could stop it, and the code shows no sign of that."
        return Verdict("never-exits", f"{name} may never return: {cause}. {doubt}", fix, line, length.culprit, lines)
    # Evaluations during training need new saves, which need a global step that moves.
    evaluates_meanwhile = call.has_evaluated or (call.is_scheduled and (in_turns or not is_stuck))
    if is_followed and not evaluates_meanwhile:
        summary = f"{name} will never return, so the script never evaluates: {cause}."
        return Verdict("endless", summary, fix, line, length.culprit, lines)
    return Verdict("never-exits", f"{name} will never return: {cause}.", fix, line, length.culprit, lines)
