"""How much a file may claim, far above any real one. docs/limits.md lists these for users."""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from google.protobuf.message import DecodeError

from graphaudit._model.errors import DamagedFileError, FileError

OPS, FUNCTIONS, FIELDS = "ops", "functions and graphs", "fields in one message"
DEPTH, SHARDS, NAME, NAMES = "levels of nesting", "data files", "bytes in a variable's name", "bytes of variable names"
VARIABLES = "variables"
LIMITS = {
    OPS: 5_000_000,
    FUNCTIONS: 100_000,
    FIELDS: 200_000,
    DEPTH: 90,
    SHARDS: 99_999,
    VARIABLES: 2_000_000,
    NAME: 16_384,
    NAMES: 256_000_000,
}


class _PastLimitError(Exception):
    pass


def check(what: str, count: int) -> None:
    """To be called inside `parsing`."""
    if count > LIMITS[what]:
        raise _PastLimitError(f"it has more than {LIMITS[what]:,} {what}, which is graphaudit's limit")


class Totals:
    """Counts over all parts of one file."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, what: str, count: int = 1) -> None:
        self._counts[what] += count
        check(what, self._counts[what])


@contextmanager
def parsing(path: str) -> Iterator[None]:
    """Around work on one file: names it in any failure, and keeps the collector from rescanning millions of objects."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    except (DecodeError, UnicodeDecodeError):
        raise DamagedFileError(path, "corrupt: a message in it cannot be parsed") from None
    except _PastLimitError as error:
        raise DamagedFileError(path, str(error), "It is most likely damaged: copy it again from its source.") from None
    except MemoryError:
        raise FileError(path, "there is not enough memory to read it", "Free some, or use a larger machine.") from None
    finally:
        if was_enabled:
            gc.enable()
