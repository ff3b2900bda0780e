"""Sorts a folder's saves into families of like names, each in the order in which it was written."""

import re
from collections import defaultdict
from typing import NamedTuple

from graphaudit._model.checkpoint import ModelFolder, Save

# A decimal is a loss or an accuracy, which says nothing of order.
_NUMBER = re.compile(r"(\d+\.\d+(?:e-?\d+)?)|(\d{1,18})")
_STEP_SUFFIX = re.compile(r"-(\d{1,18})$")


class Numbered(NamedTuple):
    save: Save
    step: int | None


def family_name(name: str) -> str:
    return _NUMBER.sub("*", name)


def _integers(name: str) -> tuple[int, ...]:
    return tuple(int(whole) for _, whole in _NUMBER.findall(name) if whole)


def families(folder: ModelFolder) -> list[list[Numbered]]:
    """Numbered families come first. File times are not used: copying loses them."""
    grouped = defaultdict(list)
    for save in sorted(folder.saves, key=lambda save: save.name):
        grouped[save.kind, family_name(save.name)].append(save)
    rank = {name: position for position, name in enumerate(folder.history)}
    ordered = [_in_order(saves, rank) for saves in grouped.values()]
    # A leak only adds, so saves without numbers can only form one from the smallest to the largest.
    alone = sorted((family for family in ordered if len(family) == 1), key=lambda family: family[0].save.graph_bytes)
    return [family for family in ordered if len(family) > 1] + alone


def _in_order(saves: list[Save], rank: dict[str, int]) -> list[Numbered]:
    suffixes = [_STEP_SUFFIX.search(save.name) for save in saves]
    steps: list[int | None] = [int(match[1]) if match else None for match in suffixes]
    if None not in steps and len(set(steps)) == len(steps):
        return sorted(map(Numbered, saves, steps), key=lambda numbered: numbered.step or 0)
    saves = sorted(saves, key=lambda save: (_integers(save.name), rank.get(save.name, -1), save.graph_bytes, save.name))
    # Failing TensorFlow's own suffix, the step is the last number that rises from each save to the next.
    columns = zip(*(_integers(save.name) for save in saves), strict=False)
    rising = [
        column
        for column in columns
        if len(saves) > 1 and len(set(column)) == len(column) and sorted(column) == list(column)
    ]
    if not rising or saves[0].kind == "events":
        return [Numbered(save, None) for save in saves]
    return list(map(Numbered, saves, rising[-1]))


def latest(folder: ModelFolder, *, graphs_first: bool = True) -> list[Save]:
    """Every save, with the one that a user most likely means first."""
    kinds = ("saved_model", "checkpoint", "graph", "events")
    newest_first = [numbered.save for family in families(folder) for numbered in reversed(family)]
    current = folder.history[-1:]
    return sorted(
        newest_first,
        key=lambda save: (graphs_first and save.graph is None, kinds.index(save.kind), save.name not in current),
    )
