"""Declares the scanner, which is left out where there is no compiler. All else is in setup.cfg."""

from setuptools import Extension, setup

SCANNER = Extension(
    "graphaudit._native.scanner",
    sources=[f"graphaudit/_native/{name}.c" for name in ("module", "scan", "columns")],
    depends=["graphaudit/_native/buffers.h"],
    py_limited_api=True,
    optional=True,
)
setup(ext_modules=[SCANNER], options={"bdist_wheel": {"py_limited_api": "cp310"}})
