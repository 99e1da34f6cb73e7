"""The table of regret by learner and team size."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats

from bayes_psrl import _checks as checks
from bayes_psrl._types import Floats
from bayes_psrl.analysis._cells import read
from bayes_psrl.analysis._intervals import mean_of, table


def summary(
    results: xr.Dataset,
    *,
    variable: str = "regret",
    step: int | None = None,
    total: bool = False,
    prob: float = 0.95,
    quantiles: Sequence[float] = (0.05, 0.5, 0.95),
    tail: float = 0.05,
) -> pd.DataFrame:
    """Summarise regret over replicates, in a table indexed by (learner, n_agents).

    Args:
        results: The Dataset of a run, a slice of it, or runs joined by xarray.
        variable: "regret" or "realized_regret".
        step: A recorded step; by default the last.
        total: Give the team's total, not the regret per agent.
        prob: The level of the confidence interval, and the mass of the HDI.
        quantiles: The quantiles of outcomes to list.
        tail: The share of worst replicates that `cvar` averages.

    Returns:
        The number of `replicates`, R. How well the mean is known: `mean`, its bootstrap-t interval
        `mean_lb` to `mean_ub`, and `se` = sd/√R. How outcomes spread: `sd`, the highest-density
        interval `hdi_lb` to `hdi_ub`, the quantiles (`q5`, ...) and the tail mean `cvar`. One
        replicate gives NaN for sd, se and both intervals; identical ones, for that of the mean.
    """
    checks.number("prob", prob, 0, 1)
    checks.number("tail", tail, 0, 1)
    if not all(0 <= q <= 1 for q in quantiles):
        raise ValueError(f"quantiles must lie between 0 and 1, not {quantiles!r}")
    rows = []
    for cell in read(results, variable, total):
        values = cell.at(step)[cell.ran]
        several = len(values) > 1
        sd = values.std(ddof=1) if several else np.nan
        hdi = array_stats.hdi(values, prob) if several else (np.nan, np.nan)
        rows.append(
            {
                "learner": cell.learner,
                "n_agents": cell.n_agents,
                "replicates": len(values),
                "mean": mean_of(values),
                "se": sd / np.sqrt(len(values)),
                "sd": sd,
                "hdi_lb": hdi[0],
                "hdi_ub": hdi[1],
                **{f"q{100 * q:g}": np.quantile(values, q) for q in quantiles},
                "cvar": _tail_mean(values, tail),
            }
        )
    return table(rows, ["learner", "n_agents"], prob)


def _tail_mean(values: Floats, tail: float) -> float:
    """Average the largest share `tail` of the values; the one on the boundary counts in part."""
    weights = np.clip(tail * len(values) - np.arange(len(values)), 0, 1)
    return float(np.average(np.sort(values)[::-1], weights=weights))
