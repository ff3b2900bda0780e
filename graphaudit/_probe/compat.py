"""Everything that differs between versions of TensorFlow."""

import importlib
import re
import sys
import traceback
from typing import Any, Callable, Iterable, List, Tuple

from . import hooks


class _LazyNumPy:
    """The script must import it first: it may set how many threads NumPy uses."""

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module("numpy"), name)


np: Any = _LazyNumPy()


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


def _in(modules: str, paths: str) -> List[str]:
    """Every place where some version keeps these functions."""
    full = [
        name if name.startswith(("tensorflow_", "h5py")) else "tensorflow.python." + name for name in modules.split()
    ]
    return [module + ":" + path for module in full for path in paths.split()]


def _estimator(module: str, paths: str) -> List[str]:
    return _in(f"estimator.{module} tensorflow_estimator.python.estimator.{module}", paths)


def estimator_method(name: str) -> List[str]:
    return _estimator("estimator", "Estimator." + name)


_STATE = "training.saver training.checkpoint_management checkpoint.checkpoint_management"
_OBJECTS = "training.checkpointable.util training.tracking.util checkpoint.checkpoint"
_FILES = "lib.io.file_io"

TRAIN_AND_EVALUATE = _estimator("training", "train_and_evaluate")
ARRAY_INPUTS = _estimator("inputs.numpy_io", "numpy_input_fn") + _estimator("inputs.pandas_io", "pandas_input_fn")
MONITORED_RUN = _in("training.monitored_session", "_HookedSession.run")
SESSION_RUN = _in("client.session", "BaseSession.run")
SESSION_CALLABLE = _in("client.session", "BaseSession._Callable.__call__")
IMPORTED_OPS = _in("framework.ops", "Graph._add_new_tf_operations")
FROM_GENERATOR = _in("data.ops.dataset_ops", "DatasetV2.from_generator Dataset.from_generator")
PYTHON_CALL = _in("ops.script_ops", "FuncRegistry.__call__")
FUNCTION_CALL = _in("eager.def_function eager.polymorphic_function.polymorphic_function", "Function.__call__")
FUNCTION_TRACE = _in("framework.func_graph", "func_graph_from_py_func")
TAPE_START = _in("eager.backprop", "GradientTape.__enter__")
TAPE_GRADIENT = _in("eager.backprop", "GradientTape.gradient")
PROFILER_START = _in("profiler.profiler_v2 eager.profiler", "start")
PROFILER_STOP = _in("profiler.profiler_v2 eager.profiler", "stop")
EAGER_DATASET = _in("data.ops.dataset_ops", "DatasetV2.__init__")
EAGER_ITERATOR = _in("data.ops.iterator_ops", "OwnedIterator.__init__ IteratorV2.__init__")
EAGER_NEXT = _in("data.ops.iterator_ops", "OwnedIterator._next_internal IteratorV2._next_internal")

MAKE_CONSTANT = _in("framework.constant_op", "_constant_impl")
IS_CONSTANT = _in("framework.constant_op", "is_constant")
CONSTANT_VALUE = _in("framework.tensor_util", "_ConstantValue")
CAPTURE_BY_VALUE = _in("framework.function", "_FuncGraph._add_op_and_parents")
SESSION_USES = SESSION_RUN + _in(
    "client.session", "BaseSession.partial_run_setup BaseSession.make_callable BaseSession._make_callable_from_options"
)
CLUSTER = _in("training.server_lib", "Server.__init__")
AS_GRAPH_DEF = _in("framework.ops", "Graph.as_graph_def")
EXPORT_META_GRAPH = _in("training.saver", "export_meta_graph")
ADD_META_GRAPH = _in("saved_model.builder_impl", "SavedModelBuilder.add_meta_graph _SavedModelBuilder.add_meta_graph")

FILE_REMOVALS = _in(_FILES, "delete_file delete_file_v2 delete_recursively delete_recursively_v2")
FILE_MOVES = _in(_FILES, "rename rename_v2")
FILE_COPIES = _in(_FILES, "copy copy_v2")
FILE_OPEN = _in(_FILES, "FileIO.__init__")
HDF5_OPEN = _in("h5py._hl.files", "File.__init__")
# Functions that write a save or a log, by the argument that says where.
WRITERS = {
    "save_path": _in("training.saver", "Saver.save"),
    "file_prefix": _in(_OBJECTS, "TrackableSaver.save CheckpointableSaver.save"),
    "save_dir": _in(_STATE, "_update_checkpoint_state update_checkpoint_state_internal"),
    "filename": _in("framework.meta_graph", "export_scoped_meta_graph"),
    "export_dir": _in("saved_model.builder_impl", "SavedModelBuilder.__init__ _SavedModelBuilder.__init__")
    + _in("saved_model.save", "save save_and_return_nodes"),
    "export_dir_base": _estimator("estimator", "Estimator.export_savedmodel Estimator._export_all_saved_models"),
    "logdir": _in("summary.writer.event_file_writer", "EventFileWriter.__init__")
    + _in("ops.summary_ops_v2", "create_file_writer create_file_writer_v2")
    + _in("framework.graph_io", "write_graph"),
}
READERS = {
    "save_path": _in("training.saver", "Saver.restore") + _in(_OBJECTS, "TrackableSaver.restore"),
    "checkpoint_dir": _in(_STATE, "get_checkpoint_state"),
    "checkpoint_prefix": _in(_STATE, "checkpoint_exists"),
    "path": _in(_FILES, "file_exists_v2"),
    "ckpt_dir_or_file": _in("training.checkpoint_utils", "_get_checkpoint_filename"),
    "filepattern": _in("training.py_checkpoint_reader pywrap_tensorflow_internal", "NewCheckpointReader"),
    "filename": _in("framework.meta_graph", "read_meta_graph_file"),
    "export_dir": _in("saved_model.loader_impl", "load SavedModelLoader.__init__") + _in("saved_model.load", "load"),
}


def release() -> Tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version())[:2])


def has_estimator() -> bool:
    return release() < (2, 16)


def evaluates_without_checkpoint() -> bool:
    return release() >= (1, 9)


def on_op_creation(around: Callable[..., Any]) -> None:
    """Every op that Python code makes passes through `around(original, graph, op_type, inputs, ...)`."""

    def install(ops: Any) -> None:
        hooks.wrap(
            ops.Graph, "_create_op_internal" if hasattr(ops.Graph, "_create_op_internal") else "create_op", around
        )

    hooks.when_imported("tensorflow.python.framework.ops", install)


def on_lazy_datasets(install: Callable[[Any], object]) -> None:
    """Before 1.14, a Dataset makes its op only when an iterator asks for it."""

    def check(module: Any) -> None:
        base = getattr(module, "DatasetV2", module.Dataset)
        if not hasattr(base, "_variant_tensor"):
            install(base)

    hooks.when_imported("tensorflow.python.data.ops.dataset_ops", check)


def plain_frames(stack: Any) -> List[Tuple[str, int, str]]:
    return [
        (one.filename, one.lineno, one.name) if hasattr(one, "lineno") else (one[0], one[1], one[2]) for one in stack
    ]


def original_frames() -> List[Tuple[str, int, str]]:
    """The stack, outermost first, with the code that AutoGraph generated mapped back to its source."""
    stacks = sys.modules.get("tensorflow.python.util.tf_stack")
    return plain_frames((stacks or traceback).extract_stack())


def python_function(token: str) -> Any:
    """What a py_func node calls."""
    return sys.modules["tensorflow.python.ops.script_ops"]._py_funcs._funcs.get(token)


def flatten(structure: Any) -> Any:
    return sys.modules["tensorflow.python.util.nest"].flatten(structure)


def runs_functions_eagerly() -> bool:
    """Then a call traces nothing, though the dataset functions inside it may."""
    switch = sys.modules.get("tensorflow.python.eager.polymorphic_function.eager_function_run")
    return bool(
        getattr(switch or sys.modules.get("tensorflow.python.eager.def_function"), "RUN_FUNCTIONS_EAGERLY", False)
    )


def tensor_proto() -> Any:
    return sys.modules["tensorflow.core.framework.tensor_pb2"].TensorProto


def root_graph(graph: Any) -> Any:
    """The graph that a session will run, around any functions; None if they are called eagerly."""
    if not graph.building_function:
        return graph
    if sys.modules["tensorflow.python.framework.ops"].executing_eagerly_outside_functions():
        return None
    while graph is not None and graph.building_function:
        graph = getattr(graph, "outer_graph", None) or getattr(graph, "_outer_graph", None)
    return graph


def allow_capture(function: Any, ops: List[Any]) -> None:
    name = (
        "_allowlisted_stateful_ops" if hasattr(function, "_allowlisted_stateful_ops") else "_whitelisted_stateful_ops"
    )
    setattr(function, name, [*getattr(function, name), *ops])


def hide_ops_from_seeds(extra_ops: Callable[[Any], int]) -> None:
    """TensorFlow 1 seeds each random op with the number of ops before it."""

    def install(ops: Any) -> None:
        last_id = getattr(ops.Graph, "_last_id", None)
        if isinstance(last_id, property):
            ops.Graph._last_id = property(lambda graph: last_id.__get__(graph) - extra_ops(graph))

    hooks.when_imported("tensorflow.python.framework.ops", install)


def purpose_of_constant(library_files: Iterable[str]) -> str:
    """What a constant is for, if the files between the script's line and its making tell."""
    files = " ".join(library_files)
    parts = {
        "variable": r"python/ops/(variables|resource_variable_ops|variable_scope)\.py",
        "table": r"python/ops/lookup_ops\.py",
        "dataset": r"python/data/util/structure\.py|python/data/ops/dataset_ops\.py",
    }
    return next((part for part, pattern in parts.items() if re.search(pattern, files)), "")


def only_logs_or_saves_graphs(filename: str) -> bool:
    """Whether this file of TensorFlow serialises a graph only for a save, or for TensorBoard."""
    return bool(
        re.search(r"tensorflow\w*/python/(training|summary|estimator|framework/meta_graph|ops/summary)", filename)
    )
