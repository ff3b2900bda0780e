"""A fix, and the evidence by which one is chosen."""

from collections.abc import Mapping
from string import Template
from typing import Literal, NamedTuple

from graphaudit._model.versions import COMMONEST, release, version_1_interface

# An "estimator" makes its own sessions, as a MonitoredSession does; "keras" is the standalone package.
Api = Literal["session", "estimator", "keras", "tf.keras", "eager"]


class Setting(NamedTuple):
    """What is known of the script that a fix is for."""

    version: str | None = None
    api: Api = "session"


class Fix(NamedTuple):
    """A line of `template` that starts with two spaces is code. `$v1` is the TensorFlow 1 interface."""

    template: str
    since: str = "1.0"
    until: str = "99.0"  # the last release that it works on
    names: Mapping[str, str] = {}  # what the other $words stand for, where the user's own are not known

    def fits(self, version: str | None) -> bool:
        """A save that records no version is taken for the commonest."""
        return release(self.since) <= (release(version) or release(COMMONEST)) <= release(self.until)

    def text(self, version: str | None, **names: str | None) -> str:
        known = {word: name for word, name in names.items() if name}
        return Template(self.template).substitute({**self.names, **known}, v1=version_1_interface(version))


def first_fitting(version: str | None, *choices: Fix | str, **names: str | None) -> str:
    """A plain string has no code, and fits any version."""
    for choice in choices:
        if isinstance(choice, str):
            return choice
        if choice.fits(version):
            return choice.text(version, **names)
    return ""
