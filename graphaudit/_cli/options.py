"""Options of the commands that run TensorFlow."""

import click

python_option = click.option(
    "--python",
    metavar="EXE",
    type=click.Path(readable=False),
    help="The interpreter, or environment folder, with your TensorFlow. Default: the first that has it "
    "of $GRAPHAUDIT_PYTHON, the python on PATH, and graphaudit's own.",
)
min_size_option = click.option(
    "--min-size", metavar="SIZE", default="64KiB", help="Leave smaller constants alone. Default: 64KiB."
)
