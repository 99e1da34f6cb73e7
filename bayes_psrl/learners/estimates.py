"""What the frequentist baselines share: the empirical MDP, and the scale of rewards.

Their bonuses are multiples of the range of mean rewards. A learner that is not told the range
takes that of the averages seen so far, so shifting or scaling rewards changes nothing.
"""

import dataclasses
from typing import Any

import numpy as np

from .. import _checks as checks
from .._compiled.jit import kernel
from .._compiled.lanes import LANES, cast, load, store, where
from .._compiled.moments import MEAN, VISITS
from .._compiled.tiles import Scratch, padded
from .._types import Bools, Floats, Ints
from ..tally import Evidence
from .protocol import BuiltIn, Player, Task


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Baseline(BuiltIn):
    """A learner with bonuses of size ``scale`` times the range of mean rewards."""

    reward_range: tuple[float, float] | None = None
    scale: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scale is not None:
            vars(self).update(scale=checks.number("scale", self.scale, 0, ends="[)"))
        if self.reward_range is not None:
            ends = checks.finite("reward_range", self.reward_range)
            if ends.shape != (2,) or ends[0] >= ends[1]:
                raise ValueError(f"reward_range must be (low, high) with low < high, not {ends}")
            vars(self).update(reward_range=tuple(ends.tolist()))


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelBased(Baseline):
    """A baseline that has its theory's constants as an option."""

    theory: bool = False
    known_rewards: bool = False

    def _scale(self, practical: float) -> float:
        return (1.0 if self.theory else practical) if self.scale is None else self.scale


@kernel
def _frequencies(counts: Floats, rows: Ints, out: Floats) -> None:
    """Empirical rows; uniform for a pair that was never taken."""
    n_states = counts.shape[2]
    for i in range(len(rows)):
        for t in range(counts.shape[1]):
            tile, total = counts[rows[i], t], cast(0, np.float64)
            for at in range(0, tile.size, LANES):
                total += load(tile, at)
            share, spread = (
                where(total > 0, 1 / total, 0),
                where(total > 0, 0 * total, 1 / n_states),
            )
            for at in range(0, tile.size, LANES):
                store(out[i, t], at, load(tile, at) * share + spread)


@kernel
def _ranges(moments: Floats, live: Bools, has_terminal: bool, rows: Ints, out: Floats) -> None:
    for row in rows:
        low, high = (0.0, 0.0) if has_terminal else (np.inf, -np.inf)
        for s in range(live.shape[0]):
            for a in range(live.shape[1]):
                if live[s, a] and moments[row, s, a, VISITS]:
                    low, high = (
                        min(low, moments[row, s, a, MEAN]),
                        max(high, moments[row, s, a, MEAN]),
                    )
        if low >= high:  # all rewards look alike, so any unit serves
            low = low if low == high else 0.0
            high = low + max(1.0, abs(low))
        out[0, row], out[1, row] = low, high


class Estimator(Player):
    """Keeps ``low`` and ``high`` [B, 1, 1], the ends of each replicate's range of rewards."""

    def __init__(
        self, learner: Any, task: Task, evidence: Evidence, rewards: Floats | None
    ) -> None:
        self.learner, self.task, self.data = learner, task, evidence.pooled
        self.scratch, self.ends = Scratch(), np.zeros((2, evidence.size))
        self.low, self.high = self.ends[..., None, None]
        self.known, self.moments = rewards is not None, self.data.moments
        if rewards is not None:
            self.moments = np.stack([np.ones_like(rewards), rewards, rewards], axis=-1)
        self.rewards = self.moments[..., MEAN]
        if learner.reward_range:
            low, high = learner.reward_range
            ended = [0.0] * bool(task.terminal.any())  # a terminal state pays 0
            self.low[:], self.high[:] = min([low, *ended]), max([high, *ended])

    def update(self, rows: Ints) -> None:
        if not self.learner.reward_range:
            layout = self.task.layout
            _ranges(self.moments, layout.live, len(layout.terminals) > 0, rows, self.ends)

    def ceiling(self, rows: Ints) -> Floats:
        """The most that a pair may pay: with a range that is only estimated, more than any has."""
        if self.learner.reward_range or self.known:
            return self.high[rows]
        return 2 * self.high[rows] - self.low[rows]

    def frequencies(self, rows: Ints) -> Floats:
        tiles = self.scratch("tiles", (len(rows), *self.data.tiles.shape[1:]), np.float64)
        _frequencies(self.data.tiles, rows, tiles)
        return tiles


def in_tile_order(values: Floats) -> Floats:
    """[m, S, A] as [m, padded pairs]."""
    m, S, A = values.shape
    out = np.zeros((m, padded(S * A)))
    out[:, : S * A] = values.transpose(0, 2, 1).reshape(m, -1)
    return out
