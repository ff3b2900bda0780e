"""Findings about a watched script as a whole."""

from collections.abc import Sequence

from graphaudit._model.observations import Failure, Protected
from graphaudit._model.result import Finding

_LISTED = 20


def error_line(failure: Failure) -> str:
    """Of a syntax error the last line, and of TensorFlow's long errors the first."""
    lines = failure.error.splitlines() or [""]
    return (lines[-1] if lines[0].startswith("File ") else lines[0])[:400]


def crash_finding(failure: Failure, fix: str) -> Finding:
    evidence = {
        "error": failure.error[:4000],
        "location": next(iter(failure.stack), None),
        "traceback": failure.stack[::-1],
    }
    return Finding("crashed", "error", error_line(failure), fix, evidence)


def protection_findings(protected: Sequence[Protected]) -> list[Finding]:
    if not protected:
        return []
    first = protected[0]
    more = f", and {len(protected) - 1:,} more" if len(protected) > 1 else ""
    return [
        Finding(
            "checkpoint-protected",
            "info",
            f"the script tried to {first.action} {first.path}{more}. That was skipped, to keep your checkpoint.",
            "A real run will do it.",
            {"location": first.location, "attempts": [attempt._asdict() for attempt in protected[:_LISTED]]},
        )
    ]
