"""What is wrong with a tf.data pipeline, whether it was saved or seen running."""

from collections.abc import Iterator, Sequence

from graphaudit._analysis.causes import fixes
from graphaudit._analysis.graph import constants
from graphaudit._analysis.pipelines.labels import Locate, label, where
from graphaudit._analysis.pipelines.length import ENDLESS_UNLESS_EMPTY, Lengths
from graphaudit._analysis.pipelines.stages import Pipelines, Stage
from graphaudit._model.graph import Graph, Tensor
from graphaudit._model.result import Finding, Severity
from graphaudit._model.units import GIB, LARGE_CONSTANT, MIB, format_bytes

_MAPS = ("Map", "ParallelMap", "MapAndBatch")


def saved_input_findings(graph: Graph) -> list[Finding]:
    """Embedded data is left to the check of large constants."""
    if "MakeIterator" not in graph.nodes.ops and "OneShotIterator" not in graph.nodes.ops:
        return []
    sources = [stage for stages in Pipelines(graph).by_iterator().values() for stage in stages]
    found = input_findings(sources, graph.tensorflow_version, lambda *_: None)
    return [
        Finding(finding.code, finding.severity, finding.message, finding.fix, {**finding.evidence, "path": graph.path})
        for finding in found
        if finding.code != "large-constant"
    ]


def input_findings(sources: Sequence[Stage], version: str | None, locate: Locate) -> list[Finding]:
    """One finding for each kind of fault and line. A pipeline that repeats for ever is normal."""
    lengths = Lengths(generators_restart=True)
    found: dict[object, Finding] = {}
    for source in sources:
        checks = [check for stage in source.walk() for check in _memory(stage, lengths)] + list(_speed(source, version))
        for stage, code, severity, message, fix in checks:
            location = where(stage, locate)
            key = (code, location if severity != "info" else None)
            found.setdefault(key, Finding(code, severity, message, fix, {"name": stage.name, "location": location}))
    return list(found.values())


def is_memory_cache(stage: Stage) -> bool:
    return stage.kind == "Cache" and stage.argument(0) == b""


def caches_endless_input(stage: Stage, lengths: Lengths) -> bool:
    return stage.kind == "Cache" and bool(stage.inputs) and lengths.of(stage.inputs[0]).kind >= ENDLESS_UNLESS_EMPTY


Check = tuple[Stage, str, Severity, str, str]


def _memory(stage: Stage, lengths: Lengths) -> Iterator[Check]:
    embedded = sum(argument.stored_bytes for argument in stage.arguments if isinstance(argument, Tensor))
    if stage.kind in ("TensorSlice", "Tensor") and embedded >= LARGE_CONSTANT:
        message = f"{label(stage)} embeds {format_bytes(embedded)} of data in the graph, and so in every save."
        yield (
            stage,
            "large-constant",
            "warning" if embedded >= MIB else "info",
            message,
            fixes.for_roles([constants.DATASET]),
        )
    if caches_endless_input(stage, lengths):
        store = "memory" if is_memory_cache(stage) else "its file"
        message = f"cache() comes after an endless repeat(), so it is never complete and {store} grows with every step."
        yield (
            stage,
            "cache-after-repeat",
            "warning",
            message,
            fixes.CACHE_BEFORE_REPEAT,
        )
        return
    rows, size = lengths.of(stage.inputs[0]).rows if stage.inputs else None, stage.element_bytes()
    if stage.kind in ("Shuffle", "ShuffleAndRepeat") and isinstance(buffer := stage.argument(0), int):
        held, fix = (
            min(buffer, rows or buffer),
            "Shuffle file names or indices before decoding, with a smaller buffer after it.",
        )
        limit = "" if rows else "up to "
    elif is_memory_cache(stage) and rows:
        held, fix, limit = (
            rows,
            "Cache to a file, or before the step that enlarges the data:\n  dataset.cache(path)",
            "",
        )
    else:
        return
    if size and held * size >= GIB:
        yield (
            stage,
            "large-buffer",
            "warning",
            f"{label(stage)} will hold {limit}{format_bytes(held * size)} in memory.",
            fix,
        )


def _works_ahead(stage: Stage) -> bool:
    """TensorFlow fuses a map and the batch after it into one stage with threads of its own."""
    is_fused = stage.kind == "Batch" and any(source.kind == "Map" for source in stage.inputs)
    return is_fused or stage.kind in ("Prefetch", "MapAndBatch") or stage.kind.startswith("Parallel")


def _speed(source: Stage, version: str | None) -> Iterator[Check]:
    stages = list(source.walk())
    # From_generator is a map of a py_func too, in TensorFlow 1.6, but the user did not write it.
    maps = [
        stage for stage in stages if stage.kind in _MAPS and not any(other.kind == "Tensor" for other in stage.inputs)
    ]
    python = [stage for stage in maps if any("PyFunc" in op for op in stage.function_ops)]
    for stage in python:
        if not (stage.may_stop and stage.inputs and stage.inputs[0].kind == "Repeat"):
            message = (
                "a map() calls py_func, so its Python code runs on one "
                "thread at a time, whatever num_parallel_calls says."
            )
            yield (
                stage,
                "py-func-in-map",
                "info",
                message,
                "If steps wait for input, write that function with TensorFlow ops.",
            )
    # Recent versions add both of these by themselves.
    if not (version or "").startswith("1."):
        return
    for stage in maps:
        if (
            stage.kind == "Map"
            and stage not in python
            and any("Decode" in op or "Parse" in op or "Resize" in op for op in stage.function_ops)
        ):
            fix = "If steps wait for input:\n  dataset.map(function, num_parallel_calls=4)"
            yield stage, "serial-map", "info", "a map() decodes one element at a time.", fix
    does_work = bool(maps) or any(stage.kind in ("TextLine", "TFRecord", "Generator") for stage in stages)
    if does_work and not any(map(_works_ahead, stages)):
        fix = "If steps wait for input, end the pipeline with:\n  dataset = dataset.prefetch(1)"
        yield (
            source,
            "no-prefetch",
            "info",
            "the input has no prefetch(), so each batch is only prepared when a step asks for it.",
            fix,
        )
