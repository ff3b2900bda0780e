"""Writes checkpoints of every dtype and partitioning, with the arrays that they hold. Usage: write_weights.py FOLDER"""

import os
import sys

import numpy as np
from graph_mode import tf

os.chdir(sys.argv[1])
random = np.random.RandomState(0)
V1_DTYPES = [
    "float16",
    "float32",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "bool",
    "complex64",
    "complex128",
]
LATER_DTYPES = ["bfloat16", "uint16", "uint32", "uint64", "float8_e5m2", "float8_e4m3fn", "int4"]
SHAPES = {"rows": (700, 300), "columns": (700, 300), "wide": (2, 150_000), "cube": (6, 5, 4)}


def draw(dtype):
    numbers = random.randn(40, 30) * 3
    if "complex" in dtype:
        numbers = numbers + 1j * random.randn(40, 30)
    return np.abs(numbers) if dtype.startswith("u") else np.clip(numbers, -7, 7) if dtype == "int4" else numbers


def save(prefix, arrays, version, parts):
    """Through the op itself, which takes any slices."""
    names, slices, tensors = [], [], []
    for name, array in arrays.items():
        axis = {"rows": 0, "columns": 1, "wide": 1, "cube": 2}.get(name)
        start = 0
        for piece in np.array_split(array, parts, axis) if axis is not None and parts > 1 else [array]:
            extents = [f"{start},{size}" if at == axis else "-" for at, size in enumerate(piece.shape)]
            names.append(name)
            slices.append("" if piece is array else " ".join([*map(str, array.shape), ":".join(extents)]))
            tensors.append(tf.constant(piece))
            start += piece.shape[axis or 0] if piece.ndim else 0
    op = tf.raw_ops.SaveV2 if version == 2 else tf.raw_ops.SaveSlices
    where = {"prefix": prefix, "tensors": tensors, "shape_and_slices": slices}
    if version == 1:
        where = {"filename": prefix, "data": tensors, "shapes_and_slices": slices}
    with tf.Session() as session:
        session.run(op(tensor_names=names, **where))


def type_of(name):
    return getattr(tf.dtypes, name, None) or getattr(getattr(tf.dtypes, "experimental", None), name, None)


for side, parts in (("old", 3), ("new", 2)):
    arrays = {name: draw(name).astype(name) for name in V1_DTYPES}
    arrays.update({name: random.randn(*shape).astype(np.float32) for name, shape in SHAPES.items()})
    arrays.update(counter=np.array(2**60 + parts), empty=np.zeros((0, 3), np.float32), words=np.array([b"a", b"bc"]))
    arrays.update(tiny=random.randn(9).astype(np.float32) * 1e-30, huge=random.randn(9).astype(np.float32) * 1e30)
    save(f"{side}_v1", {name: array for name, array in arrays.items() if name != "empty"}, 1, parts)
    later = [name for name in LATER_DTYPES if type_of(name)] if tf.__version__ > "2" else []
    arrays.update({name: draw(name).astype(type_of(name).as_numpy_dtype) for name in later})
    save(f"{side}_v2", arrays, 2, parts)
    np.savez(side, **{name: array.astype(np.float64) if name in later else array for name, array in arrays.items()})
