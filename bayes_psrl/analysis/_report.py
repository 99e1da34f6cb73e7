"""Write every table and figure of a results Dataset to a folder."""

import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from bayes_psrl.analysis import _style
from bayes_psrl.analysis._cells import UnpairedError, by_learner, read
from bayes_psrl.analysis._compare import compare
from bayes_psrl.analysis._latex import to_latex
from bayes_psrl.analysis._regret_plots import (
    plot_comparison,
    plot_distribution,
    plot_regret,
    plot_scaling,
)
from bayes_psrl.analysis._scaling import scaling
from bayes_psrl.analysis._summary import summary


def report(
    results: xr.Dataset,
    folder: str | os.PathLike[str],
    *,
    variable: str = "regret",
    step: int | None = None,
    prob: float = 0.95,
) -> list[Path]:
    """Write tables (CSV and LaTeX) and figures (PDF and PNG) to `folder`; return their paths.

    The tables are `summary`, `comparison`, `scaling` and `scaling_per_n`. The figures are `scaling`
    and `comparison`, and for each team size `regret_n<n>`, `ecdf_n<n>` and `density_n<n>`. What
    needs several learners or team sizes is left out if there is one; what needs common worlds is
    left out, with a warning, if they differ. Files of these names are replaced and no others
    touched. The other arguments are those of `summary`.
    """
    from matplotlib.figure import Figure

    cells = read(results, variable)
    sizes = np.unique([cell.n_agents for cell in cells])
    tables = {"summary": summary(results, variable=variable, step=step, prob=prob)}
    pairings: dict[str, Callable[..., pd.DataFrame]] = {"scaling": scaling}
    if len(sizes) > 1:
        pairings["scaling_per_n"] = partial(scaling, per_n=True)
    if len(by_learner(cells)) > 1:
        pairings["comparison"] = compare
    for name, tabulate in pairings.items():
        try:
            tables[name] = tabulate(results, variable=variable, step=step, prob=prob)
        except UnpairedError as error:
            warnings.warn(f"the report leaves out the {name} table: {error}", stacklevel=2)

    plots: dict[str, Callable[..., object]] = {}
    if len(sizes) > 1:
        plots["scaling"] = partial(plot_scaling, results, step=step, prob=prob)
    if "comparison" in tables:
        plots["comparison"] = partial(plot_comparison, results, step=step, prob=prob)
    for n in sizes:
        team = results.sel(n_agents=n) if len(sizes) > 1 else results
        suffix = f"_n{n:.0f}" if np.isfinite(n) else ""
        if len(cells[0].steps) > 1:
            plots[f"regret{suffix}"] = partial(plot_regret, team, prob=prob)
        plots[f"ecdf{suffix}"] = partial(plot_distribution, team, step=step)
        plots[f"density{suffix}"] = partial(plot_distribution, team, step=step, kind="density")

    folder, written = Path(folder), []
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        csv, tex = folder / f"{name}.csv", folder / f"{name}.tex"
        table.to_csv(csv)
        if name == "scaling" and "scaling_per_n" in tables:  # too wide for a page with these
            table = table.drop(columns=table.filter(regex="^(speedup|time_exponent)").columns)
        tex.write_text(to_latex(table, prob), encoding="utf-8")
        written += [csv, tex]
    for name, plot in plots.items():
        figure = Figure(figsize=(_style.WIDTH, _style.HEIGHT), layout="constrained")
        plot(ax=_style.own_axes(figure), variable=variable)
        for path in (folder / f"{name}.pdf", folder / f"{name}.png"):
            figure.savefig(path, dpi=200, bbox_inches="tight")
            written.append(path)
    return written
