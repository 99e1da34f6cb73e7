"""Choose where chains start, so that every mode in sight has a chain of its own.

Two searches look for local maxima of the posterior density. One compares each of many prior
draws with its nearest neighbours, and sees the modes of a few variables together. The other walks
along each axis, and sees the modes of one variable among many. Neither decides anything: chains
that start in different modes and stay there fail the diagnostics.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import rankdata

CANDIDATES = 256
NEIGHBOURS = 12
LEVELS = 12


class Scout:
    """The two searches, laid out once over a pool of prior draws [draw, coordinate]."""

    def __init__(self, pool: np.ndarray) -> None:
        self._candidates = pool[:CANDIDATES]
        ranks = rankdata(self._candidates, axis=0)
        self._neighbours = KDTree(ranks).query(ranks, [*range(1, min(NEIGHBOURS, len(ranks)) + 1)])[
            1
        ]
        # Quantiles land on the prior's modes, and even steps in the valleys between them.
        count = max(LEVELS, CANDIDATES // (2 * pool.shape[1]))
        quantiles = np.quantile(pool, np.linspace(0, 1, count), axis=0)
        steps = np.linspace(quantiles[0], quantiles[-1], count + 2)[1:-1]
        self._levels = np.sort(np.vstack([quantiles, steps]), axis=0).T

    def starts(self, logp: Callable[[np.ndarray], np.ndarray], chains: int) -> np.ndarray | None:
        """Pick a point for each chain, or None if `logp` is -inf at every candidate."""
        heights = logp(self._candidates)
        if not np.isfinite(heights).any():
            return None
        peak = heights >= heights[self._neighbours].max(axis=1)
        order = np.lexsort((np.where(peak, -heights, 0), ~peak))
        starts = self._candidates[np.resize(order[np.isfinite(heights[order])], chains)]

        moved = starts[::2].copy()
        for axis, levels in enumerate(self._levels):
            line = np.tile(starts[0], (len(levels), 1))
            line[:, axis] = levels
            modes = levels[_local_maxima(logp(line))]
            if len(modes) > 1:
                moved[:, axis] = np.resize(modes, len(moved))
        usable = np.isfinite(logp(moved))
        return np.vstack([starts[: chains - usable.sum()], moved[usable]])


def _local_maxima(heights: np.ndarray) -> np.ndarray:
    """The indices of a sequence's local maxima, highest first."""
    padded = np.concatenate([[-np.inf], heights, [-np.inf]])
    (found,) = np.nonzero((heights > padded[:-2]) & (heights >= padded[2:]))
    return found[np.argsort(-heights[found])]
