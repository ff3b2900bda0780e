import os
from collections.abc import Iterator

from graphaudit._analysis import constants, fixes
from graphaudit._api.options import PathLike, optional_path, parse_size, positive_seconds
from graphaudit._formats import storage
from graphaudit._model.errors import FileError, GraphAuditError
from graphaudit._model.result import Finding, worst_first
from graphaudit._model.rewriting import ConstantAction, RewriteResult, RewrittenSave
from graphaudit._model.units import LARGE_CONSTANT, format_bytes, plural
from graphaudit._rewrite.destination import check_destination, drafting
from graphaudit._rewrite.job import Job
from graphaudit._rewrite.plan import IN_FUNCTION, Options
from graphaudit._rewrite.sources import Selection, select
from graphaudit._rewrite.writer import FROZEN_NAME, Writer


def rewrite(
    src: PathLike,
    dst: PathLike,
    *,
    to: str = "variable",
    min_size: int | str = LARGE_CONSTANT,
    include_functions: bool = False,
    plan: bool = False,
    verify: bool = True,
    python: PathLike | None = None,
    timeout: float = 300,
) -> RewriteResult:
    """Writes a copy of `src` to the new folder `dst`, with its large constants moved out of the graph.

    `to` is "variable" or "placeholder". `plan` writes nothing. Unless `verify` is off, both models
    are run in the TensorFlow of `python`, for at most `timeout` seconds a graph; if they differ,
    `dst` is not written.
    """
    if to not in ("variable", "placeholder"):
        raise GraphAuditError(f"Cannot rewrite to {to!r}. Choose variable or placeholder.")
    source, destination, interpreter = os.fspath(src), os.fspath(dst), optional_path(python)
    options = Options(to == "placeholder", parse_size(min_size), include_functions)
    positive_seconds(timeout)
    if url := next(filter(storage.is_url, (source, destination)), None):
        raise FileError(url, "rewrite works on local folders only", "Copy the model to this machine first.")
    selection = select(source)
    check_destination(destination, selection.folder)
    verification, detail, written = "skipped", "", False
    if plan:
        job = Job(options, None)
        job.run(selection)
    else:
        with drafting(destination) as draft:
            job = Job(options, Writer(draft.path))
            job.run(selection)
            if verify:
                from graphaudit._rewrite import verify as verifier

                verification, detail, _ = verifier.verify(draft.path, job.done, interpreter, timeout)
            if verification != "different":
                draft.publish()
                written = True
    saves = [
        RewrittenSave(
            FROZEN_NAME if done.save.kind == "graph" else done.save.name, done.save.graph_bytes, done.graph_bytes
        )
        for done in job.done
    ]
    actions = tuple(
        {(action.function, action.name): action for done in job.done for action in done.converted.actions}.values()
    )
    findings = [*_about_constants(actions), *_about_files(job, selection), *_about_verification(verification, detail)]
    before, after = sum(save.bytes_before for save in saves), sum(save.bytes_after for save in saves)
    return RewriteResult(
        worst_first(findings), source, destination, written, before, after, tuple(saves), actions, verification, detail
    )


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
        yield Finding("save-skipped", "warning", f"{error.path}: {error.cause}.", error.advice, {"path": error.path})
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
