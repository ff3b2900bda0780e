"""The keys under which checkpoints keep the slices of a variable."""

from collections.abc import Sequence

from graphaudit._formats.protobuf.wire import WireError

_SLICE_MARK = b"\0"
_NAME_END = b"\0\1"


def is_slice(key: bytes) -> bool:
    return key.startswith(_SLICE_MARK)


def sliced_name(key: bytes) -> bytes:
    return key[1:].partition(_NAME_END)[0]


def variable_name(key: bytes) -> str:
    return (sliced_name(key) if is_slice(key) else key).decode(errors="replace")


def slice_extents(key: bytes, shape: Sequence[int]) -> tuple[tuple[int, int], ...]:
    """After the name come the rank, behind its own length, and a start and a length for each dimension."""
    rest = key[1:].partition(_NAME_END)[2]
    position, numbers = 1 + sum(rest[:1]), []
    for _ in range(2 * len(shape)):
        number, position = _ordered_number(rest, position)
        numbers.append(number)
    pairs = zip(numbers[::2], numbers[1::2], shape, strict=True)
    return tuple((start, size if length < 0 else length) for start, length, size in pairs)


def _ordered_number(data: bytes, position: int) -> tuple[int, int]:
    """It starts with as many one bits as it has bytes. The only negative one, for a whole dimension, is -1."""
    head = int.from_bytes(data[position : position + 2].ljust(2, b"\0"), "big")
    width = 16 - (head ^ 0xFFFF).bit_length()
    if position + max(width, 1) > len(data):
        raise WireError("the key of a slice is cut off")
    if not width:
        return -1, position + 1
    return int.from_bytes(data[position : position + width], "big") & (1 << 7 * width) - 1, position + width
