"""Says which tf.functions are traced again and again, and what changes between the calls."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import pairwise
from typing import NamedTuple

from graphaudit._model.live import Location, Retrace
from graphaudit._model.result import Finding

# A flag such as `training`, times a last short batch, makes four traces.
_MANY = 5
_FEW_NUMBERS = 3
_HOW = {
    "number": "is a Python number that changes",
    "value": "is a Python value that changes",
    "length": "is a list or dict whose length changes",
    "shape": "changes its shape",
    "dtype": "changes its dtype",
    "object": "is a new Python object each time",
}
_AS_TENSOR = "Pass a tensor, whose value needs no new trace:\n  step(tf.constant(value))"
_FIXES = {
    "number": _AS_TENSOR,
    "value": _AS_TENSOR,
    "length": _AS_TENSOR + "\nIf its length varies too, give the function an input_signature with None for it.",
    "shape": "Leave the changing dimension open:\n  "
    "@tf.function(input_signature=[tf.TensorSpec([None, 128], tf.float32)])",
    "dtype": "Cast the argument to one dtype before the call.",
    "object": "Pass the same object each time, or only the tensors in it.",
    "anew": "Create the function, or the Keras model, "
    "once before the loop:\n  step = tf.function(train_step)    # once",
}


class Trace(NamedTuple):
    """A call that had to be traced. The two traces of a first call that creates variables are one of these."""

    function: int
    name: str
    definition: Location | None
    site: Location | None
    arguments: dict[str, list[str]]


def find_retraces(traces: Sequence[Trace], reused: Set[int]) -> list[tuple[Retrace, Finding]]:
    """`reused` are the functions that were called again after a newer one had been made from the same code."""
    by_function, by_code = defaultdict(list), defaultdict(dict)  # type: ignore[var-annotated]
    for trace in traces:
        by_function[trace.function].append(trace)
        by_code[trace.name, trace.definition, trace.site][trace.function] = trace
    found = [one for group in by_function.values() for one in _changing_arguments(group)]
    for functions in by_code.values():
        if len(functions) >= _MANY and reused.isdisjoint(functions):
            found.append(_report(list(functions.values()), None, "anew", "the function is created anew each time"))
    worst: dict[object, tuple[Retrace, Finding]] = {}
    for retrace, finding in sorted(found, key=lambda pair: -pair[0].count):
        worst.setdefault((retrace.function, retrace.location, retrace.argument), (retrace, finding))
    return list(worst.values())


def _changing_arguments(traces: list[Trace]) -> Iterator[tuple[Retrace, Finding]]:
    changes: Counter[tuple[str, str]] = Counter()
    for before, after in pairwise(traces):
        changes.update(
            (name, part[0]) for name, part in after.arguments.items() if before.arguments.get(name, part) != part
        )
    # Python gives a new object the address of one that it has just freed.
    unseen = [(name, part[0]) for name, part in traces[-1].arguments.items() if part[0] == "object"]
    name, aspect = changes.most_common(1)[0][0] if changes else unseen[0] if unseen else ("", "")
    values = list(dict.fromkeys(trace.arguments[name][1] for trace in traces if name in trace.arguments))
    if len(traces) >= _MANY or (aspect == "number" and len(values) >= _FEW_NUMBERS):
        examples = "" if aspect == "object" else f": {', '.join(values[:3])}{', ...' * (len(values) > 3)}"
        reason = f"{name.strip()} {_HOW[aspect]}{examples}" if name else "no argument was seen to change"
        yield _report(traces, name.strip() or None, aspect, reason)


def _report(traces: list[Trace], argument: str | None, aspect: str, reason: str) -> tuple[Retrace, Finding]:
    site = Counter(trace.site for trace in traces).most_common(1)[0][0]
    retrace = Retrace(traces[0].name, len(traces), reason, argument, site)
    finding = Finding(
        "retracing",
        "warning" if len(traces) >= _MANY else "info",
        f"{retrace.function}() was traced {retrace.count:,} times, because {reason}. Each trace costs time and memory.",
        _FIXES.get(aspect, "Give the function an input_signature, so that a call that does not fit it raises."),
        {"function": retrace.function, "count": retrace.count, "argument": argument, "location": site},
    )
    return retrace, finding
