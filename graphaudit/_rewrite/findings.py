"""What a user should know after a rewrite."""

from collections.abc import Iterator
from dataclasses import replace

from graphaudit._analysis.causes import fixes
from graphaudit._analysis.graph import constants
from graphaudit._analysis.saves.file_checks import damaged
from graphaudit._model.result import Finding
from graphaudit._model.rewriting import ConstantAction
from graphaudit._model.units import format_bytes, plural
from graphaudit._rewrite.job import Job
from graphaudit._rewrite.plan import IN_FUNCTION
from graphaudit._rewrite.sources import Selection


def rewrite_findings(
    actions: tuple[ConstantAction, ...], job: Job, selection: Selection, verification: str, detail: str
) -> list[Finding]:
    return [*_about_constants(actions), *_about_files(job, selection), *_about_verification(verification, detail)]


def _about_constants(actions: tuple[ConstantAction, ...]) -> Iterator[Finding]:
    if hidden := [action for action in actions if action.reason == IN_FUNCTION]:
        size = sum(action.stored_bytes for action in hidden)
        message = (
            f"{plural(len(hidden), 'large constant is', 'large constants are')} inside functions. "
            f"Moving them would save another {format_bytes(size)}."
        )
        fix = "Add --include-functions. The result can then no longer be frozen."
        yield Finding("constants-in-functions", "info", message, fix, {"count": len(hidden), "bytes": size})
    if roles := [
        action.role
        for action in sorted(actions, key=lambda action: -action.stored_bytes)
        if action.role != constants.SAVER
    ]:
        message = (
            "a rewrite repairs saved files only. A script that builds its graph, "
            "as an Estimator does, will embed these "
            "constants again. A step may also be slower, "
            "since TensorFlow can no longer precompute what depends on them."
        )
        yield Finding(
            "source-unchanged", "info", message, fixes.for_roles(roles), {"roles": list(dict.fromkeys(roles))}
        )


def _about_files(job: Job, selection: Selection) -> Iterator[Finding]:
    for error in job.errors:
        yield replace(damaged(error), code="save-skipped")
    if names := selection.passed_over:
        message = f"only saves are rewritten, which leaves out {', '.join(names[:4])}{' and more' * (len(names) > 4)}."
        yield Finding("not-copied", "info", message, "Copy whatever you need of that.", {"names": names})


def _about_verification(verification: str, detail: str) -> Iterator[Finding]:
    if verification == "different":
        fix = "Nothing was written, and the original is untouched. Try the other --to, or a larger --min-size."
        yield Finding("verification-failed", "error", detail, fix, {})
    elif verification == "unverifiable":
        fix = "Keep the original until you have compared the two. --python names the TensorFlow that wrote it."
        yield Finding(
            "unverified",
            "warning",
            "the outputs of the rewritten model were not compared with the original's.",
            fix,
            {},
        )
