"""The words and tables that show a finding's evidence, in any format."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from graphaudit._model.dtypes import describe_type
from graphaudit._model.result import Finding
from graphaudit._model.units import format_bytes, plural

_FRAMES, _CALLERS, _MISMATCHES = 8, 3, 12


class Exhibit(NamedTuple):
    label: str
    text: str
    rows: Sequence[Sequence[str]] = ()
    align: str = ""
    code: Sequence[str] = ()  # lines that must be neither wrapped nor shortened


def constant_name(constant: Mapping[str, Any]) -> str:
    return constant["name"] + (f" in {constant['function']}()" if constant["function"] else "")  # type: ignore[no-any-return]


def constant_use(constant: Mapping[str, Any]) -> str:
    return (
        f"feeds {constant['feeds']}" if constant["role"] == "operand" and constant["feeds"] else str(constant["role"])
    )


def _constant_rows(constants: Sequence[Mapping[str, Any]], *, with_role: bool) -> list[list[str]]:
    return [
        [
            constant_name(constant),
            describe_type(constant["dtype"], constant["shape"]),
            format_bytes(constant["stored_bytes"]),
            f"x{constant['copies']:,}" if constant["copies"] > 1 else "",
            constant_use(constant) if with_role or constant["role"] == "operand" else "",
        ]
        for constant in constants
    ]


def _cause(cause: Mapping[str, Any]) -> Iterator[Exhibit]:
    amount = f"{plural(cause['nodes'], 'op')}, " if cause["nodes"] else ""
    text = f"{cause['summary']} ({amount}{format_bytes(cause['bytes'])} in all)"
    constants = _constant_rows(cause["constants"], with_role=False)
    if constants and 2 * cause["constant_bytes"] >= cause["bytes"]:
        yield Exhibit("Cause", text + ":", constants, "llrrl")
        return
    scopes = [[scope["name"], plural(scope["nodes"], "op"), format_bytes(scope["bytes"])] for scope in cause["scopes"]]
    yield Exhibit("Cause", text + (":" if scopes else "."), scopes, "lrr")
    if cause["kind"] == "other" and cause["ops"]:
        yield Exhibit("", "Mostly " + ", ".join(f"{op} x{count:,}" for op, count in cause["ops"].items()) + ".")


def place(location: Mapping[str, Any] | None) -> str:
    """As editors take it, and relative if the file is below the working folder."""
    if location is None:
        return ""
    file = location["file"].removeprefix(os.getcwd() + os.sep)
    if location.get("cell"):
        return f"{file}, cell {location['cell']}, line {location['line']}"
    return f"{file}:{location['line']}"


def _code(label: str, locations: Sequence[Mapping[str, Any]]) -> Exhibit:
    lines = [
        line
        for location in locations
        for line in (f"{place(location)}, in {location['function']}", f"  {location['source'] or ''}")
    ]
    return Exhibit(label, "", code=[line for line in lines if line.strip()])


def _sites(sites: Sequence[Mapping[str, Any]], count: int) -> Exhibit:
    lines = []
    for site in sites:
        size = f", {format_bytes(site['bytes'])}" if site["bytes"] >= 1024 else ""
        lines += [
            f"{place(site)}, in {site['function']}: {plural(site['ops'], 'op')}{size}",
            f"  {site['source'] or ''}",
        ]
    if count > len(sites):
        lines.append(f"and {plural(count - len(sites), 'more line')}")
    for caller in sites[0].get("callers", ())[:_CALLERS]:
        lines += [f"called from {place(caller)}, in {caller['function']}", f"  {caller['source'] or ''}"]
    return Exhibit("Lines", "", code=[line for line in lines if line.strip()])


def _suspects(suspects: Sequence[Mapping[str, Any]]) -> Iterator[Exhibit]:
    if not suspects:
        return
    first, *others = suspects
    code = [f"{place(first)}, in {first['function']}", f"  {first['source']}"]
    code += [f"via {place(step)}  {step['source']}" for step in first["chain"]]
    yield Exhibit("Line", "", code=code)
    yield Exhibit("", f"Certainty is {first['certainty']}: {'; '.join(first['reasons'])}.")
    if rivals := [other for other in others if other["certainty"] == first["certainty"]]:
        more = [f"and {len(rivals) - _CALLERS} more"] if len(rivals) > _CALLERS else []
        yield Exhibit("Also", "", code=[*(f"{place(one)}  {one['source']}" for one in rivals[:_CALLERS]), *more])


def _mismatches(evidence: Mapping[str, Any]) -> Iterator[Exhibit]:
    kinds = {
        "Lacks": [[name, ""] for name in evidence["missing"]],
        "Names": [[one["new"], f"is {one['old']} there"] for one in evidence["renamed"]],
        "Shapes": [[one["name"], f"{one['new_type']}, but {one['old_type']} there"] for one in evidence["reshaped"]],
    }
    for label, rows in kinds.items():
        more = [[f"and {len(rows) - _MISMATCHES:,} more, in --format json", ""]] if len(rows) > _MISMATCHES else []
        if rows:
            yield Exhibit(label, "", rows[:_MISMATCHES] + more, "ll")


def exhibits(finding: Finding) -> Iterator[Exhibit]:
    evidence = finding.evidence
    if evidence.get("traceback"):
        yield _code("Stack", evidence["traceback"][-_FRAMES:])
    elif evidence.get("location") and not evidence.keys() & {"sites", "causes", "locations"}:
        yield _code("Line", [evidence["location"]])
    if evidence.get("chain"):
        yield _code("With", evidence["chain"])
    for cause in evidence.get("causes", ()):
        yield from _cause(cause)
        yield from _suspects(cause.get("locations", ()))
    if constants := evidence.get("constants"):
        more = evidence.get("count", 0) - len(constants)
        yield Exhibit("Where", "", _constant_rows(constants, with_role=True), "llrrl")
        if more > 0:
            yield Exhibit("", f"and {more:,} more")
    yield from _suspects(evidence.get("locations", ()))
    if sites := evidence.get("sites"):
        yield _sites(sites, evidence["count"])
    if "renamed" in evidence:
        yield from _mismatches(evidence)
    if files := evidence.get("files"):
        yield Exhibit(
            "Where", "", [[os.path.basename(file["path"]), format_bytes(file["bytes"])] for file in files], "lr"
        )


def fix_parts(fix: str) -> Iterator[tuple[bool, list[str]]]:
    """Each run of lines of a fix, and whether it is code."""
    for is_code, lines in groupby(fix.splitlines(), lambda line: line.startswith("  ")):
        yield is_code, [line.removeprefix("  ") for line in lines]
