"""Training without a limit, over an input that never ends, before an evaluation."""

from collections.abc import Iterator

from graphaudit._analysis.fixes.hangs import LIMIT_FIT, LIMIT_TRAIN
from graphaudit._analysis.hangs.verdict import ENDLESS_CALL
from graphaudit._source.advice import Fault, locations, version_of
from graphaudit._source.picture import Picture
from graphaudit._source.rules.endless import may_be_hooked
from graphaudit._source.values import Ending, is_none


def faults(picture: Picture) -> Iterator[Fault]:
    given_input = [call for call in picture.calls if call.input]
    for position, call in enumerate(given_input):
        stream, site = call.input, call.site
        if call.name not in (".train", ".fit") or not stream or stream.ending != Ending.ENDLESS:
            continue
        has_limit = not all(is_none(call.arguments.get(None, name)) for name in ("steps", "max_steps"))
        if has_limit or len(call.arguments.positional) > 1 or may_be_hooked(call):
            continue
        later = given_input[position + 1] if position + 1 < len(given_input) else None
        is_beside = later and (later.site.text, later.site.function) == (site.text, site.function)
        if later and is_beside and later.name in (".evaluate", ".predict"):
            finding = ENDLESS_CALL.finding(
                f"{call.name[1:]}() has no step limit, and its input never ends, because of {stream.cause}(). "
                f"Unless a hook of the model stops it, the script never gets to {later.name[1:]}().",
                severity="warning",
                fix=(LIMIT_TRAIN if call.name == ".train" else LIMIT_FIT).text(version_of(site)),
                location=site.location(),
                chain=locations([stream.passed, stream.site], without=site),
            )
            yield Fault(finding, (site,))
