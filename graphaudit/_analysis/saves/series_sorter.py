"""Separates the saves of a folder into runs, taking one graph at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from graphaudit._analysis.graph.continuation import Outline, added_nodes, is_repetition, outline
from graphaudit._analysis.saves.order import Numbered
from graphaudit._analysis.saves.series import Run
from graphaudit._model.graph import Graph
from graphaudit._model.reports import Series
from graphaudit._model.result import Finding

# Bounds the work for a folder of thousands of unrelated saves.
_RUNS_TRIED = 16


class RunSorter:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.runs: list[Run] = []
        self._family: list[Run] = []  # the most recently continued comes last
        self._is_lone = False
        self._held: tuple[Run, Graph] | None = None

    def start_family(self, *, is_lone: bool) -> None:
        """A save with a name of its own, such as "best", may belong to any run of its kind."""
        self._family, self._is_lone = [], is_lone

    def add_weights(self, numbered: Numbered, variable_bytes: int | None) -> Run:
        run = self._family[-1] if self._family else self._new_run()
        run.add_weights(numbered, variable_bytes)
        return run

    def add_graph(self, numbered: Numbered, graph: Graph, variable_bytes: int | None) -> None:
        summary = outline(graph)
        run, added = self._continued(numbered, graph, summary)
        if self._held and self._held[0] is not run:
            self._release()
        is_earlier_state = run is None and self._is_lone and self._is_part_of_a_leak(summary)
        run = run or self._new_run()
        run.add(numbered, graph, summary, added, variable_bytes)
        self._family = [other for other in self._family if other is not run] + [run]
        self._held = None if is_earlier_state else (run, graph)

    def _new_run(self) -> Run:
        self.runs.append(Run(self._folder))
        self._family.append(self.runs[-1])
        return self.runs[-1]

    def _continued(self, numbered: Numbered, graph: Graph, summary: Outline) -> tuple[Run | None, Sequence[int]]:
        same_kind = [run for run in self.runs if run.members[0].save.kind == numbered.save.kind == "checkpoint"]
        for run in reversed((same_kind if self._is_lone else self._family)[-_RUNS_TRIED:]):
            if run.tail is None:
                if self._is_lone:
                    continue
                return run, ()
            added = added_nodes(run.tail, summary)
            if added is None:
                continue
            # Unrelated names need more proof: a model with its optimiser also extends the model alone.
            is_copy = not added and not run.growing and run.tail.constant_bytes == summary.constant_bytes
            if not self._is_lone or is_copy or (added and is_repetition(graph.nodes, added)):
                return run, added
        return None, ()

    def _is_part_of_a_leak(self, summary: Outline) -> bool:
        return any(
            run.growing and run.tail and added_nodes(summary, run.tail) is not None for run in self.runs[-_RUNS_TRIED:]
        )

    def _release(self) -> None:
        if self._held:
            self._held[0].check_last_graph(self._held[1])
            self._held = None

    def finish(self) -> tuple[list[Series], list[Finding]]:
        self._release()
        series = [run.series() for run in self.runs]
        return series, list(self._findings(series))

    def _findings(self, series: list[Series]) -> Iterator[Finding]:
        """A script that was restarted shows the same fault in each of its runs; the longest run tells it."""
        leaks, told = set(), set()
        for run, one in sorted(zip(self.runs, series, strict=True), key=lambda pair: -len(pair[1].saves)):
            key = (one.name, *(cause.kind for cause in one.causes))
            if one.growing and key not in leaks:
                leaks.add(key)
                yield run.growth_finding(one)
            for finding in run.last_graph_findings:
                if (finding.code, finding.message) not in told:
                    told.add((finding.code, finding.message))
                    yield replace(finding, evidence={**finding.evidence, "series": one.name})
