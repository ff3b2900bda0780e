"""Pairs the variables that have another name in a second checkpoint. Between equal candidates it never chooses."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial

from graphaudit._analysis.weights.slots import owners_of_slots
from graphaudit._model.checkpoint import Variable
from graphaudit._model.strings import unnumbered

_SAME_WORD = {"weights": "kernel", "weight": "kernel", "w": "kernel", "matrix": "kernel", "biases": "bias", "b": "bias"}
_OBJECT_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"
_DEEPEST_SCOPE = 12
_Key = Callable[[Variable], Hashable]


def renamed(old: Sequence[Variable], new: Sequence[Variable]) -> dict[str, str]:
    """The new name for each old one."""
    return _Pairing(old, new).run()


def _words(name: str) -> tuple[str, ...]:
    return tuple(_SAME_WORD.get(word, word) for word in name.removesuffix(_OBJECT_SUFFIX).lower().split("/"))


def _family(variable: Variable) -> Hashable:
    return _words(unnumbered(variable.name)), variable.shape


class _Pairing:
    def __init__(self, old: Sequence[Variable], new: Sequence[Variable]) -> None:
        before, after = ({variable.name: variable for variable in side} for side in (old, new))
        shared = [(before[name], variable) for name, variable in after.items() if name in before]
        same = {one.name for one, other in shared if one == other and one.checksum is not None}
        self._kept = {one.name: one for one, other in shared if one.shape == other.shape and one.name not in same}
        self._old, self._new = (
            {name: one for name, one in side.items() if name not in same} for side in (before, after)
        )
        self._has_other_names = before.keys() - after.keys() and after.keys() - before.keys()
        self._slots = owners_of_slots(old) | owners_of_slots(new) if self._has_other_names else {}
        self._pairs: dict[str, str] = {}

    def run(self) -> dict[str, str]:
        if not self._has_other_names:
            return {}
        self._pair_by(lambda one: None if one.checksum is None or one.name in self._slots else one.checksum)
        self._follow_scopes()
        # A name that is on both sides, with one shape, is only taken for another variable's on that evidence.
        for name in self._kept.keys() & self._old.keys() & self._new.keys():
            del self._old[name], self._new[name]
        self._kept = {name: one for name, one in self._kept.items() if name not in self._pairs}
        for depth in range(_DEEPEST_SCOPE, 0, -1):
            for spelling in (str, unnumbered):
                self._pair_by(partial(self._ending, spelling, depth), by_name=True)
            self._follow_scopes()
        return self._pairs

    def _ending(self, spelling: Callable[[str], str], depth: int, variable: Variable) -> Hashable:
        return None if variable.name in self._slots else _words(spelling(variable.name))[-depth:]

    def _pair_by(self, key: _Key, *, by_name: bool = False) -> None:
        groups: dict[Hashable, tuple[list[Variable], list[Variable]]] = defaultdict(lambda: ([], []))
        for position, side in enumerate((self._old, self._new)):
            for variable in side.values():
                if (sign := key(variable)) is not None:
                    groups[sign, variable.shape][position].append(variable)
        # Where the numbers have moved by one, a layer that kept its name is as good a candidate.
        rivals = Counter(map(_family, self._kept.values())) if by_name else {}
        for before, after in groups.values():
            if len(before) == len(after) == 1 and not (_family(before[0]) == _family(after[0]) in rivals):
                self._pair(before[0], after[0])

    def _pair(self, old: Variable, new: Variable) -> None:
        if old.name != new.name and (old.dtype == new.dtype or not (old.dtype and new.dtype)):
            self._pairs[old.name] = new.name
            del self._old[old.name], self._new[new.name]

    def _follow_scopes(self) -> None:
        """A variable's neighbours in its scope, and its slots, have moved with it."""
        moves: dict[str, set[str]] = defaultdict(set)
        for old, new in self._pairs.items():
            if old not in self._slots:
                moves[_scope(old)].add(_scope(new))
        arrivals = defaultdict(list)
        for variable in self._new.values():
            arrivals[self._place(variable.name, str)].append(variable)
        sure = {scope: min(targets) for scope, targets in moves.items() if len(targets) == 1 and scope}
        for variable in sorted(self._old.values(), key=lambda one: one.name in self._slots):
            moved = self._pairs.get if variable.name in self._slots else sure.get
            found = [one for one in arrivals.get(self._place(variable.name, moved), ()) if one.name in self._new]
            if len(found) == 1 and found[0].shape == variable.shape:
                self._pair(variable, found[0])

    def _place(self, name: str, moved: Callable[[str], str | None]) -> Hashable:
        """Its owner or its scope, after the move, and what tells it from the others there."""
        if owner := self._slots.get(name):
            return moved(owner), name.rpartition(owner.removesuffix(_OBJECT_SUFFIX))[2]
        return moved(_scope(name)), _words(name)[-1:]


def _scope(name: str) -> str:
    return name.removesuffix(_OBJECT_SUFFIX).rpartition("/")[0]
