"""`run` at full size: scripts that die of the 2 GB limit without it. They need about 16 GB of memory."""

import shutil

from benchmarks.measure import HERE, Bench, graphaudit

DEATHS = {
    "nfm": "the NFM loop, which adds 200 MiB a save",
    "embedding": "a 2.5 GB initial value",
    "dataset": "a 2.5 GB dataset",
}


def _command(bench: Bench, case: str, *, lifted: bool) -> list[object]:
    folder = bench.scratch / "model"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    runner = graphaudit("run", "--python", bench.python) if lifted else [bench.python]
    return [*runner, HERE / "scripts" / "too_large.py", folder, case]


def deaths(bench: Bench) -> None:
    for case, title in DEATHS.items():
        bench.heading(title)
        plain = bench.output(_command(bench, case, lifted=False))
        print(f"  without run: {(plain.stderr.strip().splitlines() or [''])[-1][:90]}")
        bench.check("it fails without run", plain.returncode != 0, at_least=1)
        bench.check(
            "KB in the last .meta under run",
            bench.figures(_command(bench, case, lifted=True))["meta"] / 1000,
            at_most=1000,
        )


def cost(bench: Bench) -> None:
    bench.heading("cost of run, with a 1.3 MB embedding")
    plain_runs, lifted_runs = (
        [bench.figures(_command(bench, "speed", lifted=lifted)) for _ in range(2)] for lifted in (False, True)
    )
    labels = {"step": "step that densifies the constant", "operand_step": "step that only reads it"}
    for name, label in labels.items():
        bench.check(f"{label}, ratio", min(one[name] for one in lifted_runs) / min(one[name] for one in plain_runs))
    added = min(one["save"] for one in lifted_runs) - min(one["save"] for one in plain_runs)
    bench.check("milliseconds added to each save", 1000 * added, at_most=50)


def run(bench: Bench) -> None:
    deaths(bench)
    cost(bench)
