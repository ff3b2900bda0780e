"""Tells archives and compressed files by their first bytes."""

import re
from typing import IO, Literal, cast

Packing = Literal["zip", "tar", "gzip", "bzip2", "xz"]
_OPENING = re.compile(
    rb"(?P<zip>PK\x03\x04|PK\x05\x06)|(?P<gzip>\x1f\x8b\x08)|(?P<bzip2>BZh[1-9]1AY&SY)|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<tar>.{148}[0-7 \0]{8}.{101}ustar(?:\x0000|  \0))",
    re.DOTALL,
)


def packing_of(file: IO[bytes]) -> Packing | None:
    """Leaves the file at its start."""
    file.seek(0)
    match = _OPENING.match(file.read(512))
    file.seek(0)
    return cast("Packing | None", match and match.lastgroup)
