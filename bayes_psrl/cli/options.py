"""Options that several commands take."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)

replicates = click.option(
    "--replicates", type=click.IntRange(1), default=100, show_default=True,
    help="Independent repeats, each in a world of its own.",
)  # fmt: skip
seed = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="Decides every number."
)
threads = click.option("--threads", type=click.IntRange(1), help="[default: one for each core]")
store = click.option(
    "--store", type=PATH, help="A folder that keeps finished work, so that a run can resume."
)
