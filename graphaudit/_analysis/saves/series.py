"""One run of one model: its saves so far, and what each added to the last."""

from collections.abc import Mapping, Sequence

from graphaudit._analysis.causes import fixes
from graphaudit._analysis.causes.tally import CauseTally
from graphaudit._analysis.graph.continuation import Outline, is_repetition
from graphaudit._analysis.pipelines.checks import saved_input_findings
from graphaudit._analysis.saves import graph_checks
from graphaudit._analysis.saves.forecast import Forecast, Point, forecast
from graphaudit._analysis.saves.order import Numbered, family_name
from graphaudit._model.graph import Graph
from graphaudit._model.reports import Cause, SaveInfo, Series
from graphaudit._model.result import Finding, Severity
from graphaudit._model.units import LARGE_CONSTANT, format_bytes, format_number, plural

# With more saves than this to go, a leak costs time and memory but will hardly reach the limit.
_URGENT_SAVES = 1000


class Run:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.members: list[Numbered] = []
        self.saves: list[SaveInfo] = []
        self.tail: Outline | None = None
        self.last_graph_findings: list[Finding] = []
        self._points: list[Point] = []
        self._added = CauseTally()
        self._swollen = CauseTally()
        self._growths = self._swellings = 0
        self._repeats = self._has_shrunk = False

    def add_weights(self, numbered: Numbered, variable_bytes: int | None) -> None:
        self.members.append(numbered)
        self.saves.append(SaveInfo(numbered.save.prefix, numbered.step, None, None, None, variable_bytes))

    def add(
        self, numbered: Numbered, graph: Graph, outline: Outline, added: Sequence[int], variable_bytes: int | None
    ) -> None:
        if self.tail is not None and added:
            self._growths += 1
            self._repeats = self._repeats or self._growths > 1 or is_repetition(graph.nodes, added)
            self._added.add_nodes(graph, added, self.tail.functions)
        elif self.tail is not None:
            self._compare_contents(graph, self.tail, outline)
        # The graphs of an events file share it, so each is measured by itself.
        size = graph.binary_bytes if graph.kind == "events" else graph.file_bytes
        self.members.append(numbered)
        self.saves.append(
            SaveInfo(graph.path, numbered.step, len(graph.nodes), size, outline.constant_bytes, variable_bytes)
        )
        self._points.append(Point(numbered.step, len(graph.nodes), size, outline.constant_bytes, graph.binary_bytes))
        self.tail = outline

    def _compare_contents(self, graph: Graph, old: Outline, new: Outline) -> None:
        constants = new.constant_bytes - old.constant_bytes
        collections = {name: size - old.collections.get(name, 0) for name, size in new.collections.items()}
        grown = max(collections, key=collections.__getitem__, default="")
        if constants > 0:
            self._swollen.add_swelling(graph, constants, old.values)
        elif constants == 0 and collections.get(grown, 0) > 0:
            self._swollen.add_collection(grown, collections[grown])
        else:
            self._has_shrunk |= constants < 0
            return
        self._swellings += 1

    def _swells(self) -> bool:
        """Once could be a restart with other data."""
        return self._swellings > 1 and not self._has_shrunk

    @property
    def growing(self) -> bool:
        return self._growths > 0 or self._swells()

    def _tally(self) -> CauseTally:
        return self._added if self._growths else self._swollen

    def check_last_graph(self, graph: Graph) -> None:
        is_leak = self._repeats or self._swells()
        values = self._tally().values if is_leak else set()
        kinds = {cause.kind for cause in self._tally().causes()} if is_leak else set()
        self.last_graph_findings = (
            graph_checks.size_findings(graph, values)
            + graph_checks.repeat_findings(graph, kinds)
            + saved_input_findings(graph)
        )

    def _is_steady(self) -> bool:
        return self._growths > 1 or self._swells() or (len(self._points) == 2 and self._repeats)

    def series(self) -> Series:
        outlook = forecast(self._points, is_steady=self._is_steady()) if self.growing else Forecast()
        names = [numbered.save.name for numbered in self.members]
        name = (
            names[0] if len(set(names)) == 1 else ", ".join(dict.fromkeys(map(family_name, names))).removesuffix("-*")
        )
        causes = self._tally().causes() if self.growing else ()
        return Series(self.folder, name, tuple(self.saves), self.growing, causes, *outlook)

    def growth_finding(self, series: Series) -> Finding:
        first, last = self._points[0], self._points[-1]
        severity: Severity = "warning"
        if self._is_steady():
            message = _describe_rate(series) + " " + _describe_outlook(series)
            if series.saves_left is not None and series.saves_left <= _URGENT_SAVES:
                severity = "error"
        else:
            message = (
                f"the graph grew once, by {plural(last.nodes - first.nodes, 'op')} "
                f"and {format_bytes(last.file_bytes - first.file_bytes)}."
            )
            if not self._repeats:
                severity, message = (
                    "info",
                    message + " The new ops repeat nothing, so they may simply have been built late.",
                )
        newest = next(save for save in reversed(series.saves) if save.nodes is not None)
        evidence = {"path": newest.path, "series": series.name, "limit_step": series.limit_step}
        return growth_finding(severity, message, series.causes, evidence)


def growth_finding(
    severity: Severity, message: str, causes: Sequence[Cause], evidence: Mapping[str, object]
) -> Finding:
    fix = fixes.for_causes(cause.kind for cause in causes)
    if not any(cause.nodes for cause in causes):
        is_data = causes[0].kind != "other"
        roles = [constant.role for constant in causes[0].constants] or ["operand"]
        fix = fixes.for_roles(roles) if is_data else "Call tf.add_to_collection() once, before the loop."
    else:
        fix += "\nTo find the line:\n  graphaudit trace train.py"
    if any(constant.stored_bytes >= LARGE_CONSTANT for cause in causes for constant in cause.constants):
        fix += fixes.repair(str(evidence["path"]))
    return Finding("graph-growth", severity, message, fix, {**evidence, "causes": causes})


def _describe_rate(series: Series) -> str:
    assert series.per_save is not None
    text = f"each save is {format_bytes(series.per_save.file_bytes)} larger than the last"
    if series.per_save.nodes:
        per_step = f", {format_number(series.per_step.nodes)} a step" if series.per_step else ""
        text += f" ({format_number(series.per_save.nodes)} more ops{per_step})"
    return text + "."


def _describe_outlook(series: Series) -> str:
    if series.saves_left is None:
        return "Each new op makes later steps slower."
    if series.saves_left == 0:
        return "It has passed the 2 GiB limit."
    saves = "at the next save" if series.saves_left == 1 else f"in {series.saves_left:,} saves"
    when = saves if series.limit_step is None else f"near step {series.limit_step:,}, {saves}"
    if series.saves_left <= _URGENT_SAVES:
        return f"Saving will fail {when} (2 GiB limit)."
    return f"Steps get slower and memory grows long before saving fails, {when} (2 GiB limit)."
