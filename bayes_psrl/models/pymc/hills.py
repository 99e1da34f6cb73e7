"""What climbing from the chains' starts shows of a posterior: one hill, or several."""

from typing import Any

import numpy as np

from ..._types import Bools, Floats
from .convergence import NEGLIGIBLE
from .density import Density

_FIRST_STEP = 0.05  # of a climb, as a share of the prior's spread
_ON_THE_WAY = np.linspace(0, 1, 8)[:, None]  # where a line is searched for a valley
_VALLEY = 0.01  # the least dip in the log density that counts as one
_WIDER = 2.0  # the log of how much wider than the highest hill a low one is allowed to be


class Hills:
    """``spread`` is a scale for each coordinate, and the first start should be the highest."""

    def __init__(self, density: Density, starts: Floats, spread: Floats) -> None:
        self._density, self._starts, self._steps = density, starts, _FIRST_STEP * spread

    def _parted(self, summit: Floats, points: Floats) -> Any:
        """Whether the line from the summit to each point crosses a valley."""
        lines = self._density(summit + _ON_THE_WAY * (points - summit)[:, None])
        behind = np.maximum.accumulate(lines, axis=1)
        ahead = np.maximum.accumulate(lines[:, ::-1], axis=1)[:, ::-1]
        return (lines < np.minimum(behind, ahead) - _VALLEY).any(axis=1)

    def single(self) -> bool:
        """Whether all starts climb near to one summit, and no valley parts any from it."""
        (summit,), (top,) = self._density.climb(self._starts[:1], self._steps, np.inf)
        level = top - 1 - len(summit)  # a normal law's draws lie half a unit a coordinate lower
        ends, heights = self._density.climb(self._starts, self._steps, level)
        arrived = heights.min() >= level
        return arrived and not self._parted(summit, np.vstack([self._starts, ends])).any()

    def summits(self) -> Floats:
        """One point on each hill that is high enough to have weight."""
        ends, heights = self._density.climb(self._starts, self._steps, np.inf)
        order = np.argsort(-heights)
        left, summits = ends[order[heights[order] >= heights.max() + NEGLIGIBLE - _WIDER]], []
        while len(left):
            summits.append(left[0])
            left = left[self._parted(left[0], left)]
        return np.array(summits)


def visits(summits: Floats, points: Floats) -> Bools:
    """[chain, summit]: whether a chain has a point that is nearest to that summit."""
    scale = np.hypot(points.std(axis=(0, 1)), summits.std(axis=0))
    distances = [np.square((points - summit) / scale).sum(axis=-1) for summit in summits]
    return (np.argmin(distances, axis=0)[..., None] == np.arange(len(summits))).any(axis=1)
