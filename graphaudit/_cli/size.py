from typing import Any

import click

import graphaudit
from graphaudit._cli.output import Output, output_options, report


@click.command("size", short_help="Show where the bytes of one save go.")
@click.argument("path", type=click.Path(readable=False))
@click.option(
    "--by", type=click.Choice(["scope", "op", "device"]), help="Group nodes by this. Default: by scope and by op."
)
@click.option(
    "--depth", metavar="N", type=click.IntRange(min=1), default=1, help="Cut scopes N levels deep. Default: 1."
)
@click.option(
    "--top", metavar="N", type=click.IntRange(min=0), default=20, help="List the N largest; 0 for all. Default: 20."
)
@output_options()
def command(path: str, by: str | None, depth: int, top: int, **output: Any) -> None:
    """Show where the bytes of one save go: sections, scopes, ops, constants and variables.

    PATH is a checkpoint prefix, any file of a save, or a folder, which stands for its latest save.

    \b
    Example:
      graphaudit size runs/my_model/model.ckpt-2000 --by scope --depth 2
    """
    report(lambda: graphaudit.size(path, by=by, depth=depth, top=top), Output(**output))
