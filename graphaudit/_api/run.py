"""Becomes the user's script. It has no public function, since it never returns."""

import json
import os
from collections.abc import Sequence
from typing import NoReturn

from graphaudit._api.options import parse_size
from graphaudit._api.target import script_target
from graphaudit._live.child import become_probe
from graphaudit._live.interpreter import find_interpreter, tensorflow_version
from graphaudit._live.own_python import command_for
from graphaudit._model import versions
from graphaudit._model.errors import GraphAuditError
from graphaudit._rewrite.plan import fewest_elements


def run(
    script: str | None = None, args: Sequence[str] = (), *, module: str | None = None, python: str | None, min_size: str
) -> NoReturn:
    request = {"target": script_target(script, args, module), "min_size": parse_size(min_size)}
    _refuse_cluster()
    interpreter = find_interpreter(python)
    version = tensorflow_version(interpreter)
    if not versions.supports_run(version):
        raise GraphAuditError(
            f"{interpreter} has TensorFlow {version}, "
            f"and run is only tested with {' and '.join(versions.RUN_RELEASES)}. "
            "Pass one of those with --python, or train as usual and use `graphaudit rewrite` on the saves."
        )
    rules = {"fewest_elements": fewest_elements(version)}
    become_probe(interpreter, "run", {**request, **rules, "core": command_for("graphaudit._rewrite.helper")})


def _refuse_cluster() -> None:
    try:
        has_cluster = bool(json.loads(os.environ.get("TF_CONFIG") or "{}").get("cluster"))
    except (ValueError, AttributeError):
        has_cluster = False
    if has_cluster:
        raise GraphAuditError(
            "TF_CONFIG describes a cluster, and run works on one machine only. Unset it, or train without run."
        )
