"""Lets long work say how far it is, without knowing who listens."""

from contextvars import ContextVar


class Progress:
    """The listener that ignores everything. The command line installs one that draws."""

    is_shown = False

    def tell(self, text: str) -> None:
        """Something that the user should know before the work is done."""

    def expect(self, label: str, total: int | None) -> None:
        """Starts a phase of `total` bytes, or of unknown length."""

    def advance(self, count: int) -> None:
        """May be called from any thread."""


listener: ContextVar[Progress] = ContextVar("listener", default=Progress())  # noqa: B039
