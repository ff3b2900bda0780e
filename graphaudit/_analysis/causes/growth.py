"""The `graph-growth` finding, which `audit`, `diff` and `trace` all give."""

from collections.abc import Sequence

from graphaudit._analysis.causes.kinds import fix_for_causes
from graphaudit._analysis.graph.large_constants import fix_for_roles, rewrite_advice
from graphaudit._model.codes import Code, Keys
from graphaudit._model.reports import Cause
from graphaudit._model.units import LARGE_CONSTANT

GRAPH_GROWTH = Code(
    name="graph-growth",
    topic="saves",
    severity="warning",
    manual="Later saves or steps hold more ops, or the same ops hold ever more data. An error if 2 GiB is within "
    "1,000 saves. Only `info` if something new was built once.",
    evidence=[
        Keys("causes limit_step", "from `audit`"),
        Keys("causes old", "from `diff`"),
        Keys("kind count sites", "from `trace`"),
    ],
    fix="Build the ops once, before the loop. The report has the code for each cause.",
)


def fix_for_saves(causes: Sequence[Cause], path: str) -> str:
    """`path` is the latest graph."""
    if any(cause.nodes for cause in causes):
        fix = fix_for_causes(cause.kind for cause in causes) + "\nTo find the line:\n  graphaudit trace train.py"
    elif causes[0].kind == "other":
        fix = "Call tf.add_to_collection() once, before the loop."
    else:
        fix = fix_for_roles([constant.role for constant in causes[0].constants] or ["operand"])
    if any(constant.stored_bytes >= LARGE_CONSTANT for cause in causes for constant in cause.constants):
        fix += rewrite_advice(path)
    return fix
