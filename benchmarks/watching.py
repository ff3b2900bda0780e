"""What `dry-run` and `trace` cost, and whether their advice about input holds."""

import time

from benchmarks.measure import HERE, Bench, graphaudit

SCRIPTS = HERE / "scripts"


def run(bench: Bench) -> None:
    bench.heading("dry-run of an endless input")
    first_step = bench.figures(graphaudit("dry-run", "--python", bench.python, SCRIPTS / "endless.py"))["first_step"]
    bench.check("seconds from the first step to the exit", time.time() - first_step, at_most=2)

    bench.heading("trace of a healthy loop")
    traced = graphaudit("trace", "--python", bench.python, SCRIPTS / "healthy_loop.py")
    overhead = bench.figures([*traced, "overhead"])
    bench.check("milliseconds a step", 1000 * overhead["step"])
    bench.check("percent added", 100 * (overhead["ratio"] - 1), at_most=5)
    memory = bench.figures([*traced, "memory"])
    bench.check("MB gained over a million steps", (memory["late"] - memory["early"]) / 1e6, at_most=2)

    bench.heading("input pipelines: times faster with each change")
    for change, ratio in bench.figures([bench.python, SCRIPTS / "pipelines.py"]).items():
        bench.check(change, ratio)
