"""What to say of a script that raised or died."""

from graphaudit._model import versions
from graphaudit._model.codes import Code, Keys
from graphaudit._model.observations import Failure
from graphaudit._model.result import Finding

CRASHED = Code(
    name="crashed",
    topic="scripts",
    severity="error",
    manual="The script raised or died.",
    evidence=[Keys("error location traceback")],
    fix="Fix this error first.",
)
_LONGEST_HEADLINE, _LONGEST_ERROR = 400, 4000


def crash_finding(failure: Failure, version: str | None, remark: str = "") -> Finding:
    """`remark` follows the fix, unless the cause is known."""
    fix = f"{CRASHED.fix} {remark}" if remark else CRASHED.fix
    if versions.is_error_of_version_1_code(failure.error, version):
        fix = (
            f"This looks like TensorFlow 1 code, and it ran in {version}. "
            "Put --python before the script, with the interpreter that you train with."
        )
    return CRASHED.finding(
        failure.headline[:_LONGEST_HEADLINE],
        fix=fix,
        error=failure.error[:_LONGEST_ERROR],
        location=next(iter(failure.stack), None),
        traceback=failure.stack[::-1],
    )
