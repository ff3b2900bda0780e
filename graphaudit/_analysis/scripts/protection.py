"""What to say of the files that a script tried to change."""

from collections.abc import Sequence

from graphaudit._model.codes import Code, Keys
from graphaudit._model.observations import Protected
from graphaudit._model.result import Finding

CHECKPOINT_PROTECTED = Code(
    name="checkpoint-protected",
    topic="scripts",
    severity="info",
    manual="The script tried to remove or replace a checkpoint.",
    evidence=[Keys("location attempts")],
    fix="A real run will do it.",
)
_LISTED = 20


def protection_findings(protected: Sequence[Protected]) -> list[Finding]:
    if not protected:
        return []
    first = protected[0]
    more = f", and {len(protected) - 1:,} more" if len(protected) > 1 else ""
    message = f"the script tried to {first.action} {first.path}{more}. That was skipped, to keep your checkpoint."
    attempts = [attempt._asdict() for attempt in protected[:_LISTED]]
    return [CHECKPOINT_PROTECTED.finding(message, location=first.location, attempts=attempts)]
