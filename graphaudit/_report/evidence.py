"""The words and tables that show a finding's evidence, in any format."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from graphaudit._model.dtypes import describe_type
from graphaudit._model.result import Finding
from graphaudit._model.units import format_bytes, plural


class Exhibit(NamedTuple):
    label: str
    text: str
    rows: Sequence[Sequence[str]] = ()
    align: str = ""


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


def exhibits(finding: Finding) -> Iterator[Exhibit]:
    evidence = finding.evidence
    for cause in evidence.get("causes", ()):
        yield from _cause(cause)
    if constants := evidence.get("constants"):
        more = evidence.get("count", 0) - len(constants)
        yield Exhibit("Where", "", _constant_rows(constants, with_role=True), "llrrl")
        if more > 0:
            yield Exhibit("", f"and {more:,} more")
    if files := evidence.get("files"):
        yield Exhibit("Where", "", [[file["path"], format_bytes(file["bytes"])] for file in files], "lr")
