import os
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from graphaudit._analysis import completeness
from graphaudit._analysis.ordering import family_name
from graphaudit._api.audit_folder import audit_folder
from graphaudit._api.loading import no_saves
from graphaudit._api.options import PathLike
from graphaudit._formats import discovery, storage
from graphaudit._formats.graph import read_graph
from graphaudit._model.checkpoint import ModelFolder
from graphaudit._model.errors import FileError, GraphAuditError
from graphaudit._model.progress import listener
from graphaudit._model.reports import AuditResult, Series
from graphaudit._model.result import Finding, worst_first

# Folders with such names are the saves of one run. "run_3" and "fold_3" are runs of their own.
_NUMBERED_SAVE = re.compile(
    r"(.*(epoch|ep|step|iter|iteration|episode|checkpoint|ckpt|version)s?[-_=.]?)?\d+", re.IGNORECASE
)


def audit(*paths: PathLike | Sequence[PathLike], jobs: int = 1) -> AuditResult:
    """Finds the saves at or below each path, and says which graphs grow, why, and until when.

    A path is a folder, a checkpoint prefix or any file of a save. `jobs` processes share the folders.
    """
    flat = [
        os.fspath(path) for given in paths for path in ([given] if isinstance(given, (str, os.PathLike)) else given)
    ]
    if not flat or jobs < 1:
        raise GraphAuditError("audit needs at least one path, and at least one job.")
    findings: list[Finding] = []
    folders: dict[str, ModelFolder] = {}
    files = set()
    for path in flat:
        found = list(_folders(path))
        if not found:
            raise no_saves(path)
        if not storage.is_folder(path):
            files.add(storage.join(*storage.split(path)))
        for folder in found:
            if isinstance(folder, FileError):
                findings.append(
                    replace(
                        completeness.damaged(folder),
                        evidence={"path": folder.path, "cause": folder.cause, "folder": folder.path},
                    )
                )
            else:
                key = storage.identity(folder.path)
                folders[key] = _merged(folders[key], folder) if key in folders else folder
    series: list[Series] = []
    for result in _audit_all(_join_numbered(list(folders.values())), jobs):
        series += result.series
        findings += result.findings
    _refuse_unreadable(flat, files, findings, has_series=bool(series))
    return AuditResult(worst_first(findings), tuple(series))


def _folders(path: str) -> Iterator[ModelFolder | FileError]:
    if storage.is_folder(path):
        storage.list_folder(path)
        yield from discovery.walk_tree(path)
        return
    folder, save = discovery.locate(path)
    yield folder if save is None else folder._replace(saves=(save,), side_files=())


def _merged(first: ModelFolder, second: ModelFolder) -> ModelFolder:
    """Several files of one folder, as a shell's * gives them, are one series."""
    saves = {(save.kind, save.name): save for save in (*second.saves, *first.saves)}
    return first._replace(saves=tuple(saves.values()), side_files=first.side_files or second.side_files)


def _join_numbered(folders: list[ModelFolder]) -> list[ModelFolder]:
    grouped = defaultdict(list)
    for position, folder in enumerate(folders):
        parent, name = storage.split(folder.path)
        models = [save for save in folder.saves if save.kind in ("checkpoint", "saved_model")]
        is_one_save = len(models) == 1 and _NUMBERED_SAVE.fullmatch(name)
        grouped[(parent, family_name(name)) if is_one_save else position].append((folder, name, models))
    joined = []
    for group in grouped.values():
        if len(group) == 1:
            joined.append(group[0][0])
            continue
        saves = [
            save._replace(name=name if save.kind == "saved_model" else f"{name}/{save.name}")
            for _, name, (save,) in group
        ]
        others = [save for folder, _, models in group for save in folder.saves if save not in models]
        side_files = tuple(path for folder, _, _ in group for path in folder.side_files)
        joined.append(ModelFolder(storage.split(group[0][0].path)[0], (*saves, *others), side_files))
    return joined


def _audit_all(folders: list[ModelFolder], jobs: int) -> Iterator[AuditResult]:
    sizes = [sum(save.graph_bytes for save in folder.saves) for folder in folders]
    progress = listener.get()
    progress.expect("Reading saves", sum(sizes))
    if jobs == 1 or len(folders) < 2:
        yield from map(audit_folder, folders)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # Forking needs no `if __name__ == "__main__"` in the caller, but is only safe without threads.
    may_fork = sys.platform == "linux" and threading.active_count() == 1 and "tensorflow" not in sys.modules
    with ProcessPoolExecutor(
        min(jobs, len(folders)), multiprocessing.get_context("fork" if may_fork else "spawn")
    ) as pool:
        chunk = max(1, min(8, len(folders) // (8 * jobs)))
        for size, result in zip(sizes, pool.map(audit_folder, folders, chunksize=chunk), strict=True):
            progress.advance(size)
            yield result


def _refuse_unreadable(paths: list[str], files: set[str], findings: list[Finding], *, has_series: bool) -> None:
    """Damage in a folder is a finding, but the only file that was asked for must be readable."""
    if len(paths) == 1 and files:
        for finding in findings:
            is_fatal = finding.evidence["path"] in files or not has_series
            if finding.code == "damaged-file" and finding.severity != "info" and is_fatal:
                raise FileError(finding.evidence["path"], finding.evidence["cause"], finding.fix)
    if not has_series and not any(finding.severity != "info" for finding in findings):
        if files and storage.is_file(paths[0]):
            read_graph(paths[0])
        raise no_saves(paths[0])
