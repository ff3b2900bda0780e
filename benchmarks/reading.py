"""Graphs that are large because of a few large constants."""

from pathlib import Path

from benchmarks.measure import Bench, baseline, graphaudit

CONSTANT = 100_000_000


def compare(bench: Bench, command: list[object], files: list[Path]) -> None:
    floor = bench.time("read once and hash", baseline("floor", *files))
    ours = bench.time("graphaudit", command)
    script = bench.time("plain script", baseline("script", *files), repeats=2)
    tensorflow = bench.time("import_meta_graph", baseline("import_meta_graph", *files, python=bench.python), repeats=1)
    bench.check("time, as a multiple of the floor", ours.seconds / floor.seconds, at_most=2)
    bench.check("times faster than the script", script.seconds / ours.seconds, at_least=8)
    bench.check("times faster than import_meta_graph", tensorflow.seconds / ours.seconds)
    bench.check("peak memory in MB", ours.megabytes, at_most=64)


def run(bench: Bench) -> None:
    bench.heading("size of one 1.9 GB .meta")
    large = bench.workload("repeated_constants", "one/model-1.meta", 19, CONSTANT)
    compare(bench, graphaudit("size", large), [large])

    bench.heading("audit of five saves, 200 MB to 1 GB")
    saves = [
        bench.workload("repeated_constants", f"five/model-{save}.meta", 2 * save, CONSTANT) for save in range(1, 6)
    ]
    compare(bench, graphaudit("audit", saves[0].parent), saves)

    bench.heading("a typical 1.5 MB .meta")
    typical = bench.workload("small_nodes", "typical/model-1.meta", 6500)
    bench.time("size", graphaudit("size", typical))
    bench.time("audit", graphaudit("audit", typical))
