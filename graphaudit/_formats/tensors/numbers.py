"""Turns the bytes of any numeric dtype into a NumPy array that can be computed with."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np


class _SmallFloat(NamedTuple):
    exponent_bits: int
    fraction_bits: int
    bias: int
    not_numbers: tuple[int, ...] = ()
    infinity: int | None = None


_SMALL_FLOATS = {
    "float8_e5m2": _SmallFloat(5, 2, 15, (0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF), infinity=0x7C),
    "float8_e4m3fn": _SmallFloat(4, 3, 7, (0x7F, 0xFF)),
    "float8_e4m3fnuz": _SmallFloat(4, 3, 8, (0x80,)),
    "float8_e4m3b11fnuz": _SmallFloat(4, 3, 11, (0x80,)),
    "float8_e5m2fnuz": _SmallFloat(5, 2, 16, (0x80,)),
    "float4_e2m1fn": _SmallFloat(2, 1, 1),
}
_SMALL_INTEGERS = {"int4": 4, "uint4": 4, "int2": 2, "uint2": 2}


def numbers(data: bytes, dtype: str) -> Any:
    if dtype == "bfloat16":
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
    if dtype in _SMALL_FLOATS or dtype in _SMALL_INTEGERS:
        return _meanings(dtype)[np.frombuffer(data, np.uint8)]
    array = np.frombuffer(data, "uint8" if dtype == "bool" else dtype.removeprefix("q"))
    return array.astype(np.float32) if dtype == "float16" else array


@cache
def _meanings(dtype: str) -> Any:
    """Of each value of a byte."""
    codes = np.arange(256)
    if bits := _SMALL_INTEGERS.get(dtype):
        half = 0 if dtype.startswith("u") else 1 << bits - 1
        return (codes + half) % (1 << bits) - half
    kind = _SMALL_FLOATS[dtype]
    fraction = codes % (1 << kind.fraction_bits) / (1 << kind.fraction_bits)
    exponent = (codes >> kind.fraction_bits) % (1 << kind.exponent_bits)
    size = np.where(exponent > 0, 1 + fraction, fraction) * 2.0 ** (np.maximum(exponent, 1) - kind.bias)
    size[codes % 128 == kind.infinity] = np.inf
    size[list(kind.not_numbers)] = np.nan
    is_negative = (codes >> kind.exponent_bits + kind.fraction_bits) % 2 == 1
    return np.where(is_negative, -size, size).astype(np.float32)
