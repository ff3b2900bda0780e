from tests.probe.conftest import shared_modules  # noqa: F401
