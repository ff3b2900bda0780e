"""Audits of many model folders."""

from benchmarks.measure import Bench, graphaudit


def run(bench: Bench) -> None:
    bench.heading("audit of a tree of leaking runs")
    few, many = bench.workload("tree", "few", 100), bench.workload("tree", "many", 1000)
    hundred = bench.time("100 folders", graphaudit("audit", few), repeats=2)
    thousand = bench.time("1,000 folders", graphaudit("audit", many), repeats=1)
    shared = bench.time("1,000 folders, two jobs", graphaudit("audit", many, "--jobs", 2), repeats=1)
    bench.check("time of 1,000, as a multiple of 100", thousand.seconds / hundred.seconds, at_most=12)
    bench.check("memory of 1,000, as a multiple of 100", thousand.megabytes / hundred.megabytes, at_most=1.5)
    bench.check("times faster with two jobs", thousand.seconds / shared.seconds, at_least=1.6)
