"""Judge a sampler's output, with the statistics of Vehtari et al. (2021)."""

from dataclasses import dataclass, replace

import numpy as np
from arviz_stats.base import array_stats
from scipy.fft import next_fast_len
from scipy.special import ndtri

from ..._compiled.jit import kernel
from ..._types import Floats, Ints

MAX_RHAT = 1.1
MAX_DIVERGING = 0.005
NEGLIGIBLE = np.log(0.005)  # the weight of a mode that may go without a draw


@dataclass(frozen=True)
class Trace:
    """Points [chain, draw, coordinate], with the diagnostics of their worst coordinate."""

    points: np.ndarray
    logp: np.ndarray
    ess: float
    rhat: float
    worst: int
    divergences: int = 0
    lost_mode: bool = False

    def passes(self, ess: int) -> bool:
        """Whether the points are worth `ess` independent draws, with no sign of a part missing."""
        mixed = self.ess >= ess and self.rhat <= MAX_RHAT
        return mixed and self.divergences <= MAX_DIVERGING * self.logp.size and not self.lost_mode

    def __str__(self) -> str:
        lost = ", a mode that was found is missing" if self.lost_mode else ""
        return (
            f"{self.ess:.0f} effective draws, R-hat {self.rhat:.2f}, "
            f"{self.divergences} divergences{lost}"
        )

    def thin(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Take n points as far apart in their chains as can be, in random order."""
        points = self.points.reshape(-1, self.points.shape[-1])
        return points[
            rng.permutation((np.arange(n) * len(points) + rng.integers(len(points))) // n)
        ]


def _scores(points: np.ndarray, logp: np.ndarray) -> np.ndarray:
    """Normal scores [coordinate, chain, draw], the log density last.

    The density tells apart modes that differ only in width. It is rounded so that rounding
    errors in a flat one are not ranked.
    """
    series = np.empty((points.shape[-1] + 1, logp.size))
    series[:-1], series[-1] = points.reshape(logp.size, -1).T, logp.round(6).ravel()
    _score(series, series.argsort(), ndtri(np.arange(1, 2 * logp.size) / (2 * logp.size)))
    return series.reshape(-1, *logp.shape)


@kernel
def _score(series: Floats, order: Ints, by_half_rank: Floats) -> None:
    """Replace each value by the score of its rank; tied values share their mean rank."""
    for i, values in enumerate(series):
        first = 0
        while first < len(values):
            last = first
            while last + 1 < len(values) and values[order[i, last + 1]] == values[order[i, first]]:
                last += 1
            for position in order[i, first : last + 1]:
                values[position] = by_half_rank[first + last]
            first = last + 1


def _judge(points: np.ndarray, logp: np.ndarray, ess: np.ndarray, rhat: np.ndarray) -> Trace:
    # A statistic is NaN where a coordinate is constant, as a discrete one is once it is known.
    ess = np.fmin(ess, logp.size)
    worst = int(ess[:-1].argmin())
    return Trace(points, logp, float(ess.min()), float(np.fmax(rhat, 1).max()), worst)


def ess_and_rhat(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The effective sample size and split R-hat of each of [coordinate, chain, draw].

    ArviZ loops over coordinates in Python, which would be a quarter of an update.
    """
    n = series.shape[-1] // 2
    halves = np.concatenate([series[..., :n], series[..., -n:]], axis=1)
    means = halves.mean(axis=-1, keepdims=True)
    length = next_fast_len(2 * n, real=True)
    spectrum = np.fft.rfft(halves - means, length)
    power = (spectrum * spectrum.conj()).real.mean(axis=1)
    covariance = np.fft.irfft(power, length)[:, : n - n % 2] / n
    within = covariance[:, :1] * n / (n - 1)
    variance = covariance[:, :1] + means.var(axis=1, ddof=1)
    correlation = 1 - (within - covariance) / variance
    correlation[:, 0] = 1
    # Geyer's rule: sum pairs of lags while they are positive, and never let them rise.
    pairs = np.minimum.accumulate(correlation[:, ::2] + correlation[:, 1::2], axis=1)
    time = np.maximum(1, 2 * np.maximum(pairs, 0).sum(axis=1) - 1)
    return halves[0].size / time, np.sqrt(variance / within)[:, 0]


def of_chains(points: np.ndarray, logp: np.ndarray, divergences: int = 0) -> Trace:
    """Diagnose Markov chains by bulk effective sample size and split R-hat."""
    ess, rhat = ess_and_rhat(_scores(points, logp))
    return replace(_judge(points, logp, ess, rhat), divergences=divergences)


def of_populations(points: np.ndarray, logp: np.ndarray) -> Trace:
    """Diagnose independent populations by the spread of their means."""
    scores = _scores(points, logp)
    ess = len(points) * scores.var(axis=(1, 2)) / scores.mean(axis=2).var(axis=1, ddof=1)
    return _judge(points, logp, ess, array_stats.rhat(scores, method="identity"))
