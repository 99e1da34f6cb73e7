"""``bayes-psrl report``."""

from pathlib import Path

import click

from .. import analysis
from ..netcdf import load
from . import options
from .output import Output, show_summary


@click.command()
@click.argument("file", type=options.PATH)
@click.option("--out", type=options.PATH, help="The folder.  [default: <name>-report, beside FILE]")
@click.option(
    "--variable", type=click.Choice(["regret", "realized_regret"]), default="regret",
    show_default=True,
)  # fmt: skip
@click.option("--step", type=int, help="A recorded step.  [default: the last]")
@click.option("--prob", default=0.95, show_default=True, help="The level of the intervals.")
def report(file: Path, out: Path | None, variable: str, step: int | None, prob: float) -> None:
    """Write the tables and figures of saved results."""
    results = load(file)
    summary = analysis.summary(results, variable=variable, step=step, prob=prob)
    output = Output(out or file.with_name(f"{file.stem}-report"))
    show_summary(summary, variable, prob)
    with output.staged() as folder:
        written = analysis.report(results, folder, variable=variable, step=step, prob=prob)
    click.echo(f"Wrote {len(written)} tables and figures to {output.folder}")
