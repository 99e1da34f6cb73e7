"""Confidence intervals for means over replicates, and for smooth functions of such means.

Regret is skewed, so Student's interval falls short on the side of the long tail. The bootstrap-t
(Efron and Tibshirani 1993, chapter 12) takes the quantiles of t from resamples instead. A function
of several means is first linearised into one term per replicate, so that all that a replicate
contributes, under every learner and team size, is resampled together.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bayes_psrl._types import Floats

_RESAMPLES = 2000
_CHUNK = 500_000  # resampling weights held at once


@dataclass(frozen=True)
class Estimate:
    """A value whose error is, to first order, that of the mean of `terms`, one per replicate."""

    value: float
    terms: Floats | None = None  # None where the data support no interval
    log: bool = False  # the terms describe the error of log(value)


def varies(values: Floats) -> Any:
    """Say, along the first axis, whether replicates differ by more than rounding."""
    return np.ptp(values, axis=0) > 1e-12 * np.abs(values).max(axis=0)


def linearised(value: float, values: Floats, gradient: Floats, log: bool = False) -> Estimate:
    """Estimate a function of the means of `values` [replicate, k], given its gradient there.

    Replicates that are all alike say nothing of how different another could be: no interval.
    """
    return Estimate(value, values @ gradient if varies(values).any() else None, log)


def mean_of(values: Floats) -> Estimate:
    """Estimate the mean of `values` [replicate]."""
    return linearised(float(values.mean()), values[:, None], np.ones(1))


def clearly_positive(values: Floats, prob: float) -> bool:
    """Say whether all means of `values` [replicate, k] are far enough above zero to have a log."""
    means, count = values.mean(axis=0), len(values)
    if count == 1 or (values >= 0).all():
        return bool((means > 0).all())
    margin = stdtrit(count - 1, (1 + prob) / 2) * values.std(axis=0, ddof=1) / np.sqrt(count)
    return bool((means > np.where((values >= 0).all(axis=0), 0, margin)).all())


def ratio_of(values: Floats, prob: float) -> Estimate:
    """Estimate the mean of the first column of `values` over that of the second, if positive."""
    means = values.mean(axis=0)
    ratio = means[0] / means[1] if means[1] > 0 else np.nan
    if not clearly_positive(values, prob):
        return Estimate(ratio)
    return linearised(ratio, values, np.array([1, -1]) / means, log=True)


def margins(values: Floats, prob: float) -> Floats:
    """Return the ends [2, k] of the intervals for the means of `values` [replicate, k], less them.

    Two guards keep the bootstrap-t sound on few or tied values: a resample's variance counts as at
    least 1/R of the sample's, and neither side is shorter than Student's. The seed is fixed.
    """
    count, tails = len(values), np.array([(1 + prob) / 2, (1 - prob) / 2])
    sd = values.std(axis=0, ddof=1)
    z = (values - values.mean(axis=0)) / np.where(sd > 0, sd, 1)
    powers = np.hstack([z, z * z]) / count
    rng, batch, t = np.random.default_rng(0), max(1, _CHUNK // count), []
    for done in range(0, _RESAMPLES, batch):
        size = min(batch, _RESAMPLES - done)
        picks = rng.integers(count, size=(size, count)) + count * np.arange(size)[:, None]
        weights = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
        mean, square = np.hsplit(weights.astype(float) @ powers, 2)
        variance = np.maximum((square - mean**2) * count / (count - 1), 1 / count)
        t.append(mean / np.sqrt(variance / count))
    high, low = np.quantile(np.concatenate(t), tails, axis=0)
    student = stdtrit(count - 1, tails[0])
    return np.stack([-np.maximum(high, student), np.maximum(-low, student)]) * sd / np.sqrt(count)


def intervals(estimates: Sequence[Estimate], prob: float) -> Floats:
    """Return the ends [estimate, 2] of the intervals; those of equal size share their resamples."""
    ends = np.full((len(estimates), 2), np.nan)
    groups: dict[int, dict[int, Floats]] = {}
    for i, estimate in enumerate(estimates):
        if estimate.terms is not None:
            groups.setdefault(len(estimate.terms), {})[i] = estimate.terms
    for group in groups.values():
        found = margins(np.stack(list(group.values()), axis=1), prob)
        for i, margin in zip(group, found.T, strict=True):
            value = estimates[i].value
            ends[i] = value * np.exp(margin) if estimates[i].log else value + margin
    return ends


def table(rows: Sequence[Mapping[str, Any]], index: list[str], prob: float) -> pd.DataFrame:
    """Tabulate rows, turning each column `x` of Estimates into `x`, `x_lb` and `x_ub`."""
    columns: dict[str, Any] = {}
    for name in rows[0]:
        entries = [row[name] for row in rows]
        if isinstance(entries[0], Estimate):
            columns[name] = [entry.value for entry in entries]
            columns[f"{name}_lb"], columns[f"{name}_ub"] = intervals(entries, prob).T
        else:
            columns[name] = entries
    return pd.DataFrame(columns).set_index(index)
