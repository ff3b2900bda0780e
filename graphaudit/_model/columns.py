"""Columns of integers, and the loops over them. The scanner has each in C.

NumPy would do, but its import alone takes half as long as the audit of an ordinary save.
"""

from array import array
from collections.abc import Hashable, Iterable
from itertools import compress, count, pairwise
from typing import Any, Literal

from graphaudit._native import loader

Column = memoryview  # of 32 bits, or of 64 for sizes
# Labels that `number` knows. The last is a bit to set in any other.
UNIQUE, LOOP_BACK, NEEDS_NO_INPUTS = 0, 1, 1 << 31


def column(values: Iterable[int], code: Literal["I", "Q"] = "I") -> Column:
    if isinstance(values, range) and values.step == 1 and code == "I" and loader.scanner:
        return view(loader.scanner.counting(values.start, len(values)))
    return values if isinstance(values, memoryview) else view(bytearray(array(code, values)), code)


def view(data: bytearray, code: Literal["I", "Q"] = "I") -> Column:
    return memoryview(data).cast(code)


def raw(values: Column | None) -> bytearray | None:
    """As the scanner takes it."""
    if values is None:
        return None
    whole: Any = values.obj
    return whole if isinstance(whole, bytearray) and len(whole) == values.nbytes else bytearray(values)


def mask_of(flags: Iterable[object]) -> bytearray:
    return bytearray(map(bool, flags))


def marked(ids: Iterable[int], size: int) -> bytearray:
    mask = bytearray(size)
    for one in ids:
        mask[one] = 1
    return mask


def inverted(mask: bytearray) -> bytearray:
    return mask.translate(b"\1" + bytes(255))


def take(values: Column, ids: Column) -> Column:
    code: Literal["I", "Q"] = "Q" if values.format == "Q" else "I"
    if loader.scanner:
        return view(loader.scanner.take(raw(values), raw(ids), code == "Q"), code)
    return column(map(values.__getitem__, ids), code)


def where(ids: Column, mask: bytearray) -> Column:
    """The positions of the ids that are set in the mask. One past its end is not."""
    if not any(mask):
        return column(())
    if loader.scanner:
        return view(loader.scanner.where(raw(ids), mask))
    return column(compress(count(), map(set(compress(count(), mask)).__contains__, ids)))


def among(indexes: Column, ids: Column, mask: bytearray) -> Column:
    """Those of the indexes whose ids are set in the mask."""
    return take(indexes, where(take(ids, indexes), mask))


def total(ids: Column, size: int, weights: Column | None = None) -> Column:
    """For each id below `size`, how often it occurs, or the sum of its weights."""
    code: Literal["I", "Q"] = "I" if weights is None else "Q"
    if loader.scanner:
        return view(loader.scanner.total(raw(ids), size, raw(weights)), code)
    sums = [0] * size
    for position, one in enumerate(ids):
        if one < size:
            sums[one] += 1 if weights is None else weights[position]
    return column(sums, code)


def classes(*columns: Column) -> tuple[Column, Column]:
    """Numbers the distinct rows of up to three columns as they come, and gives the first position of each."""
    if loader.scanner:
        ids, firsts = loader.scanner.classes(*map(raw, columns))
        return view(ids), view(firsts)
    return numbered(zip(*columns, strict=True))


def numbered(keys: Iterable[Hashable]) -> tuple[Column, Column]:
    seen: dict[Hashable, int] = {}
    ids, firsts = array("I"), list[int]()
    for position, key in enumerate(keys):
        ids.append(seen.setdefault(key, len(seen)))
        if len(seen) > len(firsts):
            firsts.append(position)
    return column(ids), column(firsts)


def number(starts: Column, sources: Column, ports: Column, labels: Column, earlier: Column) -> Column:
    """For each node, the first that has its label, and inputs that are alike in turn.

    An input that comes later in the file is known only by what an `earlier` round found, which may be empty.
    """
    if loader.scanner:
        return view(loader.scanner.number(raw(starts), raw(sources), raw(ports), raw(labels), raw(earlier)))
    first: dict[Hashable, int] = {}
    numbers = array("I")

    def known_as(source: int) -> int:
        if source < len(labels) and labels[source] == LOOP_BACK:
            return -1
        return numbers[source] if source < len(numbers) else earlier[source] if source < len(earlier) else source

    for index, (label, (start, end)) in enumerate(zip(labels, pairwise(starts), strict=True)):
        if label == UNIQUE or (start == end and not label & NEEDS_NO_INPUTS):
            numbers.append(index)
            continue
        key = (label, *map(known_as, sources[start:end]), *ports[start:end])
        numbers.append(first.setdefault(key, index))
    return column(numbers)


def begins(values: Column, start: Column) -> bool:
    """Comparing the bytes is many times faster than comparing the views."""
    return (raw(values) or bytearray()).startswith(start)
