"""Says when a run's variables became NaN or infinite."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from graphaudit._model.codes import Code, Keys
from graphaudit._model.result import Finding
from graphaudit._model.units import first_few

NON_FINITE = Code(
    name="non-finite",
    topic="saves",
    severity="error",
    manual="With `--values`: variables hold NaNs or infinities. Infinities that the first save already has may be "
    "meant: they give a warning, or `info` in scalars.",
    evidence=[Keys("first_save last_good_save count variables")],
    fix="Resume from the last good save. Look for too high a learning rate, a log or a division of zero, or a bad row.",
)
_LISTED = 100
_CAUSES = "Look for too high a learning rate, a log or a division of zero, or a bad row of input."


class Fault(NamedTuple):
    has_nans: bool
    is_scalar: bool


class Health(NamedTuple):
    """Of one save whose values were read."""

    prefix: str
    name: str
    faults: Mapping[str, Fault]
    is_whole: bool = True


def non_finite(saves: Sequence[Health]) -> Iterator[Finding]:
    """`saves` are of one run, oldest first."""
    if not any(save.faults for save in saves):
        return
    # A best loss so far, or a mask, starts out infinite.
    meant = {name for name, fault in saves[0].faults.items() if not fault.has_nans}
    bad = [[name for name, fault in save.faults.items() if fault.has_nans or name not in meant] for save in saves]
    first, names = next(((save, names) for save, names in zip(saves, bad, strict=True) if names), (None, []))
    if first is None:
        yield from _from_the_start(saves[0], sorted(meant & saves[-1].faults.keys()))
        return
    good = next(
        (save for save, found in reversed(list(zip(saves, bad, strict=True))) if save.is_whole and not found), None
    )
    lead = f"{first.name} is the first save with" if len(saves) > 2 else f"{first.name} has"
    resume = f"Resume from {good.prefix}, the last good save." if good else "No good save was seen to resume from."
    yield NON_FINITE.finding(
        f"{lead} NaNs or infinities, in {first_few(names)}.",
        fix=f"{resume} {_CAUSES}",
        **_evidence(first, good, names),
    )


def _from_the_start(save: Health, names: list[str]) -> Iterator[Finding]:
    if names:
        yield NON_FINITE.finding(
            f"{save.name} has infinities in {first_few(names)}. No earlier save shows whether they are meant.",
            severity="info" if all(save.faults[name].is_scalar for name in names) else "warning",
            fix=f"If they start out infinite, nothing is wrong. If not: {_CAUSES.lower()}",
            **_evidence(save, None, names),
        )


def _evidence(first: Health, good: Health | None, names: list[str]) -> dict[str, Any]:
    return {
        "path": first.prefix,
        "first_save": first.prefix,
        "last_good_save": good and good.prefix,
        "count": len(names),
        "variables": names[:_LISTED],
    }
