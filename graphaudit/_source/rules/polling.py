"""A loop that waits for new checkpoints for ever."""

from collections.abc import Iterator

from graphaudit._analysis.fixes.hangs import LIMIT_POLLING
from graphaudit._analysis.hangs.verdict import NEVER_EXITS
from graphaudit._source.advice import Fault
from graphaudit._source.picture import Picture
from graphaudit._source.rules.endless import can_be_left
from graphaudit._source.values import is_none


def faults(picture: Picture) -> Iterator[Fault]:
    for call in picture.calls:
        if not call.name.endswith(".checkpoints_iterator") or not is_none(call.arguments.get(2, "timeout")):
            continue
        loop = call.site.node.parent
        if loop and loop.type == "for_statement" and not can_be_left(call.site._replace(node=loop)):
            finding = NEVER_EXITS.finding(
                "this loop waits for new checkpoints for ever, also when training has ended.",
                severity="info",
                fix=LIMIT_POLLING.text(None),
                location=call.site.location(),
            )
            yield Fault(finding, (call.site,))
