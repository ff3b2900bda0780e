"""Runs a script with training capped at one step, and reports each stage of every Estimator call."""

import contextlib
import functools
import importlib
import os
import runpy
import threading
from typing import Any, Callable, Dict, Iterator, Optional

from .. import compat, events, frames
from ..arguments import Arguments
from ..channel import Channel
from ..events import Frame
from ..hooks import Hook, Layer, Target, around
from ..inputs.introspection import mentions
from ..inputs.watcher import Inputs, queue_runners
from ..protect.places import is_remote
from ..watching import Watcher

_SHOWN_METRIC_SIZE = 8


def main(channel: Channel, request: Dict[str, Any]) -> None:
    _DryRun(channel, request).watch()


def _resolve(reference: str, loaded: Dict[str, Any]) -> Any:
    where, name = reference.rsplit(":", 1)
    if where not in loaded:
        loaded[where] = (
            runpy.run_path(where, run_name="graphaudit_target")
            if where.endswith(".py")
            else vars(importlib.import_module(where))
        )
    first, *rest = name.split(".")
    if first not in loaded[where]:
        raise NameError(f"{where} has no {first}")
    return functools.reduce(getattr, rest, loaded[where][first])


def _evaluate_directly(target: Dict[str, Any]) -> None:
    loaded: Dict[str, Any] = {}
    estimator, input_fn = _resolve(target["estimator"], loaded), _resolve(target["input_fn"], loaded)
    estimator = estimator if hasattr(estimator, "evaluate") else estimator(*target["arguments"])
    if not compat.evaluates_without_checkpoint() and not estimator.latest_checkpoint():
        estimator.train(input_fn, steps=1)
    estimator.evaluate(input_fn)


class _Call:
    def __init__(self, method: events.Method) -> None:
        self.method = method
        self.thread = threading.current_thread()
        self.steps = 0
        self.is_described = False


class _DryRun(Watcher):
    def __init__(self, channel: Channel, request: Dict[str, Any]) -> None:
        super().__init__(channel, request)
        self._inputs = Inputs()
        self._first_checkpoints: Dict[str, Optional[str]] = {}  # by model folder
        self._call: Optional[_Call] = None
        self._results: Dict[Any, Any] = {}
        self._calls = self._session_runs = 0

    def hooks(self) -> Iterator[Hook]:
        yield from self._inputs.marking_hooks()
        yield from self._inputs.counting_hooks()
        own: Dict[Target, Callable[..., Any]] = {
            compat.ESTIMATOR_TRAIN: functools.partial(self._train_or_evaluate, "train"),
            compat.ESTIMATOR_EVALUATE: functools.partial(self._train_or_evaluate, "evaluate"),
            compat.ESTIMATOR_PREDICT: self._predict,
            compat.ESTIMATOR_INPUT: self._input_fn,
            compat.TRAIN_AND_EVALUATE: self._train_and_evaluate,
            compat.MONITORED_RUN: self._step,
            compat.SESSION_RUN: self._session_run,
        }
        yield from (Hook(target, Layer.OBSERVE, around(function)) for target, function in own.items())

    def work(self) -> None:
        if self.request["target"].get("estimator"):
            _evaluate_directly(self.request["target"])
        else:
            super().work()

    def progress(self) -> events.CallProgress:
        call, inputs = self._call, self._inputs
        passes = tuple(map(tuple, inputs.generators))
        return events.CallProgress(call.steps if call else 0, inputs.python_calls, passes, self._session_runs)

    def _session_run(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        self._session_runs += 1
        return original(*args, **kwargs)

    @staticmethod
    def _train_and_evaluate(_: Any, estimator: Any, train_spec: Any, eval_spec: Any) -> Any:
        """The real one skips evaluation when training is skipped, and in 1.6 loops when it is capped."""
        estimator.train(train_spec.input_fn, hooks=train_spec.hooks, max_steps=train_spec.max_steps)
        return estimator.evaluate(
            eval_spec.input_fn, steps=eval_spec.steps, hooks=eval_spec.hooks, name=eval_spec.name
        ), []

    def _begin(self, method: events.Method, arguments: Arguments, site: Optional[Frame]) -> _Call:
        if self._call is not None:
            # A listener evaluates in the middle of training, or predictions were left unread.
            self._end()
        estimator, checkpoint = arguments.get("self"), arguments.get("checkpoint_path")
        first = self._first_checkpoint(os.fsdecode(estimator.model_dir))
        if method != "train" and not checkpoint:
            checkpoint = first
            arguments.set("checkpoint_path", checkpoint)
        self._inputs.generators = []
        self._call = _Call(method)
        self.channel.send(events.CallStarted(method, site, checkpoint, arguments.get("steps")))
        return self._call

    def _first_checkpoint(self, folder: str) -> Optional[str]:
        """The latest save from before the capped training, unless the script has removed it since."""
        tf = compat.v1()
        try:
            if folder not in self._first_checkpoints:
                self._first_checkpoints[folder] = tf.train.latest_checkpoint(folder)
            prefix = self._first_checkpoints[folder]
            if not prefix or not (tf.gfile.Exists(prefix + ".index") or tf.gfile.Glob(prefix)):
                return None
        except tf.errors.OpError:
            return None
        return prefix if is_remote(prefix) else os.path.realpath(prefix)

    def _end(self, metrics: Any = None) -> None:
        call, self._call = self._call, None
        shown = {str(name): _plain(value) for name, value in (metrics or {}).items()}
        self.channel.send(events.CallReturned(call.steps if call else 0, shown))

    def _train_or_evaluate(self, method: events.Method, original: Any, *args: Any, **kwargs: Any) -> Any:
        arguments = Arguments(original, args, kwargs)
        estimator, input_fn = arguments.get("self"), arguments.get("input_fn")
        function = getattr(input_fn, "func", input_fn)
        code = (getattr(function, "__code__", None), getattr(function, "site", None))
        owner = estimator.model_dir if method == "train" else arguments.get("name")
        key = (method, frames.stack(), code, owner, arguments.get("steps") is None)
        if key in self._results:
            self.channel.send(events.CallRepeated(method))
            return estimator if method == "train" else dict(self._results[key])
        own = self._begin(method, arguments, frames.site())
        with compat.keeping_all_checkpoints(estimator):
            result = arguments.call()
        self._results[key] = None if method == "train" else dict(result)
        if self._call is own:
            self._end(self._results[key])
        return result

    def _predict(self, original: Any, *args: Any, **kwargs: Any) -> Iterator[Any]:
        arguments, site = Arguments(original, args, kwargs), frames.site()

        def watched() -> Iterator[Any]:
            call = self._begin("predict", arguments, site)
            # The script may take only as many predictions as it wants.
            with contextlib.suppress(GeneratorExit):
                yield from arguments.call()
            if self._call is call:
                self._end()

        return watched()

    def _input_fn(self, original: Any, estimator: Any, input_fn: Any, *args: Any, **kwargs: Any) -> Any:
        self.channel.send(events.PhaseEntered("input_fn", frames.definition(input_fn)))
        result = original(estimator, input_fn, *args, **kwargs)
        made = [frames.users(tensor.op.traceback) for tensor in _flatten(result) if hasattr(tensor, "op")]
        outside = len(frames.stack())
        site = next((stack[0] for stack in made if len(stack) > outside), None)
        self.channel.send(events.PhaseEntered("setup", site))
        return result

    def _step(self, original: Any, session: Any, fetches: Any, *args: Any, **kwargs: Any) -> Any:
        call = self._call
        if call is None or call.thread is not threading.current_thread():
            return original(session, fetches, *args, **kwargs)
        if not call.is_described:
            call.is_described = True
            self._describe(session, fetches)
        result = original(session, fetches, *args, **kwargs)
        call.steps += 1
        if call.method == "train":
            compat.stop_after_this_step(session)
        return result

    def _describe(self, session: Any, fetches: Any) -> None:
        self._calls += 1
        path = os.path.join(self.request["scratch"], f"graph-{self._calls}.pb")
        with open(path, "wb") as file:
            file.write(session.graph.as_graph_def().SerializeToString())
        names = [getattr(fetch, "op", fetch) for fetch in _flatten(fetches)]
        tensors = tuple(str(getattr(name, "name", None) or name) for name in names)
        after_runs = [hook.after_run for hook in compat.session_hooks(session)]
        may_stop = any(mentions(after_run, {"request_stop"}, in_libraries=True) for after_run in after_runs)
        self.channel.send(events.StepsBegan(path, tensors, tuple(queue_runners(session.graph)), may_stop))


def _flatten(value: Any) -> Iterator[Any]:
    if isinstance(value, (dict, list, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _flatten(item)
    elif value is not None:
        yield value


def _plain(value: Any) -> Any:
    if isinstance(value, bytes) or getattr(value, "size", 1) > _SHOWN_METRIC_SIZE:
        return None
    return value.tolist() if hasattr(value, "tolist") else value
