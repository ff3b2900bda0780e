"""Says what became of one Estimator call, from what was seen of it."""

from functools import cached_property
from typing import Literal, NamedTuple

from graphaudit._analysis.pipelines import step_sources
from graphaudit._analysis.pipelines.labels import label, where
from graphaudit._analysis.pipelines.length import ENDLESS_UNLESS_EMPTY, UNKNOWN, Length
from graphaudit._analysis.pipelines.stages import Stage
from graphaudit._model.codes import Code, Keys
from graphaudit._model.live import Location
from graphaudit._model.observations import Call, Locate
from graphaudit._model.units import format_number, plural

VerdictName = Literal["finished", "empty", "endless", "spinning", "blocked", "slow", "crashed", "not-called"]

ENDLESS_CALL = Code(
    name="endless",
    topic="scripts",
    severity="error",
    manual="The input of `evaluate` or `predict` never ends, and nothing bounds the call.",
    evidence=[Keys("location")],
    fix="Go through the data once, or pass `steps`. The report has the code for the stage to blame.",
)
EMPTY = Code(
    name="empty",
    topic="scripts",
    severity="error",
    manual="`evaluate` or `predict` ended without a single batch.",
    evidence=[Keys("location")],
    fix="Check that the files have rows, that a filter keeps some, and that drop_remainder leaves one whole batch.",
)

_STEPS_TO_BE_SURE = 3
# A script may stop reading predictions by itself, so those must flow for a while first.
_PREDICTING_SECONDS, _PREDICTING_STEPS = 1.0, 100
_SECONDS_TO_BE_SURE = 0.3
BOUND = "Or bound the call:\n  estimator.evaluate(input_fn, steps=rows // batch_size)"
_ENDLESS_FIXES = {
    step_sources.TENSORS: "Plain tensors never run out. Return a dataset, which ends after one pass:\n"
    "  return tf.data.Dataset.from_tensor_slices((features, labels)).batch(32)",
    step_sources.ARRAYS: "Go through the data once:\n  numpy_input_fn(x, y, num_epochs=1, shuffle=False)",
    step_sources.PRODUCER: "Go through the files once:\n  tf.train.string_input_producer(files, num_epochs=1)",
    "Repeat": "Repeat only for training. The Estimator passes `mode` to an input function that has that parameter:\n"
    "  def input_fn(mode):\n      ...\n      if mode == tf.estimator.ModeKeys.TRAIN:\n"
    "          dataset = dataset.repeat()",
    "Random": "Take a fixed number of batches:\n  dataset = dataset.take(100)",
}


class Verdict(NamedTuple):
    name: VerdictName
    summary: str
    fix: str = ""
    location: Location | None = None
    culprit: Stage | None = None


class Judge:
    def __init__(self, call: Call, locate: Locate) -> None:
        self.call, self._locate = call, locate
        self.name = f"{call.method}()"

    @cached_property
    def _inputs(self) -> step_sources.StepSources:
        assert self.call.graph is not None
        return step_sources.StepSources(self.call.graph, self.call.fetches, self.call.runners)

    @property
    def sources(self) -> tuple[Stage, ...]:
        return self._inputs.sources if self.call.graph else ()

    def stages(self, *kinds: str) -> list[Stage]:
        return [stage for source in self.sources for stage in source.walk() if stage.kind in kinds]

    def length(self) -> Length:
        passes = self.call.generators
        restart = bool(passes) and all(
            len(lengths) > 1 and len(set(lengths)) == 1 and lengths[0] > 0 for lengths in passes
        )
        return self._inputs.length(generators_restart=restart) if self.call.graph else Length(UNKNOWN)

    def where(self, stage: Stage | None) -> Location | None:
        return (stage and where(stage, self._locate)) or self.call.input_location or self.call.location

    def while_running(self) -> Verdict | None:
        """`endless`, as soon as it is certain."""
        call = self.call
        steps, seconds = _STEPS_TO_BE_SURE, _SECONDS_TO_BE_SURE
        if call.method == "predict":
            steps, seconds = _PREDICTING_STEPS, _PREDICTING_SECONDS
        return self.endless() if call.steps >= steps and call.last_step_at - call.first_step_at >= seconds else None

    def endless(self) -> Verdict | None:
        call = self.call
        if call.method == "train" or call.step_limit is not None or call.hook_may_stop or not call.steps:
            return None
        length = self.length()
        if length.kind < ENDLESS_UNLESS_EMPTY or length.culprit is None:
            return None
        bound = (
            "Or read only as many predictions as you need:\n  itertools.islice(predictions, rows)"
            if call.method == "predict"
            else BOUND
        )
        fix = _ENDLESS_FIXES.get(length.culprit.kind, _ENDLESS_FIXES["Repeat"])
        summary = (
            f"{self.name} will never return: its input never ends, "
            f"because of {label(length.culprit)}, and nothing bounds it."
        )
        return Verdict("endless", summary, f"{fix}\n{bound}", self.where(length.culprit), length.culprit)

    def on_return(self) -> Verdict:
        call = self.call
        if call.steps or call.method == "train":
            seconds = format_number(call.now - call.started)
            return Verdict(
                "finished",
                f"{self.name} returned after {plural(call.steps, 'step')} in {seconds} s.",
                location=call.location,
            )
        suspect = next(
            iter(self.stages("Filter", "Skip", "Take", "TextLine", "TFRecord", "Generator", step_sources.READER)), None
        )
        outcome = (
            "Its metrics are over no rows, and mean nothing." if call.method == "evaluate" else "It predicted nothing."
        )
        summary = f"{self.name} returned without a single batch. {outcome}"
        return Verdict("empty", summary, EMPTY.fix, self.where(suspect), suspect)
