"""Graphs that are large in other ways: many nodes, many saves, text, strings, and many variables."""

from benchmarks.measure import Bench, baseline, graphaudit


def many_nodes(bench: Bench) -> None:
    bench.heading("1,000,000 small nodes")
    tenth = bench.workload("small_nodes", "tenth/model-1.meta", 100_000)
    old, new = (bench.workload("small_nodes", f"million/model-{extra}.meta", 1_000_000 + extra) for extra in (0, 1000))
    script = bench.time("plain script", baseline("script", old), repeats=2)
    size = bench.time("size", graphaudit("size", old), repeats=2)
    small = bench.time("size of 100,000", graphaudit("size", tenth), repeats=2)
    both = bench.time("plain script, two files", baseline("script", old, new), repeats=1)
    diff = bench.time("diff", graphaudit("diff", old, new), repeats=1)
    bench.check("size: times faster than the script", script.seconds / size.seconds, at_least=2)
    bench.check("size: share of the script's memory", size.megabytes / script.megabytes, at_most=0.25)
    bench.check("size: time, as a multiple of 100,000", size.seconds / small.seconds, at_most=12)
    bench.check("diff: times faster than the script", both.seconds / diff.seconds, at_least=1)
    bench.check("diff: share of the script's memory", diff.megabytes / both.megabytes, at_most=0.5)


def many_saves(bench: Bench) -> None:
    bench.heading("audit of 10 and of 100 saves of 5,000 nodes")
    few, many = (
        bench.time(f"{count} saves", graphaudit("audit", bench.workload("saves", f"saves{count}", count)), repeats=2)
        for count in (10, 100)
    )
    bench.check("time of 100, as a multiple of 10", many.seconds / few.seconds, at_most=12)
    bench.check("memory of 100, as a multiple of 10", many.megabytes / few.megabytes, at_most=1.2)


def text(bench: Bench) -> None:
    bench.heading("a graph.pbtxt with a 100 MB constant")
    large = bench.workload("text_constant", "large.pbtxt", 100_000_000)
    floor = bench.time("read once and hash", baseline("floor", large), repeats=3)
    ours = bench.time("size", graphaudit("size", large), repeats=2)
    bench.check("time, as a multiple of the floor", ours.seconds / floor.seconds, at_most=40)
    bench.check("peak memory in MB", ours.megabytes, at_most=64)

    bench.heading("a 4 MB graph.pbtxt of ordinary nodes")
    ordinary = bench.workload("text_nodes", "ordinary.pbtxt", 7500)
    script = bench.time("text_format.Parse", baseline("parse_text", ordinary), repeats=2)
    ours = bench.time("size", graphaudit("size", ordinary), repeats=3)
    bench.check("times faster than text_format.Parse", script.seconds / ours.seconds, at_least=3)


def many_values(bench: Bench) -> None:
    workloads = {
        "two million strings in one constant": ("strings", 2_000_000),
        "10,000 constants of 40 KB": ("distinct_constants", 10_000, 40_000),
    }
    for title, (name, *sizes) in workloads.items():
        bench.heading(title)
        path = bench.workload(name, f"{name}/model-1.meta", *sizes)
        script, ours = (
            bench.time("plain script", baseline("script", path), repeats=3),
            bench.time("size", graphaudit("size", path), repeats=3),
        )
        bench.check("times faster than the script", script.seconds / ours.seconds, at_least=1)

    bench.heading("an index of 100,000 variables")
    index = bench.workload("many_variables", "index/model.index", 100_000)
    script = bench.time(
        "tf.train.list_variables", baseline("list_variables", index.with_suffix(""), python=bench.python), repeats=2
    )
    ours = bench.time("size", graphaudit("size", index), repeats=2)
    bench.check("times faster than TensorFlow", script.seconds / ours.seconds, at_least=1)


def run(bench: Bench) -> None:
    for part in (many_nodes, many_saves, text, many_values):
        part(bench)
