"""Paired comparisons of learners on the worlds that both met."""

from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import betaincinv

from bayes_psrl import _checks as checks
from bayes_psrl._types import Floats
from bayes_psrl.analysis._cells import UnpairedError, by_learner, paired, read
from bayes_psrl.analysis._intervals import linearised, ratio_of, table, varies


def compare(
    results: xr.Dataset,
    *,
    baseline: str | None = None,
    variable: str = "regret",
    step: int | None = None,
    total: bool = False,
    prob: float = 0.95,
) -> pd.DataFrame:
    """Compare learners world by world, in a table indexed by (learner, baseline, n_agents).

    Every pair is listed once, or with `baseline` every other learner against that one. The other
    arguments are those of `summary`. Learners that met different worlds are refused.

    Returns:
        The number of common `replicates` and, each with an interval `_lb` to `_ub`: `difference`,
        the learner's mean regret less the baseline's; `ratio`, the one over the other; and
        `p_better`, the probability that the learner has less regret on a new world, a tie counting
        half. A ratio needs a positive denominator, and its interval two clearly positive means.
        Intervals are not adjusted for the number of comparisons.
    """
    checks.number("prob", prob, 0, 1)
    cells = by_learner(read(results, variable, total))
    if len(cells) < 2:
        raise ValueError(f"a comparison needs two learners; the results hold only {list(cells)}")
    if baseline is None:
        pairs = list(combinations(cells, 2))
    elif baseline in cells:
        pairs = [(name, baseline) for name in cells if name != baseline]
    else:
        raise ValueError(f"baseline {baseline!r} is not among the learners {list(cells)}")

    rows = [
        {"learner": name, "baseline": other, "n_agents": ours.n_agents}
        | _contrast(paired([ours, theirs], step), prob)
        for name, other in pairs
        for ours, theirs in product(cells[name], cells[other])
        if ours.n_agents == theirs.n_agents or np.isnan(ours.n_agents)
    ]
    if not rows:
        raise UnpairedError("the learners to compare have no value of n_agents in common")
    return table(rows, ["learner", "baseline", "n_agents"], prob)


def _contrast(values: Floats, prob: float) -> dict[str, Any]:
    """Compare the two columns of `values`; the interval of `p_better` is Clopper and Pearson's."""
    count, difference = len(values), values[:, 0] - values[:, 1]
    wins = np.where(varies(values.T), difference < 0, 0.5).sum()
    low = betaincinv(wins, count - wins + 1, (1 - prob) / 2) if wins > 0 else 0.0
    high = betaincinv(wins + 1, count - wins, (1 + prob) / 2) if wins < count else 1.0
    return {
        "replicates": count,
        "difference": linearised(difference.mean(), values, np.array([1.0, -1.0])),
        "ratio": ratio_of(values, prob),
        "p_better": wins / count,
        "p_better_lb": low if count > 1 else np.nan,
        "p_better_ub": high if count > 1 else np.nan,
    }
