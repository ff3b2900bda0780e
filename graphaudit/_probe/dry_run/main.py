"""Runs a script with training capped at one step, and reports each stage of every Estimator call."""

import contextlib
import functools
import importlib
import os
import runpy
import threading
from typing import Any, Dict, Iterator, Optional

from .. import compat, frames, hooks, script
from ..channel import Channel
from ..inputs.introspection import mentions
from ..inputs.watcher import Inputs, queue_runners
from ..protect.redirect import Redirect

_SHOWN_METRIC_SIZE = 8


def main(channel: Channel, request: Dict[str, Any]) -> None:
    watcher = _Watcher(channel, request["scratch"])
    target = request["target"]
    work = functools.partial(_evaluate_directly if target.get("estimator") else script.execute, target)
    script.watch(channel, request, work, watcher.pulse, lambda: None)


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
    def __init__(self, method: str) -> None:
        self.method = method
        self.thread = threading.current_thread()
        self.steps = 0
        self.is_described = False


class _Watcher:
    def __init__(self, channel: Channel, scratch: str) -> None:
        self._channel, self._scratch = channel, scratch
        self._redirect, self._inputs = Redirect(channel, scratch), Inputs()
        self._call: Optional[_Call] = None
        self._results: Dict[Any, Any] = {}
        self._calls = self._session_runs = 0
        self._redirect.install()
        self._inputs.install_marks()
        self._inputs.install_counters()
        for method in ("train", "evaluate"):
            hooks.around(compat.estimator_method(method), functools.partial(self._train_or_evaluate, method))
        hooks.around(compat.estimator_method("predict"), self._predict)
        hooks.around(compat.estimator_method("_call_input_fn"), self._input_fn)
        hooks.around(compat.TRAIN_AND_EVALUATE, self._train_and_evaluate)
        hooks.around(compat.MONITORED_RUN, self._step)
        hooks.around(compat.SESSION_RUN, self._session_run)

    def pulse(self) -> Dict[str, Any]:
        call = self._call
        return {
            "steps": call.steps if call else None,
            "python_calls": self._inputs.python_calls,
            "generators": self._inputs.generators,
            "session_runs": self._session_runs,
        }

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

    def _begin(self, method: str, arguments: hooks.Arguments, site: Optional[frames.Frame]) -> _Call:
        if self._call is not None:
            # A listener evaluates in the middle of training, or predictions were left unread.
            self._end()
        estimator, checkpoint = arguments.get("self"), arguments.get("checkpoint_path")
        if method != "train" and not checkpoint:
            checkpoint = self._redirect.real_checkpoint(os.fsdecode(estimator.model_dir))
            arguments.set("checkpoint_path", checkpoint)
        self._inputs.generators = []
        self._call = _Call(method)
        self._channel.send("call", method=method, site=site, checkpoint=checkpoint, step_limit=arguments.get("steps"))
        return self._call

    def _end(self, metrics: Any = None) -> None:
        call, self._call = self._call, None
        shown = {str(name): _plain(value) for name, value in (metrics or {}).items()}
        self._channel.send("returned", steps=call.steps if call else 0, metrics=shown)

    def _train_or_evaluate(self, method: str, original: Any, *args: Any, **kwargs: Any) -> Any:
        arguments = hooks.Arguments(original, args, kwargs)
        estimator, input_fn = arguments.get("self"), arguments.get("input_fn")
        function = getattr(input_fn, "func", input_fn)
        code = (getattr(function, "__code__", None), getattr(function, "site", None))
        owner = estimator.model_dir if method == "train" else arguments.get("name")
        key = (method, tuple(frames.stack()), code, owner, arguments.get("steps") is None)
        if key in self._results:
            self._channel.send("repeated", method=method)
            return estimator if method == "train" else dict(self._results[key])
        own = self._begin(method, arguments, frames.site())
        with self._redirect.estimator_in_scratch(estimator):
            result = arguments.call()
        self._results[key] = None if method == "train" else dict(result)
        if self._call is own:
            self._end(self._results[key])
        return result

    def _predict(self, original: Any, *args: Any, **kwargs: Any) -> Iterator[Any]:
        arguments, site = hooks.Arguments(original, args, kwargs), frames.site()

        def watched() -> Iterator[Any]:
            call = self._begin("predict", arguments, site)
            # The script may take only as many predictions as it wants.
            with contextlib.suppress(GeneratorExit):
                yield from arguments.call()
            if self._call is call:
                self._end()

        return watched()

    def _input_fn(self, original: Any, estimator: Any, input_fn: Any, *args: Any, **kwargs: Any) -> Any:
        self._channel.send("phase", phase="input_fn", site=frames.definition(input_fn))
        result = original(estimator, input_fn, *args, **kwargs)
        made = [frames.users(tensor.op.traceback) for tensor in _flatten(result) if hasattr(tensor, "op")]
        outside = len(frames.stack())
        self._channel.send(
            "phase", phase="setup", site=next((stack[0] for stack in made if len(stack) > outside), None)
        )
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
            session._should_stop = True
        return result

    def _describe(self, session: Any, fetches: Any) -> None:
        self._calls += 1
        path = os.path.join(self._scratch, f"graph-{self._calls}.pb")
        with open(path, "wb") as file:
            file.write(session.graph.as_graph_def().SerializeToString())
        names = [getattr(fetch, "op", fetch) for fetch in _flatten(fetches)]
        tensors = [getattr(name, "name", None) or name for name in names]
        may_stop = any(mentions(hook.after_run, {"request_stop"}, in_libraries=True) for hook in session._hooks)
        runners = queue_runners(session.graph)
        self._channel.send("graph", path=path, fetches=tensors, runners=runners, hook_may_stop=may_stop)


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
