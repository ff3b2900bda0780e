"""Picks the renderer for a result and a format."""

from importlib import import_module

from graphaudit._model.result import Result


def render(result: Result, format_name: str) -> str:
    if format_name == "json":
        import json

        return json.dumps(result.to_dict(), indent=2)
    lines = import_module(f"graphaudit._report.text_{result.command.replace('-', '_')}").lines(result)
    return "\n".join(line.rstrip() for line in lines).strip("\n")
