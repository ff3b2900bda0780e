"""How much a file may claim, far above any real one. docs/limits.md lists these for users."""

from collections import Counter
from typing import NamedTuple


class PastLimitError(Exception):
    """`blaming` turns this into an error that names the file."""


class Limit(NamedTuple):
    what: str
    most: int

    @property
    def excess(self) -> str:
        return f"it has more than {self.most:,} {self.what}, which is graphaudit's limit"

    def check(self, count: int) -> None:
        if count > self.most:
            raise PastLimitError(self.excess)


OPS = Limit("ops", 60_000_000)
EDITED_OPS = Limit("ops to rewrite", 5_000_000)
FUNCTIONS = Limit("functions and graphs", 100_000)
FIELDS = Limit("fields in one message", 200_000)
DEPTH = Limit("levels of nesting", 90)
SHARDS = Limit("data files", 99_999)
VARIABLES = Limit("variables", 2_000_000)
NAME = Limit("bytes in a variable's name", 16_384)
UNPACKED = Limit("bytes when unpacked", 32_000_000_000)
MEMBERS = Limit("files", 500_000)
NAMES = Limit("bytes of variable names", 256_000_000)


class Totals:
    """Counts over all parts of one file."""

    def __init__(self) -> None:
        self._counts: Counter[Limit] = Counter()

    def add(self, limit: Limit, count: int = 1) -> None:
        self._counts[limit] += count
        limit.check(self._counts[limit])
