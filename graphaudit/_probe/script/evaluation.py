"""Evaluates an estimator that was named on the command line."""

import functools
import importlib
import runpy
from typing import Any, Dict, Sequence

from .. import compat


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


def evaluate(estimator_name: str, input_name: str, arguments: Sequence[str]) -> None:
    loaded: Dict[str, Any] = {}
    estimator, input_fn = _resolve(estimator_name, loaded), _resolve(input_name, loaded)
    estimator = estimator if hasattr(estimator, "evaluate") else estimator(*arguments)
    if compat.needs_a_checkpoint(estimator) and not compat.v1().train.latest_checkpoint(estimator.model_dir):
        (getattr(estimator, "train", None) or estimator.fit)(input_fn=input_fn, steps=1)
    estimator.evaluate(input_fn=input_fn)
