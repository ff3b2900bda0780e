"""What to say of a script's files, and of what protected them."""

import os
from collections.abc import Sequence

from graphaudit._model.codes import Code, Keys
from graphaudit._model.live import Protection
from graphaudit._model.observations import Files, ProtectionKind
from graphaudit._model.result import Finding
from graphaudit._model.units import first_few, plural

CHECKPOINT_PROTECTED = Code(
    name="checkpoint-protected",
    topic="scripts",
    severity="info",
    manual="The script tried to remove or replace files, which are unchanged, or it made new ones, which were kept.",
    evidence=[Keys("location attempts attempt_count kept kept_count refusal")],
    fix="A real run will change them. To let this one do so, add --allow-write PATH.",
)
_SUMMARIES: dict[ProtectionKind, str] = {
    "view": "Files were protected by a private view. That cannot stop requests to servers or cloud storage.",
    "landlock": "Files were protected by hooks in Python and by Landlock, since this system allows no private view. "
    "They cannot stop a shell command from changing modes and dates, nor requests to servers or cloud storage.",
    "hooks": "Files were protected only by hooks in Python, since this system allows neither a private view nor "
    "Landlock. They cannot stop shell commands, C code, or requests to servers or cloud storage.",
}
_LISTED = 100


def protection_of(files: Files | None) -> Protection | None:
    return Protection(files.protection, _SUMMARIES[files.protection]) if files else None


def protection_findings(files: Files | None) -> list[Finding]:
    if files is None:
        return []
    refusal = files.refusal if files.protection == "landlock" else ""
    sentences = []
    tried = [
        f"{action} {_named(paths)}"
        for action in ("remove", "replace")
        if (paths := [attempt.path for attempt in files.attempts if attempt.action == action])
    ]
    if tried:
        sentences.append(f"the script tried to {', and to '.join(tried)}. Nothing was changed.")
    if refusal:
        sentences.append(f'a write by another program seems to have been refused: "{refusal}".')
    if files.kept:
        sentences.append(f"kept {plural(len(files.kept), 'new file')}: {_named(files.kept)}.")
    if not sentences:
        return []
    finding = CHECKPOINT_PROTECTED.finding(
        " ".join([sentences[0], *(one[0].upper() + one[1:] for one in sentences[1:])]),
        fix=None if tried or refusal else "Remove them if a real run would take them for its own results.",
        location=next((attempt.location for attempt in files.attempts if attempt.location), None),
        attempts=[attempt._asdict() for attempt in files.attempts[:_LISTED]],
        attempt_count=len(files.attempts),
        kept=files.kept[:_LISTED],
        kept_count=len(files.kept),
        refusal=refusal or None,
    )
    return [finding]


def _named(paths: Sequence[str]) -> str:
    """The project's own files come before those that libraries keep elsewhere, such as a cache of fonts."""
    return first_few(sorted((path.removeprefix(os.getcwd() + os.sep) for path in paths), key=os.path.isabs))
