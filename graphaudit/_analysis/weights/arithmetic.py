"""Figures over arrays that come a block at a time."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from graphaudit._model.reports import Statistics

# Between these, the squares of a block of float32 neither overflow nor vanish.
_SAFE_SIZES = 1e-15, 1e15


class Movement(NamedTuple):
    """Both changes are None where an element became NaN or infinite, or ceased to be."""

    largest: float | None
    relative: float | None  # the norm of the difference over that of the old value; None if that is 0
    non_finite: int  # in the new value


def _finite(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None


def count_non_finite(blocks: Iterable[Any]) -> tuple[int, int]:
    """NaNs and infinities."""
    nans = others = 0
    for block in blocks:
        if block.dtype.kind in "fc" and (count := block.size - int(np.count_nonzero(np.isfinite(block)))):
            nans, others = nans + int(np.count_nonzero(np.isnan(block))), others + count
    return nans, others - nans


def statistics(blocks: Iterable[Any]) -> Statistics:
    """Complex numbers count by their size."""
    count = zeros = nans = infinities = 0
    low, high, mean, spread = math.inf, -math.inf, 0.0, 0.0
    for given in blocks:
        new_nans, new_infinities = count_non_finite([given])
        nans, infinities = nans + new_nans, infinities + new_infinities
        block = given[np.isfinite(given)] if new_nans or new_infinities else given
        if not block.size:
            continue
        zeros += block.size - int(np.count_nonzero(block))
        wide = np.abs(block.astype(np.complex128)) if block.dtype.kind == "c" else block.astype(np.float64)
        low, high = min(low, float(wide.min())), max(high, float(wide.max()))
        with np.errstate(all="ignore"):
            own_mean = wide.mean()
            wide -= own_mean
            gap, total = own_mean - mean, count + block.size
            spread = math.hypot(spread, _norm(wide), gap * math.sqrt(count * block.size / total))
            mean, count = mean + gap * (block.size / total), total
    return Statistics(
        min=_finite(low),
        max=_finite(high),
        mean=_finite(mean) if count else None,
        deviation=_finite(spread / math.sqrt(count)) if count else None,
        zeros=zeros,
        nans=nans,
        infinities=infinities,
    )


def movement(pairs: Iterable[tuple[Any, Any]]) -> Movement:
    largest = moved = size = 0.0
    non_finite, is_measurable = 0, True
    with np.errstate(all="ignore"):
        for old, new in pairs:
            before, gap = old, _difference(old, new)
            peak = _peak(gap)
            if not math.isfinite(peak):
                are_finite = np.isfinite(old) & np.isfinite(new)
                non_finite += sum(count_non_finite([new]))
                is_measurable &= np.array_equal(old[~are_finite], new[~are_finite], equal_nan=True)
                before, gap = old[are_finite], _widened(new[are_finite]) - _widened(old[are_finite])
                peak = _peak(gap)
            largest, size = max(largest, peak), math.hypot(size, _norm(before))
            moved = math.hypot(moved, _norm(gap)) if peak else moved
    if not is_measurable:
        return Movement(None, None, non_finite)
    return Movement(_finite(largest), _finite(moved / size) if size else None if moved else 0.0, non_finite)


def _widened(block: Any) -> Any:
    return block.astype(np.complex128 if block.dtype.kind == "c" else np.float64)


def _difference(old: Any, new: Any) -> Any:
    if old.dtype != new.dtype:
        return _widened(new) - _widened(old)
    if old.dtype.kind in "iu":
        # Exact, where a float would lose a step of one in a large counter.
        return (np.maximum(old, new) - np.minimum(old, new)).view(f"u{old.itemsize}").astype(np.float64)
    return new - old


def _peak(block: Any) -> float:
    """NaN if it holds one."""
    if not block.size:
        return 0.0
    return float(np.abs(block).max()) if block.dtype.kind == "c" else max(float(block.max()), -float(block.min()))


def _norm(block: Any) -> float:
    if block.dtype.kind == "f":
        norm = math.sqrt(np.einsum("i,i", block, block))
        if _SAFE_SIZES[0] < norm < _SAFE_SIZES[1]:
            return norm
    sizes = np.abs(_widened(block))
    peak = _peak(sizes)
    return peak * math.sqrt(np.square(sizes / peak).sum()) if peak else 0.0
