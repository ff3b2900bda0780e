"""Reading source code."""

from pathlib import Path

from benchmarks.measure import HERE, Bench, graphaudit


def write_project(folder: Path, lines: int) -> Path:
    """Copies of this project's own TensorFlow scripts, which are denser in calls than most code."""
    groups = [*(HERE.parent / "tests" / "cases").iterdir(), HERE.parent / "examples", HERE / "scripts"]
    scripts = {f"{group.name}/{file.name}": file.read_text() for group in groups for file in group.glob("*.py")}
    per_copy = sum(text.count("\n") for text in scripts.values())
    for copy in range(-(-lines // per_copy)):
        for name, text in scripts.items():
            path = folder / str(copy) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    return folder


def run(bench: Bench) -> None:
    bench.heading("check of a project")
    small, large = (write_project(bench.scratch / str(lines), lines) for lines in (100_000, 1_000_000))
    first = bench.time("100,000 lines", graphaudit("check", small), repeats=3)
    second = bench.time("1,000,000 lines", graphaudit("check", large), repeats=1)
    bench.check("seconds for 100,000 lines", first.seconds, at_most=5)
    bench.check("megabytes for 100,000 lines", first.megabytes, at_most=300)
    bench.check("time of ten times the code, as a multiple", second.seconds / first.seconds, at_most=12)
