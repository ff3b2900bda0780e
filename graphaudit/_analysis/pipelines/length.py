"""Whether a dataset ends. Whatever is not understood counts as unknown, never as endless."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from graphaudit._analysis.pipelines.stages import WINDOW, Stage
from graphaudit._model.dtypes import element_count
from graphaudit._model.graph import Tensor


class Extent(IntEnum):
    """Shortest first."""

    FINITE = 0
    UNKNOWN = 1
    ENDLESS_UNLESS_EMPTY = 2
    ENDLESS = 3


FINITE, UNKNOWN, ENDLESS_UNLESS_EMPTY, ENDLESS = Extent
# What each kind of dataset does to the length of its input.
_ONE_FOR_ONE = frozenset(
    "Map ParallelMap Shuffle Prefetch Cache Options Model Optimize Finalize Scan AssertNext MaxIntraOpParallelism "  # noqa: SIM905
    "PrivateThreadPool ThreadPool SetStatsAggregator LatencyStats ParseExample NonSerializable AssertCardinality "
    "AssertPrev Save BytesProducedStats Sleep Snapshot Rewrite".split()
)
_BATCHES = frozenset(("Batch", "PaddedBatch", "ParallelBatch", "MapAndBatch", "DenseToSparseBatch", "Rebatch"))
_THINS = frozenset(
    "Filter ParallelFilter FilterByLastComponent Skip Shard AutoShard Unbatch Window SlidingWindow IgnoreErrors "  # noqa: SIM905
    "Sampling Unique GroupByReducer".split()
)
_FILES = frozenset(
    "TextLine TFRecord FixedLengthRecord CSV MatchingFiles SparseTensorSlice LMDB Sql List Load SnapshotChunk".split()  # noqa: SIM905
)
_COUNT_POSITION = {"Repeat": 0, "ShuffleAndRepeat": 3}
_RULES_OF_THEIR_OWN = frozenset(
    "Zip ChooseFastest Concatenate DirectedInterleave Take TakeWhile FlatMap Interleave ParallelInterleave "  # noqa: SIM905
    "GroupByWindow Random Tensor TensorSlice Range".split()
)
# Their length is decided by something that the graph does not show.
_UNKNOWABLE = frozenset(("Generator", "DataService", "ChooseFastestBranch", "PrependFromQueueAndPaddedBatch"))
CLASSIFIED = _ONE_FOR_ONE | _BATCHES | _THINS | _FILES | _COUNT_POSITION.keys() | _RULES_OF_THEIR_OWN | _UNKNOWABLE
# enumerate() counts to 2**63 - 1.
_AS_GOOD_AS_ENDLESS = 2**53


class Length(NamedTuple):
    kind: Extent
    culprit: Stage | None = None  # what makes it endless, or might
    rows: int | None = None
    is_nonempty: bool = False
    is_repeatable: bool = True  # a second pass gives something if the first did
    is_shuffled: bool = False  # a second pass may have another order
    is_varied: bool = False  # or other rows


class Lengths:
    def __init__(self, *, generators_restart: bool = False) -> None:
        """A Python generator may be used up after one pass, unless it was seen to start again."""
        self._generators_restart = generators_restart
        self._known: dict[Stage, Length] = {}

    def of(self, stage: Stage) -> Length:
        if stage not in self._known:
            self._known[stage] = self._compute(stage, [self.of(source) for source in stage.inputs])
        return self._known[stage]

    def _compute(self, stage: Stage, sources: list[Length]) -> Length:
        kind = stage.kind
        if not sources:
            return self._source(stage)
        first = sources[0]
        if kind in ("Zip", "ChooseFastest"):
            return shortest(sources)
        if kind == "Concatenate":
            return joined(sources)
        if kind == "DirectedInterleave":
            return shortest(
                [first, shortest(sources[1:]) if stage.attrs.get("stop_on_empty_dataset") else joined(sources[1:])]
            )
        if stage.may_stop:
            # In TensorFlow 1.6, from_generator is a map over a repeat of its own.
            is_generator = (
                stage.inputs[0].kind == "Repeat"
                and stage.inputs[0].site == stage.site
                and any(source.kind == "Tensor" for source in stage.inputs[0].inputs)
            )
            suspect = None if is_generator else first.culprit
            extent, restarts = FINITE if first.kind == FINITE else UNKNOWN, self._generators_restart
            return Length(extent, suspect, is_nonempty=is_generator and restarts, is_repeatable=restarts)
        length = self._derived(stage, first)
        return _with_variation(length, stage, first)

    def _derived(self, stage: Stage, first: Length) -> Length:
        kind = stage.kind
        if kind in _COUNT_POSITION:
            return _repeated(stage, first, stage.argument(_COUNT_POSITION[kind]))
        if kind == "Take":
            return _taken(first, stage.argument(0))
        if stage.inner:
            inner = self.of(stage.inner)
            length = _flattened(first, inner)
            return length._replace(is_repeatable=length.is_repeatable and (inner.is_nonempty or not first.is_varied))
        if kind in _ONE_FOR_ONE:
            return first._replace(is_repeatable=first.is_repeatable or (kind == "Cache" and stage.argument(0) == b""))
        if kind in _BATCHES:
            size = stage.argument(0) if kind != "MapAndBatch" else None
            rows = first.rows // size if first.rows is not None and isinstance(size, int) and size > 0 else None
            return first._replace(rows=rows, is_nonempty=bool(rows) or first.kind == ENDLESS)
        if kind in _THINS or kind == "TakeWhile":
            looks_at_rows = bool(stage.function_ops) or kind == "IgnoreErrors"
            differs = first.is_varied or (first.is_shuffled and kind == "TakeWhile")
            is_steady = not _is_unsteady(stage) and not (looks_at_rows and differs)
            extent = min(first.kind, UNKNOWN) if kind == "TakeWhile" else first.kind
            return Length(extent, first.culprit, is_repeatable=first.is_repeatable and is_steady)
        return Length(UNKNOWN, first.culprit, is_repeatable=False)

    def _source(self, stage: Stage) -> Length:
        first, rows = stage.argument(0), None
        if stage.kind == "Random":
            return Length(ENDLESS, stage, is_nonempty=True)
        if stage.kind == WINDOW:
            return Length(FINITE, is_nonempty=True)
        if stage.kind == "Tensor":
            rows = 1
        elif stage.kind == "TensorSlice":
            rows = first.shape[0] if isinstance(first, Tensor) and first.shape else None
        elif stage.kind == "Range":
            bounds = stage.arguments
            is_known = len(bounds) == 3 and all(isinstance(bound, int) for bound in bounds) and bounds[2]
            rows = max(0, -((bounds[0] - bounds[1]) // bounds[2])) if is_known else None
            if rows and rows > _AS_GOOD_AS_ENDLESS:
                return Length(ENDLESS, stage, is_nonempty=True)
        elif stage.kind not in _FILES:
            return Length(UNKNOWN, is_repeatable=stage.kind == "Generator" and self._generators_restart)
        return Length(FINITE, rows=rows, is_nonempty=bool(rows))


def _is_unsteady(stage: Stage) -> bool:
    words = ("Random", "PyFunc", "Variable", "Multinomial", "Timestamp")
    return stage.kind == "Sampling" or any(word in op for op in stage.function_ops for word in words)


def _with_variation(length: Length, stage: Stage, source: Length) -> Length:
    """TensorFlow ends a repeat at the first pass that is empty, so a filter of rows that vary can end one."""
    keeps_the_set = stage.kind in _ONE_FOR_ONE | {"Filter", "ParallelFilter", *_COUNT_POSITION} and stage.kind != "Scan"
    return length._replace(
        is_shuffled=source.is_shuffled or "Shuffle" in stage.kind,
        is_varied=source.is_varied or _is_unsteady(stage) or (source.is_shuffled and not keeps_the_set),
    )


def _repeated(stage: Stage, source: Length, count: object) -> Length:
    if not isinstance(count, int):
        return Length(UNKNOWN, source.culprit or stage, is_repeatable=source.is_repeatable)
    if count == 0 or source.rows == 0:
        return Length(FINITE, rows=0)
    if count > 0 or source.kind >= ENDLESS_UNLESS_EMPTY:
        return source._replace(rows=source.rows and element_count([source.rows, count]))
    if not source.is_repeatable:
        return Length(UNKNOWN, stage, is_repeatable=False)
    # TensorFlow ends a repeat of nothing.
    return Length(ENDLESS if source.is_nonempty else ENDLESS_UNLESS_EMPTY, stage, is_nonempty=source.is_nonempty)


def _taken(source: Length, count: object) -> Length:
    if not isinstance(count, int):
        return Length(UNKNOWN, is_repeatable=source.is_repeatable)
    if count < 0:
        return source
    rows = count if source.kind == ENDLESS else source.rows and min(count, source.rows)
    return Length(FINITE, None, rows, source.is_nonempty and count > 0, source.is_repeatable)


def _flattened(outer: Length, inner: Length) -> Length:
    is_nonempty, is_repeatable = outer.is_nonempty and inner.is_nonempty, outer.is_repeatable and inner.is_repeatable
    if outer.kind >= ENDLESS_UNLESS_EMPTY:
        return Length(outer.kind, outer.culprit, None, is_nonempty, is_repeatable)
    if inner.kind >= ENDLESS_UNLESS_EMPTY:
        return Length(ENDLESS if is_nonempty else ENDLESS_UNLESS_EMPTY, inner.culprit, None, is_nonempty)
    return Length(max(outer.kind, inner.kind), inner.culprit or outer.culprit, None, is_nonempty, is_repeatable)


def shortest(lengths: Sequence[Length]) -> Length:
    """Of inputs that are read together."""
    kind = min((length.kind for length in lengths), default=UNKNOWN)
    rows = [length.rows for length in lengths if length.kind != ENDLESS]
    # A counter is seldom the fault.
    culprits = sorted(filter(None, (length.culprit for length in lengths)), key=_is_counter)
    return Length(
        kind,
        None if kind == FINITE else next(iter(culprits), None),
        min(filter(None, rows), default=None) if all(rows) else None,
        all(length.is_nonempty for length in lengths),
        all(length.is_repeatable for length in lengths),
        is_varied=any(length.is_varied or length.is_shuffled for length in lengths),
    )


def _is_counter(stage: Stage) -> bool:
    return stage.kind in ("Range", "Random") or any(source.kind == "Tensor" for source in stage.inputs)


def joined(lengths: Sequence[Length]) -> Length:
    """Batches that flow may come from any part, so they do not show that a repeated part has rows."""
    kinds = {length.kind for length in lengths}
    kind = max(kinds) if ENDLESS in kinds or len(kinds) == 1 else UNKNOWN
    longest = max(lengths, key=lambda length: length.kind, default=Length(UNKNOWN))
    return Length(
        kind,
        longest.culprit,
        is_nonempty=any(one.is_nonempty for one in lengths),
        is_repeatable=all(one.is_repeatable for one in lengths),
        is_shuffled=any(one.is_shuffled for one in lengths),
        is_varied=any(one.is_varied for one in lengths),
    )
