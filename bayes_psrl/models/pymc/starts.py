"""Choose where chains start, so that every mode in sight has a chain of its own.

Two searches look for local maxima of the posterior density. One compares each of many prior
draws with its nearest neighbours, and sees the modes of a few variables together. The other walks
along each axis, and sees the modes of one variable among many. Neither decides anything: chains
that start in different modes and stay there fail the diagnostics.
"""

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import rankdata

from .density import Density

CANDIDATES = 256
NEIGHBOURS = 12
LEVELS = 12


class Scout:
    """The two searches, laid out once over a pool of prior draws [draw, coordinate]."""

    def __init__(self, pool: np.ndarray) -> None:
        self._candidates = pool[:CANDIDATES]
        ranks = rankdata(self._candidates, axis=0)
        nearest = [*range(1, min(NEIGHBOURS, len(ranks)) + 1)]
        self._neighbours = KDTree(ranks).query(ranks, nearest)[1].T.copy()
        # Quantiles land on the prior's modes, and even steps in the valleys between them.
        count = max(LEVELS, CANDIDATES // (2 * pool.shape[1]))
        quantiles = np.quantile(pool, np.linspace(0, 1, count), axis=0)
        steps = np.linspace(quantiles[0], quantiles[-1], count + 2)[1:-1]
        self._levels = np.sort(np.vstack([quantiles, steps]), axis=0).T.copy()
        self.spread = np.ptp(np.quantile(pool, [0.25, 0.75], axis=0), axis=0)

    def starts(self, density: Density, chains: int) -> np.ndarray | None:
        """Pick a point for each chain, or None if the density is zero at every candidate."""
        heights = density(self._candidates)
        if not np.isfinite(heights).any():
            return None
        peak = heights >= heights[self._neighbours].max(axis=0)
        order = np.lexsort((np.where(peak, -heights, 0), ~peak))
        starts = self._candidates[np.resize(order[np.isfinite(heights[order])], chains)]

        lines = density.along_axes(starts[0], self._levels)
        maxima = _local_maxima(lines)
        moved = starts[::2].copy()
        for axis in np.flatnonzero(maxima.sum(axis=1) > 1):
            highest_first = np.argsort(-lines[axis, maxima[axis]])
            modes = self._levels[axis, maxima[axis]][highest_first]
            moved[:, axis] = np.resize(modes, len(moved))
        if (moved == starts[::2]).all():
            return starts
        usable = np.isfinite(density(moved))
        return np.vstack([starts[: chains - usable.sum()], moved[usable]])


def _local_maxima(lines: np.ndarray) -> np.ndarray:
    """Which heights along each line are local maxima."""
    maxima = lines > -np.inf
    maxima[:, 1:] &= lines[:, 1:] > lines[:, :-1]
    maxima[:, :-1] &= lines[:, :-1] >= lines[:, 1:]
    return maxima
