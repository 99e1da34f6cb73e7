"""Plots of regret. Each draws on `ax`, or on a new figure one column wide, and returns the axes.

Arguments that they share with `summary` mean the same.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from bayes_psrl import _checks as checks
from bayes_psrl.analysis import _style
from bayes_psrl.analysis._cells import Cell, by_learner, read
from bayes_psrl.analysis._compare import compare
from bayes_psrl.analysis._intervals import intervals, margins, mean_of, varies
from bayes_psrl.analysis.bounds import Bound

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_regret(
    results: xr.Dataset,
    *,
    ax: Axes | None = None,
    variable: str = "regret",
    total: bool = False,
    prob: float = 0.95,
    bounds: Bound | Sequence[Bound] = (),
) -> Axes:
    """Plot mean regret over time, with pointwise confidence bands.

    Colour tells the learner and dashes the team size. `bounds` are drawn at every team size, and
    make the regret axis logarithmic, since they lie far above the data.
    """
    checks.number("prob", prob, 0, 1)
    cells = read(results, variable, total)
    courses = [cell.over_time() for cell in cells]
    for cell, (steps, _) in zip(cells, courses, strict=True):
        if not np.isfinite(steps).any():
            raise ValueError(f"{cell} has no labelled step that all its replicates recorded")
    styles, entries = _line_styles(results, cells)
    ax, banded = _style.axes(ax), False
    for (steps, curves), style in zip(courses, styles, strict=True):
        mean, known = curves.mean(axis=0), varies(curves)
        ax.plot(steps, mean, markevery=_sparse(len(steps)), **style)
        if known.any():
            low, high = np.where(known, mean + margins(curves, prob), np.nan)
            ax.fill_between(steps, low, high, color=style["color"], alpha=0.25, linewidth=0)
            banded = True
    if banded:
        entries.append((f"{100 * prob:g}% CI of the mean", _style.band_key()))
    sizes, steps = np.unique([cell.n_agents for cell in cells]), cells[0].steps
    for i, bound in enumerate(_listed(bounds)):
        for rank, n in enumerate(sizes):
            style = _bound_style(i) | {"linestyle": _style.dashes(rank, len(sizes))}
            ax.plot(steps, bound(steps, n, total=total), markevery=_sparse(len(steps)), **style)
        entries.append((bound.label, _style.line_key(**_bound_style(i))))
        ax.set_yscale("log")
    ax.set(xlabel="Steps per agent", ylabel=_quantity(variable, total))
    _style.legend(ax, entries)
    return ax


def plot_scaling(
    results: xr.Dataset,
    *,
    ax: Axes | None = None,
    variable: str = "regret",
    step: int | None = None,
    total: bool = False,
    prob: float = 0.95,
    bounds: Bound | Sequence[Bound] = (),
) -> Axes:
    """Plot mean regret against team size, with confidence intervals and the theory's 1/√n.

    That line starts from the best learner at the smallest team. The axes are logarithmic, that of
    regret only if all means are positive.
    """
    checks.number("prob", prob, 0, 1)
    cells = read(results, variable, total)
    if np.isnan(cells[0].n_agents):
        raise ValueError("plot_scaling needs the n_agents coordinate; select without drop=True")
    estimates = [mean_of(cell.at(step)[cell.ran]) for cell in cells]
    means, ends = np.array([e.value for e in estimates]), intervals(estimates, prob)
    sizes = np.array([cell.n_agents for cell in cells])
    ax, entries = _style.axes(ax), []
    for name, style in _style.learner_styles(results, by_learner(cells)).items():
        own = np.array([cell.learner == name for cell in cells])
        entries.append((name, ax.plot(sizes[own], means[own], label=name, **style)[0]))
        ax.vlines(sizes[own], *ends[own].T, color=style["color"])
    if np.isfinite(ends).any():
        entries.append((f"{100 * prob:g}% CI of the mean", _style.bar_key()))

    grid = np.geomspace(sizes.min(), sizes.max(), 50)
    starts = means[(sizes == sizes.min()) & (means > 0)]
    if starts.size and np.ptp(sizes):
        theory = starts.min() * (grid / grid[0]) ** (0.5 if total else -0.5)
        label = "∝ √n" if total else "∝ 1/√n"
        entries.append((label, ax.plot(grid, theory, ":", color=_style.GREY, label=label)[0]))
    for i, bound in enumerate(_listed(bounds)):
        values = bound(cells[0].steps[-1] if step is None else step, grid, total=total)
        line = ax.plot(grid, values, markevery=_sparse(len(grid)), **_bound_style(i))[0]
        entries.append((bound.label, line))

    ax.set_xscale("log")
    _style.plain_log_ticks(ax.xaxis)
    if (means > 0).all():
        ax.set_yscale("log")
        _style.plain_log_ticks(ax.yaxis)
    ax.set(xlabel="Agents, n", ylabel=_quantity(variable, total, step))
    _style.legend(ax, entries)
    return ax


def plot_distribution(
    results: xr.Dataset,
    *,
    ax: Axes | None = None,
    kind: Literal["ecdf", "density"] = "ecdf",
    variable: str = "regret",
    step: int | None = None,
    total: bool = False,
) -> Axes:
    """Plot how regret is distributed over replicates, as an ECDF or a kernel density.

    Replicates that are all alike have no density, and show as a vertical line.
    """
    if kind not in ("ecdf", "density"):
        raise ValueError(f"kind must be 'ecdf' or 'density', not {kind!r}")
    cells = read(results, variable, total)
    samples = [cell.at(step)[cell.ran] for cell in cells]
    styles, entries = _line_styles(results, cells)
    ax = _style.axes(ax)
    for values, style in zip(samples, styles, strict=True):
        if kind == "ecdf":
            ax.ecdf(values, markevery=_sparse(len(values)), **style)
        elif varies(values):
            grid, density, _ = array_stats.kde(values, bw="scott")
            ax.plot(grid, density, markevery=_sparse(len(grid)), **style)
            ax.update_datalim([(grid[0], 0)])
        else:
            ax.axvline(values[0], **style)
    ax.set_xlabel(_quantity(variable, total, step))
    ax.set_ylabel("Share of replicates at or below" if kind == "ecdf" else "Density")
    _style.legend(ax, entries)
    return ax


def plot_comparison(
    results: xr.Dataset,
    *,
    ax: Axes | None = None,
    baseline: str | None = None,
    variable: str = "regret",
    step: int | None = None,
    total: bool = False,
    prob: float = 0.95,
) -> Axes:
    """Draw a forest plot of the paired differences of `compare`; left of zero, the first wins."""
    rows = compare(
        results, baseline=baseline, variable=variable, step=step, total=total, prob=prob
    ).reset_index()
    styles = _style.learner_styles(results, dict.fromkeys([*rows["learner"], *rows["baseline"]]))
    ticks: dict[int, str] = {}
    ax, y = _style.axes(ax), 0
    ax.axvline(0, color=_style.GREY, linewidth=0.8)
    for (name, other), pair in rows.groupby(["learner", "baseline"], sort=False):
        heading = ax.text(0.02, y, f"{name} − {other}", va="center", **_style.AS_TYPED)
        heading.set(transform=ax.get_yaxis_transform(), fontsize=_style.FONT_SIZE)
        heading.set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 1})
        places = y + 1 + np.arange(len(pair))
        ax.plot(pair["difference"], places, linestyle="none", **styles[name])
        ax.hlines(places, pair["difference_lb"], pair["difference_ub"], styles[name]["color"])
        ticks |= dict(zip(places, map(_team_label, pair["n_agents"]), strict=True))
        y += len(pair) + 1
    ax.set_yticks(list(ticks), list(ticks.values()))
    ax.set(ylim=(y - 0.4, -0.7), xlabel=f"Difference in {_quantity(variable, total, step).lower()}")
    entries = [(name, _style.line_key(ls="none", **styles[name])) for name in rows["learner"]]
    if rows["difference_lb"].notna().any():
        entries.append((f"{100 * prob:g}% CI, paired", _style.bar_key("_")))
    _style.legend(ax, entries, height=0.9 + 0.17 * y)
    return ax


def _line_styles(
    results: xr.Dataset, cells: list[Cell]
) -> tuple[list[dict[str, Any]], list[tuple[str, Any]]]:
    """Return a line style for each cell, and the legend entries that explain them."""
    learners = _style.learner_styles(results, by_learner(cells))
    sizes, ranks = np.unique([cell.n_agents for cell in cells], return_inverse=True)
    dashes = [_style.dashes(rank, len(sizes)) for rank in range(len(sizes))]
    styles = [
        learners[cell.learner] | {"linestyle": dashes[rank], "lw": 1.2, "label": cell.learner}
        for cell, rank in zip(cells, ranks, strict=True)
    ]
    entries = [(name, _style.line_key(**style)) for name, style in learners.items()]
    for n, dash in zip(sizes, dashes, strict=True):
        if np.isfinite(n):
            entries.append((_team_label(n), _style.line_key(linestyle=dash, lw=1.2)))
    return styles, entries


def _listed(bounds: Bound | Sequence[Bound]) -> Sequence[Bound]:
    return [bounds] if isinstance(bounds, Bound) else bounds


def _bound_style(index: int) -> dict[str, Any]:
    return {"color": _style.GREY, "linewidth": 0.8, "marker": "x+1234"[index % 6], "markersize": 5}


def _sparse(points: int) -> slice:
    """Pick about four of a line's points for markers."""
    return slice(points // 8, None, max(1, points // 4))


def _quantity(variable: str, total: bool, step: int | None = None) -> str:
    name = variable.replace("_", " ")
    label = f"total {name}" if total else f"{name} per agent"
    return label.capitalize() + ("" if step is None else f" at step {step}")


def _team_label(n: float) -> str:
    return f"n = {n:.0f}" if np.isfinite(n) else ""
