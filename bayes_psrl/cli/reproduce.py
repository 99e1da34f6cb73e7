"""``bayes-psrl reproduce``: the experiments of Chen et al. (2022, section C, Tables 1 and 2)."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import pandas as pd
import xarray as xr

from ..analysis import _style, plot_scaling, scaling, summary
from ..envs import RandomMDP
from ..executor.run import run
from ..learners import PSRL, UCB
from ..netcdf import save
from ..settings import Continuing, Episodic, Setting
from . import options
from .output import Output

TEAM_SIZES = (1, 2, 5, 10, 20, 50, 100)
SETTINGS: dict[str, tuple[int, int, Setting]] = {
    "S=5 A=5 K=20 H=10": (5, 5, Episodic(horizon=10, episodes=20)),
    "S=5 A=5 K=30 H=75": (5, 5, Episodic(horizon=75, episodes=30)),
    "S=20 A=10 K=20 H=10": (20, 10, Episodic(horizon=10, episodes=20)),
    "S=20 A=10 K=30 H=75": (20, 10, Episodic(horizon=75, episodes=30)),
    "S=10 A=5 T=1000": (10, 5, Continuing(1000)),
    "S=10 A=5 T=2000": (10, 5, Continuing(2000)),
}
FIGURES: dict[str, Callable[[xr.Dataset], xr.Dataset]] = {
    "regret_vs_agents": lambda results: results.sel(learner=["PSRL"]),
    "psrl_vs_ucb": lambda results: results,
}


@click.command()
@options.replicates
@options.seed
@options.threads
@options.store
@click.option("--out", type=options.PATH, default="results", show_default=True, help="The folder.")
def reproduce(
    replicates: int, seed: int, threads: int | None, store: Path | None, out: Path
) -> None:
    """Run the experiments of Chen et al. (2022).

    PSRL and UCB, with 1 to 100 agents, in the six settings of the paper's Tables 1 and 2.
    """
    stems = {title: title.replace("=", "").replace(" ", "_") for title in SETTINGS}
    output = Output(out, [f"{stem}.nc" for stem in stems.values()])
    click.echo(f"Mean regret per agent (standard error) over {replicates} random worlds\n")
    click.echo(_line("setting", "", [f"n={n}" for n in TEAM_SIZES], "slope"))
    runs, tables = {}, {}
    for title, (n_states, n_actions, setting) in SETTINGS.items():
        runs[title] = results = run(
            RandomMDP(n_states, n_actions), {"PSRL": PSRL(), "UCB": UCB()}, setting,
            n_agents=TEAM_SIZES, replicates=replicates, seed=seed, threads=threads,
            store=store and store / stems[title],
        )  # fmt: skip
        with output.staged() as folder:
            save(results, folder / f"{stems[title]}.nc")
        tables[title], slopes = summary(results), scaling(results)["exponent"]
        for name, heading in (("PSRL", title), ("UCB", "")):
            cells = [_cell(row.mean, row.se) for row in tables[title].loc[name].itertuples()]
            click.echo(_line(heading, name, cells, f"{slopes[name]:.2f}"))
    click.echo("\nThe slope is that of log regret against log n; 1/sqrt(n) has -0.5.")
    with output.staged() as folder:
        pd.concat(tables, names=["setting"]).to_csv(folder / "summary.csv")
        for name, select in FIGURES.items():
            figure = _figure({title: select(results) for title, results in runs.items()})
            for kind in ("png", "pdf"):
                figure.savefig(folder / f"{name}.{kind}", dpi=150)
    click.echo(f"Wrote the results, summary.csv, {'.png and '.join(FIGURES)}.png to {out}")


def _cell(mean: float, se: float) -> str:
    return f"{mean:.1f}" + ("" if pd.isna(se) else f" ({se:.1f})")


def _line(title: str, learner: str, cells: list[str], slope: str) -> str:
    return f"{title:<20}{learner:<4}{''.join(f' {cell:>13}' for cell in cells)} {slope:>6}"


def _figure(runs: dict[str, xr.Dataset]) -> Any:
    """A panel for each setting, a column for each size of world, and one legend for all."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 5.4), layout="constrained")
    for i, (title, results) in enumerate(runs.items()):
        ax = _style.own_axes(figure, 2, 3, 1 + i // 2 + 3 * (i % 2))
        ax.set_gid(None)  # or the plot would resize the figure
        plot_scaling(results, ax=ax)
        ax.set_title(title.replace(" ", ", "), fontsize=_style.FONT_SIZE + 1)
        legend: Any = ax.get_legend()
        legend.remove()
    labels = [text.get_text() for text in legend.texts]
    figure.legend(
        legend.legend_handles, labels, loc="outside lower center", ncols=len(labels),
        frameon=False, fontsize=_style.FONT_SIZE + 1,
    )  # fmt: skip
    return figure
