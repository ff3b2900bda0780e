"""Makes serialised tf.Examples that a graph's own parsers accept."""

from typing import Any, Dict, Iterable, Iterator, List, Tuple

import numpy as np

from .. import compat

_PASSING = ("Identity", "Reshape", "ExpandDims", "Pack", "Squeeze", "PlaceholderWithDefault")
_Feature = Tuple[str, Any, int]  # its key, its dtype, and how many values it takes


def parsed_features(ops: Iterable[Any]) -> Dict[Any, List[_Feature]]:
    """By the tensor that feeds the parser."""
    features: Dict[Any, List[_Feature]] = {}
    for op in ops:
        if op.type in ("ParseExample", "ParseExampleV2", "ParseSingleExample"):
            source = op.inputs[0]
            while source.op.type in _PASSING:
                source = source.op.inputs[0]
            features.setdefault(source, []).extend(_features(op))
    return features


def _features(op: Any) -> Iterator[_Feature]:
    attributes = op.node_def.attr
    sparse, dense, ragged = (
        list(attributes[name].list.type) for name in ("sparse_types", "Tdense", "ragged_value_types")
    )
    if op.type == "ParseSingleExample":
        keys = [key.decode() for name in ("sparse_keys", "dense_keys") for key in attributes[name].list.s]
    else:
        count = 3 if op.type == "ParseExampleV2" else len(sparse) + len(dense)
        keys = [key for tensor in list(op.inputs)[2 : 2 + count] for key in compat.strings_of(tensor.op)]
    sizes = [int(np.prod([abs(dim.size) for dim in shape.dim])) for shape in attributes["dense_shapes"].list.shape]
    dtypes = map(compat.v1().as_dtype, sparse + dense + ragged)
    return zip(keys, dtypes, [1] * len(sparse) + sizes + [1] * len(ragged))


def example(features: Iterable[_Feature], random: Any) -> bytes:
    made = compat.v1().train.Example()
    for key, dtype, count in features:
        feature = made.features.feature[key]
        if dtype.name == "string":
            feature.bytes_list.value[:] = [b"1"] * count
        elif dtype.is_floating:
            feature.float_list.value[:] = random.uniform(0.25, 0.75, count).tolist()
        else:
            feature.int64_list.value[:] = random.randint(0, 2, count).tolist()
    return bytes(made.SerializeToString())
