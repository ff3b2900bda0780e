"""Whether steps mostly wait for their input, and for which part of it."""

from collections.abc import Sequence

from graphaudit._analysis.fixes import speed
from graphaudit._analysis.pipelines.checks import costliest_stage, has_prefetch
from graphaudit._analysis.pipelines.labels import label, where
from graphaudit._analysis.pipelines.stages import Stage
from graphaudit._model.codes import Code, Keys
from graphaudit._model.live import Location
from graphaudit._model.observations import Locate
from graphaudit._model.result import Finding
from graphaudit._model.units import format_number

INPUT_BOUND = Code(
    name="input-bound",
    topic="scripts",
    severity="warning",
    manual="Steps wait for their input at least half of the time, and 2 ms each. `most_gain` is how many times "
    "as fast they would be with no wait at all.",
    evidence=[Keys("location share most_gain")],
    fix="Make that stage cheaper, run it in parallel, or do its work once beforehand.",
)
_NOTABLE_SHARE, _NOTABLE_SECONDS = 0.5, 0.002
_MOST_GAIN = 100
_FOR_PYTHON = (
    "Python feeds on one thread at a time, so make this line cheaper: do its work once beforehand, "
    "keep the result in memory, or write it to TFRecord files."
)


def starving_findings(
    share: float | None,
    step_seconds: float | None,
    feeder: Location | None,
    pipelines: Sequence[Stage],
    version: str | None,
    locate: Locate,
) -> list[Finding]:
    """`feeder` is the line of Python that was most often seen running during a wait."""
    if not share or not step_seconds or share < _NOTABLE_SHARE or share * step_seconds < _NOTABLE_SECONDS:
        return []
    gain = 1 / max(1 - share, 1 / _MOST_GAIN)
    source, stage = costliest_stage(pipelines)
    line, blamed, fix = feeder, "", INPUT_BOUND.fix
    if feeder:
        blamed, fix = f" Most of that is spent in {feeder.function}().", _FOR_PYTHON
    elif source and stage:
        line, blamed = where(stage, locate), f" Most likely {label(stage)} is what takes the time."
        lacking = ((speed.PARALLEL_MAP, stage.kind == "Map"), (speed.PREFETCH, not has_prefetch(source)))
        fix = "\n".join(one.text(version) for one, is_lacking in lacking if is_lacking and one.fits(version)) or fix
    most = f"at most {format_number(gain)}" if gain < _MOST_GAIN else f"{_MOST_GAIN} or more"
    message = f"steps wait for input {share:.0%} of the time.{blamed} With no wait they would be {most} times as fast."
    return [INPUT_BOUND.finding(message, fix=fix, location=line, share=share, most_gain=gain)]
