"""Undoes what editors do to the encoding of a text file."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager

from graphaudit._formats.files.storage import Source, file_error


@contextmanager
def as_utf8(source: Source) -> Iterator[tuple[Source, int]]:
    """The text as UTF-8, and the offset after its byte order mark."""
    head = source.read_up_to(0, 3)
    if head[:2] not in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        yield source, 3 if head == codecs.BOM_UTF8 else 0
        return
    from tempfile import SpooledTemporaryFile

    with SpooledTemporaryFile(max_size=8 << 20) as copy:
        try:
            for text in codecs.iterdecode(source.blocks(0, source.size), "utf-16", "replace"):
                copy.write(text.encode())
        except OSError as error:
            raise file_error("the temporary folder", error) from None
        yield Source(source.path, copy), 0
