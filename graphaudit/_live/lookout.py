"""Decides when a running script is worth a closer look, and says what it is stuck in."""

from graphaudit._analysis.hangs.anywhere import endless_evaluation, explain_stall
from graphaudit._analysis.hangs.verdict import Verdict
from graphaudit._live.source import locate, parse
from graphaudit._live.watch import Watch

PATIENCE_SECONDS = 3.0
_PAUSES_ALLOWED = 3
_WORST_FIRST = ("endless", "spinning", "blocked", "slow")


class Lookout:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._next_look: dict[int, float] = {}  # by process: how long its stall must have lasted by then

    def glance(self) -> Verdict | None:
        """Looks less and less often at one stall, since a look may write out a large graph."""
        for sender, seconds in self._watch.stuck_seconds().items():
            if seconds < PATIENCE_SECONDS:
                self._next_look.pop(sender, None)
            elif seconds >= self._next_look.get(sender, 0):
                self._next_look[sender] = 3 * seconds
                if verdict := self._look_at(sender, PATIENCE_SECONDS):
                    return verdict
        return None

    def look(self, patience: float = PATIENCE_SECONDS) -> Verdict | None:
        """The most telling verdict on any process that has been stuck for that long."""
        stuck = [sender for sender, seconds in self._watch.stuck_seconds().items() if seconds >= min(1, patience)]
        verdicts = [verdict for sender in reversed(stuck) if (verdict := self._look_at(sender, patience))]
        return min(
            verdicts, key=lambda one: (not one.is_proven, not one.culprit, _WORST_FIRST.index(one.name)), default=None
        )

    def _look_at(self, sender: int, patience: float) -> Verdict | None:
        watch = self._watch
        seconds, beat = watch.silent_seconds(sender), watch.last_beat(sender)
        stall = watch.stall(sender)
        if beat.waiting_seconds < 1 and (verdict := endless_evaluation(stall, locate, parse)):
            return verdict if verdict.is_proven or beat.evaluating_seconds >= patience else None
        if seconds < min(1, patience):
            return None
        verdict = explain_stall(stall, seconds, locate)
        # A script that has paused as long before, as between epochs, is most likely doing so again.
        is_unusual = seconds >= max(patience, _PAUSES_ALLOWED * watch.longest_pause)
        return verdict if verdict.is_proven or is_unusual else None
