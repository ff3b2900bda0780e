"""Rewriting a graph that is nearly too large to load."""

import shutil

from benchmarks.measure import Bench, graphaudit
from benchmarks.reading import CONSTANT


def run(bench: Bench) -> None:
    bench.heading("rewrite of one 1.9 GB .meta, without verification")
    large = bench.workload("repeated_constants", "one/model-1.meta", 19, CONSTANT)
    copy, small = bench.scratch / "copy", bench.scratch / "small"
    floor = bench.time("cp", ["cp", "--reflink=never", large, copy], before=lambda: copy.unlink(missing_ok=True))
    copy.unlink()
    command = graphaudit("rewrite", large, small, "--no-verify")
    ours = bench.time("graphaudit", command, before=lambda: shutil.rmtree(small, ignore_errors=True))
    bench.check("time, as a multiple of the copy", ours.seconds / floor.seconds, at_most=3)
    bench.check("peak memory in MB", ours.megabytes, at_most=150)
