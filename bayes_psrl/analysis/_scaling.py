"""How mean regret per agent, m, scales with the team size n and the time t."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.optimize import minimize_scalar

from bayes_psrl import _checks as checks
from bayes_psrl._types import Floats
from bayes_psrl.analysis._cells import Cell, by_learner, paired, read
from bayes_psrl.analysis._intervals import (
    Estimate,
    clearly_positive,
    intervals,
    linearised,
    ratio_of,
    table,
)

_UNKNOWN = Estimate(np.nan)
_EXPONENTS = np.linspace(-4, -0.02, 200)  # where the exponent above a floor is sought


def scaling(
    results: xr.Dataset,
    *,
    per_n: bool = False,
    variable: str = "regret",
    step: int | None = None,
    prob: float = 0.95,
) -> pd.DataFrame:
    """Fit how regret per agent scales with team size and time, in a table indexed by learner.

    Each estimate has an interval `_lb` to `_ub` that resamples whole replicates, jointly over n.
    What the data cannot give is NaN: a power law needs clearly positive means, at two points or
    more. With `per_n`, the table is indexed by (learner, n_agents) and holds the speed-up and
    the time exponent at each n. The other arguments are those of `summary`.

    Returns:
        `replicates`: those that ran at every n, from `n_min` to `n_max`.
        `exponent`: the least-squares slope of log m on log n; the theory's is −1/2.
        `floor`, `excess_exponent`: f and b of the fit m = f + c·n^b to three or more team sizes,
        given only where the interval of f lies above zero. It extrapolates, trusting that form.
        `speedup`: m at one agent over m at `n_max`.
        `time_exponent`: the slope of log m on log t over the second half of the run, at `n_max`.
    """
    checks.number("prob", prob, 0, 1)
    rows = []
    for learner, cells in by_learner(read(results, variable)).items():
        if per_n:
            rows += [
                {"learner": learner, "n_agents": cell.n_agents} | _team(cell, cells[0], step, prob)
                for cell in cells
            ]
            continue
        sizes, values = np.array([cell.n_agents for cell in cells]), paired(cells, step)
        floor, excess_exponent = _floor(sizes, values, prob)
        rows.append(
            {
                "learner": learner,
                "replicates": len(values),
                "n_min": sizes[0],
                "n_max": sizes[-1],
                "exponent": _exponent(sizes, values, prob),
                "floor": floor,
                "excess_exponent": excess_exponent,
                **_team(cells[-1], cells[0], step, prob),
            }
        )
    return table(rows, ["learner", "n_agents"] if per_n else ["learner"], prob)


def _team(cell: Cell, smallest: Cell, step: int | None, prob: float) -> dict[str, Any]:
    """Estimate a cell's speed-up over one agent and its exponent in time."""
    values = paired([smallest, cell], step)
    steps, curves = cell.over_time()
    end = steps[-1] if step is None else step
    late = (steps >= end / 2) & (steps <= end)
    return {
        "speedup": ratio_of(values, prob) if smallest.n_agents == 1 else _UNKNOWN,
        "time_exponent": _exponent(steps[late], curves[:, late], prob),
    }


def _exponent(x: Floats, values: Floats, prob: float) -> Estimate:
    """Estimate the slope of the log means of `values` [replicate, x] on log x."""
    if len(x) < 2 or not clearly_positive(values, prob):
        return _UNKNOWN
    means, centred = values.mean(axis=0), np.log(x) - np.log(x).mean()
    weights = centred / (centred @ centred)
    return linearised(float(weights @ np.log(means)), values, weights / means)


def _floor(sizes: Floats, values: Floats, prob: float) -> tuple[Estimate, Estimate]:
    """Fit m = f + c·n^b by least relative squares; estimate f and b if f is clearly positive."""
    if len(sizes) < 3 or not clearly_positive(values, prob):
        return _UNKNOWN, _UNKNOWN
    means, n = values.mean(axis=0), sizes / sizes[0]

    def fit(b: float) -> tuple[Floats, float]:
        design = np.stack([np.ones(len(n)), n**b], axis=1) / means[:, None]
        coefficients = np.linalg.lstsq(design, np.ones(len(n)))[0]
        return coefficients, float(np.sum((design @ coefficients - 1) ** 2))

    best = int(np.argmin([fit(b)[1] for b in _EXPONENTS]))
    if best in (0, len(_EXPONENTS) - 1):
        return _UNKNOWN, _UNKNOWN
    around = _EXPONENTS[[best - 1, best + 1]]
    b = minimize_scalar(lambda b: fit(b)[1], bounds=around, options={"xatol": 1e-10}).x
    f, c = fit(b)[0]
    if min(f, c) <= 1e-6 * means.min():
        return _UNKNOWN, _UNKNOWN

    jacobian = np.stack([np.ones(len(n)), n**b, c * n**b * np.log(n)], axis=1) / means[:, None]
    gradients = np.linalg.pinv(jacobian) / means
    floor = linearised(f, values, gradients[0])
    if not intervals([floor], prob)[0, 0] > 0:
        return _UNKNOWN, _UNKNOWN
    return floor, linearised(b, values, gradients[2])
