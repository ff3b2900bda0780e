"""Everything that differs between versions of TensorFlow."""

import importlib
from typing import Any


def v1() -> Any:
    """The TensorFlow 1 interface."""
    tensorflow = importlib.import_module("tensorflow")
    return getattr(getattr(tensorflow, "compat", None), "v1", tensorflow)


def version() -> str:
    return str(importlib.import_module("tensorflow").__version__)


def unoptimised_config() -> Any:
    """One thread and no graph rewriting, which would turn `x / constant` into a product with other last bits."""
    tf = v1()
    config = tf.ConfigProto(allow_soft_placement=True, inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    rewriting = config.graph_options.rewrite_options
    for field in rewriting.DESCRIPTOR.fields:
        if field.enum_type is not None and field.enum_type.name == "Toggle":
            setattr(rewriting, field.name, rewriting.OFF)
    rewriting.disable_model_pruning = True
    if hasattr(rewriting, "disable_meta_optimizer"):
        rewriting.disable_meta_optimizer = True
    return config
