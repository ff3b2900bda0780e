"""Describes the input pipelines that a script runs, and measures how long its steps wait for them."""

import inspect
import os
import time
import weakref
from typing import Any, Dict, Iterator

from .. import compat, events, frames
from ..arguments import Arguments
from ..channel import Channel
from ..hooks import Hook, Layer, around
from ..inputs import datasets
from .steps import Steps

_WAITING_OPS = ("IteratorGetNext", "QueueDequeue")
_MOST_GRAPHS, _MOST_DATASETS = 4, 16


class Feeding:
    def __init__(self, channel: Channel, steps: Steps, scratch: str) -> None:
        self._channel, self._steps, self._scratch = channel, steps, scratch
        self._waiting_ops: Any = weakref.WeakKeyDictionary()
        self._graphs = 0
        self._iterated: Dict[Any, None] = {}
        self._waited = 0.0
        steps.gauges["waited"] = lambda: self._waited

    def hooks(self) -> Iterator[Hook]:
        yield Hook(compat.EAGER_ITERATOR, Layer.OBSERVE, around(self._iterating))
        yield Hook(compat.EAGER_NEXT, Layer.OBSERVE, self._timing)

    def inspect_run(self, original: Any, session: Any, *args: Any, **kwargs: Any) -> Any:
        """For an occasional Session.run: TensorFlow's own timings then show what the step waited for."""
        graph, arguments = session.graph, Arguments(original, (session, *args), kwargs)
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
            self._channel.send(events.StepWaited(self._steps.count, max(waits) / 1e6))
        return result

    def _send_graph(self, graph: Any) -> None:
        if self._waiting_ops[graph] and self._graphs < _MOST_GRAPHS:
            self._graphs += 1
            path = os.path.join(self._scratch, f"graph-{os.getpid()}-{self._graphs}.pb")
            try:
                data = graph.as_graph_def().SerializeToString()
            except Exception:
                # Past 2 GiB. The script may never have needed to serialise it.
                return
            with open(path, "wb") as file:
                file.write(data)
            self._channel.send(events.InputGraphWritten(path))

    def _iterating(self, original: Any, iterator: Any, dataset: Any = None, *args: Any, **kwargs: Any) -> None:
        original(iterator, dataset, *args, **kwargs)
        site = datasets.site_of(dataset)
        if dataset is not None and site not in self._iterated and len(self._iterated) < _MOST_DATASETS:
            self._iterated[site] = None
            self._channel.send(events.DatasetIterated(tuple(datasets.describe(dataset))))

    def _timing(self, original: Any) -> Any:
        iterators_file = inspect.unwrap(original).__code__.co_filename

        def next_element(iterator: Any) -> Any:
            caller = frames.caller(passing_over=iterators_file)
            self._steps.tick((caller.f_code, caller.f_lasti))
            started = time.perf_counter()
            try:
                return original(iterator)
            finally:
                self._waited += time.perf_counter() - started

        return next_element
