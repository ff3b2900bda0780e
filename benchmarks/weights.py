"""Comparing the values of two checkpoints."""

import shutil

from benchmarks.measure import Bench, baseline, graphaudit


def run(bench: Bench) -> None:
    for tensors in (64, 1):
        bench.heading(f"diff --values of two checkpoints of 1 GiB, in {tensors} tensors")
        old, new = (bench.workload("weights", f"w/m{seed}.index", tensors, seed).with_suffix("") for seed in (1, 2))
        plain = baseline("compare_values", f"{old},{new}", python=bench.python)
        script, ours = bench.race({"TensorFlow and NumPy": plain, "diff": graphaudit("diff", old, new, "--values")}, 3)
        bench.check("times faster than the script", script.seconds / ours.seconds, at_least=3)
        bench.check("peak memory in MB", ours.megabytes, at_most=100)
        shutil.rmtree(old.parent)
