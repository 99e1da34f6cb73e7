"""What the studies share: the command line, the files that they write, and the look of figures."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

MEAN = ["mean", "mean_lb", "mean_ub"]
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.min_exponent": 5,
    "axes.prop_cycle": "cycler(color=['#0072B2', '#D55E00', '#009E73', '#CC79A7', '#E69F00'])",
    "legend.columnspacing": 1.2,
    "legend.frameon": False,
    "lines.markersize": 3.5,
}


def panels(count: int, **options: Any) -> tuple[Figure, list[Axes]]:
    """Make a figure with a row of axes, one column wide for one and a page wide for more."""
    figure = Figure(figsize=(4.2 if count == 1 else 7, 3.2), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False, **options)[0])


def plot_intervals(ax: Axes, x: Any, table: pd.DataFrame, column: str, **style: Any) -> None:
    """Plot a column of the table, with bars from `<column>_lb` to `<column>_ub`."""
    (line,) = ax.plot(x, table[column], **style)
    ax.vlines(x, table[f"{column}_lb"], table[f"{column}_ub"], color=line.get_color())


def _gather_legends(figure: Figure) -> None:
    """Replace the panels' legends by one below them, which also names every labelled line."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        if own := ax.get_legend():
            entries |= {t.get_text(): h for t, h in zip(own.texts, own.legend_handles, strict=True)}
            own.remove()
        handles, labels = ax.get_legend_handles_labels()
        entries = entries | dict(zip(labels, handles, strict=True)) | entries
    for columns in range(len(entries), 0, -1):  # as many as fit
        figure.legends.clear()
        legend = figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)
        if legend.get_window_extent().width < figure.bbox.width:
            break


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def main(study: Callable[[int, int], tuple[pd.DataFrame, Figure]], replicates: int) -> None:
    """Run `study(replicates, seed)` as a command; its files are named after its script."""
    name, about = Path(inspect.getfile(study)).stem, study.__globals__["__doc__"]

    @click.command(help=about, context_settings={"show_default": True})
    @click.option("--replicates", type=click.IntRange(2), default=replicates)
    @click.option("--seed", type=click.IntRange(0), default=0)
    @click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="results")
    def command(replicates: int, seed: int, out: Path) -> None:
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise click.BadParameter(str(error), param_hint="--out") from error
        with matplotlib.rc_context(_STYLE):
            table, figure = study(replicates, seed)
            table.to_csv(out / f"{name}.csv")
            _gather_legends(figure)
            for kind in ("png", "pdf"):
                figure.savefig(out / f"{name}.{kind}", dpi=170)
        click.echo(table.to_string(float_format=_rounded, na_rep="-"))
        click.echo(f"Wrote {out / name}.csv, .png and .pdf")

    command()
