"""A pipeline in the words of the calls that built it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from graphaudit._analysis.pipelines.stages import Stage
from graphaudit._model.live import Location, PipelineStage
from graphaudit._model.observations import Locate

_CALLS = {
    "TensorSlice": "from_tensor_slices", "Tensor": "from_tensors", "Generator": "from_generator", "ParallelMap": "map",
    "TextLine": "TextLineDataset", "TFRecord": "TFRecordDataset", "FixedLengthRecord": "FixedLengthRecordDataset",
    "CSV": "CsvDataset", "ParallelInterleave": "interleave", "ParallelBatch": "batch",
    "DirectedInterleave": "sample_from_datasets",
}  # fmt: skip
_PHRASES = {
    "tensors": "plain tensors",
    "producer": "input producer without num_epochs",
    "queue": "queue",
    "reader": "file reader",
    "queue without a runner": "queue without a runner",
    "window of rows": "each window",
    "epoch limit": "num_epochs limit",
}
_COUNTED = ("Repeat", "Take", "Skip", "Batch", "PaddedBatch", "Shuffle", "Prefetch")
# TensorFlow adds these by itself.
_HIDDEN = (
    "Options",
    "Model",
    "Optimize",
    "Finalize",
    "MaxIntraOpParallelism",
    "PrivateThreadPool",
    "sometimes",
    "branch",
)
_MOST_LINES = 40


def call_name(stage: Stage) -> str:
    return _CALLS.get(stage.kind) or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", stage.kind).lower()


def label(stage: Stage) -> str:
    count = stage.argument(0)
    if stage.kind == "arrays":
        return f"arrays, num_epochs={count}"
    if stage.kind == "Range" and isinstance(stop := stage.argument(1), int) and stop > 2**53:
        return "a range without end"
    if stage.kind in _PHRASES or not stage.kind:
        return _PHRASES.get(stage.kind, stage.name or "?")
    shows_count = stage.kind in _COUNTED and isinstance(count, int) and count >= 0
    return f"{call_name(stage)}({count if shows_count else ''})"


def where(stage: Stage, locate: Locate) -> Location | None:
    words = {"arrays": ("num_epochs", "_input_fn("), "producer": ("_producer(",)}.get(
        stage.kind, (call_name(stage) + "(",)
    )
    return locate(stage.site, words)


def _is_generator(stage: Stage) -> bool:
    """from_generator() is built from several stages, which its caller never wrote."""
    inner = stage.inner
    return inner is not None and (
        inner.kind == "Generator" or (inner.may_stop and len({one.site for one in stage.walk()}) == 1)
    )


def draw(sources: Sequence[Stage], culprit: Stage | None, locate: Locate) -> tuple[PipelineStage, ...]:
    def lines(stage: Stage, depth: int) -> Iterator[tuple[Stage, int]]:
        if _is_generator(stage):
            yield replace(stage, kind="Generator"), depth
            return
        if stage.kind not in _HIDDEN:
            yield stage, depth
            depth += 1
        for source in filter(None, (stage.inner, *stage.inputs)):
            yield from lines(source, depth)

    found = (line for source in sources for line in lines(source, 0))
    shown = islice(found, _MOST_LINES)
    return tuple(PipelineStage(label(stage), depth, where(stage, locate), stage is culprit) for stage, depth in shown)
