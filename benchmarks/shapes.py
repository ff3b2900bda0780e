"""Graphs that are large in other ways: many nodes, many saves, text, strings, and many variables."""

from benchmarks.measure import Bench, baseline, graphaudit


def many_nodes(bench: Bench) -> None:
    small, large = (
        [bench.workload("small_nodes", f"{count}/model-{extra}.meta", count + extra) for extra in (0, 1000)]
        for count in (100_000, 1_000_000)
    )
    for command, files in (("size", 1), ("diff", 2)):
        bench.heading(f"{command} of 1,000,000 small nodes")
        script, ours, tenth = bench.race(
            {
                "plain script": baseline("script", *large[:files]),
                command: graphaudit(command, *large[:files]),
                f"{command} of 100,000": graphaudit(command, *small[:files]),
            },
            repeats=3,
        )
        bench.check("times faster than the script", script.seconds / ours.seconds, at_least=5)
        bench.check("share of the script's memory", ours.megabytes / script.megabytes, at_most=0.25)
        bench.check("time, as a multiple of 100,000", ours.seconds / tenth.seconds, at_most=12)

    bench.heading("audit of 1,000,000 small nodes")
    ours, tenth = bench.race(
        {"audit": graphaudit("audit", large[0]), "audit of 100,000": graphaudit("audit", small[0])}, repeats=2
    )
    bench.check("time, as a multiple of 100,000", ours.seconds / tenth.seconds, at_most=12)


def growing(bench: Bench) -> None:
    for name in ("small_nodes", "leaked_assigns"):
        bench.heading(f"audit of three saves that grow to 1,000,000 ops: {name}")
        saves = [bench.workload(name, f"{name}/model-{save}.meta", save * 1_000_000 // 3) for save in (1, 2, 3)]
        script, ours = bench.race(
            {"plain script": baseline("script", *saves), "audit": graphaudit("audit", saves[0].parent)}, 3
        )
        bench.check("times faster than the script", script.seconds / ours.seconds, at_least=5)
        bench.check("share of the script's memory", ours.megabytes / script.megabytes, at_most=0.25)


def full_size(bench: Bench) -> None:
    bench.heading("audit of one .meta of 10,000,000 leaked assigns")
    path = bench.workload("leaked_assigns", "full/model-1.meta", 10_000_000)
    floor, ours = bench.race({"read once and hash": baseline("floor", path), "audit": graphaudit("audit", path)}, 3)
    bench.check("time, as a multiple of the floor", ours.seconds / floor.seconds, at_most=30)
    bench.check("peak memory in MB", ours.megabytes, at_most=1000)
    bench.time("rewrite --prune --plan", graphaudit("rewrite", path, bench.scratch / "pruned", "--prune", "--plan"), 1)
    verified = graphaudit("rewrite", path, bench.scratch / "pruned", "--prune", "--python", bench.python)
    bench.time("rewrite --prune", verified, 1)

    bench.heading("audit of a folder with 5,000,000 scalar events")
    folder = bench.workload("scalar_events", "events", 5_000_000)
    commands = {"read once and hash": baseline("floor", *folder.iterdir()), "audit": graphaudit("audit", folder)}
    floor, ours = bench.race(commands, 5)
    bench.check("time, as a multiple of the floor", ours.seconds / floor.seconds, at_most=10)


def many_saves(bench: Bench) -> None:
    bench.heading("audit of 10 and of 100 saves of 5,000 nodes")
    folders = {count: bench.workload("saves", f"saves{count}", count) for count in (10, 100)}
    few, many = bench.race({f"{count} saves": graphaudit("audit", path) for count, path in folders.items()}, repeats=3)
    bench.check("time of 100, as a multiple of 10", many.seconds / few.seconds, at_most=12)
    bench.check("memory of 100, as a multiple of 10", many.megabytes / few.megabytes, at_most=1.2)


def text(bench: Bench) -> None:
    bench.heading("a graph.pbtxt with a 100 MB constant")
    large = bench.workload("text_constant", "large.pbtxt", 100_000_000)
    floor, ours = bench.race({"read once and hash": baseline("floor", large), "size": graphaudit("size", large)}, 3)
    bench.check("time, as a multiple of the floor", ours.seconds / floor.seconds, at_most=40)
    bench.check("peak memory in MB", ours.megabytes, at_most=64)

    bench.heading("a 4 MB graph.pbtxt of ordinary nodes")
    path = bench.workload("text_nodes", "ordinary.pbtxt", 7500)
    script, ours = bench.race({"text_format.Parse": baseline("parse_text", path), "size": graphaudit("size", path)}, 3)
    bench.check("times faster than text_format.Parse", script.seconds / ours.seconds, at_least=3)


def many_values(bench: Bench) -> None:
    workloads = {
        "two million strings in one constant": ("strings", 2_000_000),
        "10,000 constants of 40 KB": ("distinct_constants", 10_000, 40_000),
    }
    for title, (name, *sizes) in workloads.items():
        bench.heading(title)
        path = bench.workload(name, f"{name}/model-1.meta", *sizes)
        script, ours = bench.race({"plain script": baseline("script", path), "size": graphaudit("size", path)}, 9)
        bench.check("times faster than the script", script.seconds / ours.seconds, at_least=1)

    bench.heading("an index of 100,000 variables")
    index = bench.workload("many_variables", "index/model.index", 100_000)
    listing = baseline("list_variables", index.with_suffix(""), python=bench.python)
    script, ours = bench.race({"tf.train.list_variables": listing, "size": graphaudit("size", index)}, 3)
    bench.check("times faster than TensorFlow", script.seconds / ours.seconds, at_least=1)


def run(bench: Bench) -> None:
    for part in (many_nodes, growing, full_size, many_saves, text, many_values):
        part(bench)
