"""Describes the input pipelines that a script runs, and measures how long its steps wait for them."""

import os
import sys
import time
import weakref
from typing import Any, Dict, List

from .. import compat, frames, hooks
from ..channel import Channel
from .steps import Steps

_WAITING_OPS = ("IteratorGetNext", "QueueDequeue")
_MOST_GRAPHS, _MOST_DATASETS, _MOST_STAGES = 4, 16, 200
# The attributes of each kind of Dataset that its op takes as inputs, in order.
_ARGUMENTS = {
    "Repeat": ["_count"], "Take": ["_count"], "Skip": ["_count"], "Cache": ["_filename"], "Shuffle": ["_buffer_size"],
    "Batch": ["_batch_size"], "PaddedBatch": ["_batch_size"], "Prefetch": ["_buffer_size"],
    "Range": ["_start", "_stop", "_step"],
}  # fmt: skip


class Feeding:
    def __init__(self, channel: Channel, steps: Steps, scratch: str) -> None:
        self._channel, self._steps, self._scratch = channel, steps, scratch
        self._waiting_ops: Any = weakref.WeakKeyDictionary()
        self._graphs = 0
        self._iterated: Dict[Any, None] = {}
        self._waited = 0.0

    def install(self) -> None:
        hooks.around(compat.EAGER_DATASET, self._made)
        hooks.around(compat.EAGER_ITERATOR, self._iterating)
        hooks.instead(compat.EAGER_NEXT, self._timing)
        self._steps.gauges["waited"] = lambda: self._waited

    def inspect_run(self, original: Any, session: Any, *args: Any, **kwargs: Any) -> Any:
        """For an occasional Session.run: TensorFlow's own timings then show what the step waited for."""
        graph, arguments = session.graph, hooks.Arguments(original, (session, *args), kwargs)
        if graph not in self._waiting_ops:
            self._waiting_ops[graph] = {op.name for op in graph.get_operations() if op.type.startswith(_WAITING_OPS)}
            self._send_graph(graph)
        options = arguments.get("options")
        if not self._waiting_ops[graph] or (options is not None and options.ByteSize()):
            return arguments.call()
        tf = compat.v1()
        timings = tf.RunMetadata()
        arguments.set("options", tf.RunOptions(trace_level=tf.RunOptions.SOFTWARE_TRACE))
        arguments.set("run_metadata", timings)
        result = arguments.call()
        nodes = [node for device in timings.step_stats.dev_stats for node in device.node_stats]
        waits = [node.all_end_rel_micros for node in nodes if node.node_name.split(":")[0] in self._waiting_ops[graph]]
        if waits:
            self._channel.send("waited", step=self._steps.count, seconds=max(waits) / 1e6)
        return result

    def _send_graph(self, graph: Any) -> None:
        if self._waiting_ops[graph] and self._graphs < _MOST_GRAPHS:
            self._graphs += 1
            path = os.path.join(self._scratch, f"graph-{self._graphs}.pb")
            try:
                data = graph.as_graph_def().SerializeToString()
            except Exception:
                # Past 2 GiB. The script may never have needed to serialise it.
                return
            with open(path, "wb") as file:
                file.write(data)
            self._channel.send("graph", path=path)

    @staticmethod
    def _made(original: Any, dataset: Any, *args: Any, **kwargs: Any) -> None:
        original(dataset, *args, **kwargs)
        dataset.__dict__["_graphaudit_site"] = frames.site()

    def _iterating(self, original: Any, iterator: Any, dataset: Any = None, *args: Any, **kwargs: Any) -> None:
        original(iterator, dataset, *args, **kwargs)
        site = getattr(dataset, "_graphaudit_site", None)
        if dataset is not None and site not in self._iterated and len(self._iterated) < _MOST_DATASETS:
            self._iterated[site] = None
            self._channel.send("dataset", stages=_describe(dataset))

    def _timing(self, original: Any) -> Any:
        def next_element(iterator: Any) -> Any:
            caller = sys._getframe(2)
            self._steps.tick((caller.f_code, caller.f_lasti))
            started = time.perf_counter()
            try:
                return original(iterator)
            finally:
                self._waited += time.perf_counter() - started

        return next_element


def _describe(dataset: Any) -> List[Dict[str, Any]]:
    """An eager dataset has no graph, and serialising one would copy its data. The first stage is the last applied."""
    datasets, stages = [dataset], []
    for current in datasets:
        while hasattr(current, "_dataset") and type(current).__name__ == "DatasetV1Adapter":
            current = current._dataset  # noqa: PLW2901
        kind = (
            type(current).__name__.lstrip("_").replace("DatasetV2", "").replace("DatasetV1", "").replace("Dataset", "")
        )
        sources = list(current._inputs()) if len(datasets) < _MOST_STAGES else []
        specs = compat.flatten(current.element_spec)
        function = getattr(getattr(getattr(current, "_map_func", None), "function", None), "graph", None)
        stages.append(
            {
                "kind": kind,
                "site": getattr(current, "_graphaudit_site", None),
                "inputs": list(range(len(datasets), len(datasets) + len(sources))),
                "arguments": [_scalar(getattr(current, name, None)) for name in _ARGUMENTS.get(kind, ())],
                "rows": _dimensions(current._tensors[0])[:1] if kind == "TensorSlice" else None,
                "shapes": [_dimensions(spec) for spec in specs],
                "dtypes": [getattr(getattr(spec, "dtype", None), "name", "") for spec in specs],
                "function_ops": sorted({op.type for op in function.get_operations()}) if function else [],
            }
        )
        datasets += sources
    return stages


def _dimensions(value: Any) -> List[int]:
    shape = getattr(value, "shape", None)
    return [-1] if shape is None or shape.ndims is None else [-1 if size is None else size for size in shape.as_list()]


def _scalar(value: Any) -> Any:
    value = value.numpy() if hasattr(value, "numpy") else value
    return os.fsdecode(value) if isinstance(value, bytes) else int(value) if hasattr(value, "__index__") else None
