"""Streams values into a NumPy archive that loads without pickle."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from typing import BinaryIO

from graphaudit._formats.tensors.values import Value, reblocked
from graphaudit._model.units import MIB

# NumPy lacks these types. Feeding converts the stand-in back without loss.
_STAND_INS = {"bfloat16": "float32", "qint8": "int8", "quint8": "uint8", "qint32": "int32"}
_WORST_PADDING = 64


def fits_in_array(value: Value) -> bool:
    """NumPy pads strings to one width with zero bytes, and strips those again."""
    if value.tensor.dtype != "string":
        return True
    strings = value.strings()
    padded = len(strings) * max(map(len, strings), default=0)
    return padded < max(64 * MIB, _WORST_PADDING * value.tensor.stored_bytes) and not any(
        text.endswith(b"\0") for text in strings
    )


def array_file(value: Value) -> Iterator[bytes]:
    """The contents of a .npy file."""
    import numpy as np

    dtype = _STAND_INS.get(value.tensor.dtype, value.tensor.dtype)
    if dtype == "string":
        strings = value.strings()
        width = max([1, *map(len, strings)])
        dtype, blocks = f"S{width}", iter([b"".join(text.ljust(width, b"\0") for text in strings)])
    elif value.tensor.dtype == "bfloat16":
        blocks = ((np.frombuffer(block, "<u2").astype("<u4") << 16).tobytes() for block in reblocked(value.blocks()))
    else:
        blocks = value.blocks()
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": value.tensor.shape}
    )
    yield header.getvalue()
    yield from blocks


def write_npz(file: BinaryIO, values: Mapping[str, Value]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, value in values.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                member.writelines(array_file(value))
