"""Prints the name of every op of this TensorFlow that makes a dataset."""

import importlib

from graph_mode import IS_V2
from tensorflow.core.framework import op_def_pb2, types_pb2

api = importlib.import_module("tensorflow.python." + ("client.pywrap_tf_session" if IS_V2 else "pywrap_tensorflow"))
for op in op_def_pb2.OpList.FromString(api.TF_GetBuffer(api.TF_GetAllOpList())).op:
    if op.name.rstrip("V234").endswith("Dataset") and [one.type for one in op.output_arg] == [types_pb2.DT_VARIANT]:
        print(op.name)
