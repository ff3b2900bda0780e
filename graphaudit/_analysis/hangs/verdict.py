"""What can be said of a call or a wait that does not end, and the codes that say it."""

import math
from typing import Literal, NamedTuple

from graphaudit._analysis.pipelines.stages import Stage
from graphaudit._model.codes import Code, Keys
from graphaudit._model.live import Location
from graphaudit._model.result import Finding

VerdictName = Literal[
    "finished", "empty", "endless", "spinning", "blocked", "slow", "crashed", "not-called", "never-exits"
]
_AT_A_LINE = [Keys("location"), Keys("location chain", "where other lines lead there")]

ENDLESS_CALL = Code(
    name="endless",
    topic="scripts",
    severity="error",
    manual="The input of an evaluation or a prediction never ends, and nothing bounds the call; "
    "or training that cannot end comes before it.",
    evidence=_AT_A_LINE,
    fix="Go through the data once, or pass `steps`. The report has the code for the stage to blame.",
)
EMPTY = Code(
    name="empty",
    topic="scripts",
    severity="error",
    manual="`evaluate` or `predict` ended without a single batch.",
    evidence=[Keys("location")],
    fix="Check that the files have rows, that a filter keeps some, and that drop_remainder leaves one whole batch.",
)
SLOW = Code(
    name="slow",
    topic="scripts",
    severity="warning",
    manual="A call was still making progress when its time was up.",
    evidence=_AT_A_LINE,
    fix="Try a longer --timeout. The report suggests one.",
)
SPINNING = Code(
    name="spinning",
    topic="scripts",
    severity="error",
    manual="A step or the `input_fn` did not return in time, with the CPU busy.",
    evidence=_AT_A_LINE,
    fix="Look for a loop at this line that never yields or returns.",
)
BLOCKED = Code(
    name="blocked",
    topic="scripts",
    severity="error",
    manual="A step, the `input_fn` or the script waits for something that does not come.",
    evidence=_AT_A_LINE,
    fix="Whatever this line waits for does not come. Give it a timeout, or start the other side first.",
)
NEVER_EXITS = Code(
    name="never-exits",
    topic="scripts",
    severity="warning",
    manual="No evaluation hangs, but the job does not end, or may not.",
    evidence=_AT_A_LINE,
    fix="If it is meant to end by itself, give this loop a limit.",
)
NOT_CALLED = Code(
    name="not-called",
    topic="scripts",
    severity="warning",
    manual="The script of a dry run never evaluated or predicted.",
    evidence=[Keys("location")],
    fix="Pass the arguments that make it evaluate, "
    "or name the estimator and its input with --estimator and --input-fn.",
)
_CODES = {code.name: code for code in (ENDLESS_CALL, EMPTY, SLOW, SPINNING, BLOCKED, NEVER_EXITS, NOT_CALLED)}


class Verdict(NamedTuple):
    name: VerdictName
    summary: str
    fix: str = ""
    location: Location | None = None
    culprit: Stage | None = None
    chain: tuple[Location, ...] = ()  # further lines that the summary speaks of
    is_proven: bool = False  # of a stall: waiting longer cannot help

    def finding(self) -> Finding:
        code = _CODES[self.name]
        if self.chain:
            return code.finding(self.summary, fix=self.fix, location=self.location, chain=self.chain)
        return code.finding(self.summary, fix=self.fix, location=self.location)


def timeout_option(seconds: float) -> str:
    return f"--timeout {10 * math.ceil(seconds / 10)}"
