"""What the frequentist baselines share: the empirical MDP, and the scale of rewards.

Their bonuses are multiples of the range of mean rewards. A learner that is not told the range
takes that of the averages seen so far, which follows any shift or scaling of the rewards. But the
first rewards seen may be the small ones, as in RiverSwim. So once a learner knows its surroundings,
it allows for a range of ``headroom`` times the first that it saw. It halves the part still unseen,
its *room*, with each visit to the least visited state: where all are easy to reach, none is left.
The room also halves with every few tries of all pairs seen, as the rest may be out of reach.
"""

import dataclasses
from typing import Any, ClassVar

import numpy as np

from .. import _checks as checks
from .._compiled.jit import kernel
from .._compiled.lanes import LANES, cast, load, store, where
from .._compiled.moments import MEAN, VISITS
from .._compiled.tiles import Scratch, padded
from .._types import Bools, Floats, Ints
from ..tally import Evidence
from .protocol import BuiltIn, Player, Task

_LOW, _SPAN, _ROOM, _CEILING, _UNSEEN, _WIDEST = range(6)
_FAMILIAR = 30  # visits to the average state seen; until then, a state may be unseen by mere chance
_PATIENCE = 5  # tries of every pair within reach that halve the room


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Baseline(BuiltIn):
    """A learner with bonuses of size ``scale`` times the range of mean rewards."""

    reward_range: tuple[float, float] | None = None
    scale: float | None = None
    headroom: float = 100.0
    theory: bool = False
    known_rewards: bool = False

    _tuned_scale: ClassVar[float]
    _theory_scale: ClassVar[float] = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(headroom=checks.number("headroom", self.headroom, 0, 1e6, "[]"))
        if self.scale is not None:
            vars(self).update(scale=checks.number("scale", self.scale, 0, 1e6, "[]"))
        if self.reward_range is not None:
            ends = checks.finite("reward_range", self.reward_range)
            if ends.shape != (2,) or ends[0] >= ends[1]:
                raise ValueError(f"reward_range must be (low, high) with low < high, not {ends}")
            vars(self).update(reward_range=tuple(ends.tolist()))

    @property
    def _scale(self) -> float:
        default = self._theory_scale if self.theory else self._tuned_scale
        return default if self.scale is None else self.scale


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
def _ranges(
    moments: Floats, live: Bools, has_terminal: bool, headroom: float, rows: Ints, out: Floats
) -> None:
    for row in rows:
        low, high = (0.0, 0.0) if has_terminal else (np.inf, -np.inf)
        fewest, least_tried, familiarity = np.inf, np.inf, 0.0
        for s in range(live.shape[0]):
            visits, least = 0.0, np.inf
            for a in range(live.shape[1]):
                least = min(least, moments[row, s, a, VISITS] if live[s, a] else np.inf)
                if live[s, a] and moments[row, s, a, VISITS]:
                    visits += moments[row, s, a, VISITS]
                    mean = moments[row, s, a, MEAN]
                    low, high = min(low, mean), max(high, mean)
            fewest = min(fewest, visits if least < np.inf else np.inf)
            if visits:
                least_tried, familiarity = min(least_tried, least), familiarity + visits - _FAMILIAR
        if low >= high:  # all rewards look alike, so any unit serves
            low = low if low == high else 0.0
            high = low + max(1.0, abs(low))
        elif out[_WIDEST, row] == 0:
            out[_WIDEST, row] = headroom * (high - low)
        span = high - low
        unseen = max(0.0, out[_WIDEST, row] - span) if familiarity >= 0 else 0.0
        room = unseen * 0.5 ** (fewest + least_tried / _PATIENCE)
        out[_LOW, row], out[_SPAN, row], out[_UNSEEN, row] = low, span, unseen
        out[_ROOM, row], out[_CEILING, row] = room, high + span + room


class Estimator(Player):
    """Keeps, as [B, 1, 1], what each replicate takes its rewards to be.

    They range over ``span`` from ``low``. Unless that is ``certain``, the span may yet grow by
    ``unseen``, of which ``room`` is still hoped for, and ``ceiling``, the most that a pair may pay,
    lies a span and the room above the highest.
    """

    def __init__(
        self, learner: Any, task: Task, evidence: Evidence, rewards: Floats | None
    ) -> None:
        self.learner, self.task, self.data = learner, task, evidence.pooled
        self.planner, self.scratch = task._planner(), Scratch()
        self.limits = np.zeros((6, evidence.size))
        self.low, self.span, self.room, self.ceiling, self.unseen, _ = self.limits[..., None, None]
        self.known = rewards is not None
        self.rewards = self.data.reward_mean if rewards is None else rewards
        self.certain = self.known or learner.reward_range is not None
        if learner.reward_range:
            ends = [*learner.reward_range, *[0.0] * bool(task.terminal.any())]  # a terminal pays 0
            self.low[:], self.span[:] = min(ends), max(ends) - min(ends)
        elif rewards is not None:
            moments = np.stack([np.ones_like(rewards), rewards, rewards], axis=-1)
            self._measure(np.ascontiguousarray(moments), 0.0, np.arange(evidence.size))
        self.ceiling[:] = self.low + self.span

    def _measure(self, moments: Floats, headroom: float, rows: Ints) -> None:
        layout = self.task.layout
        _ranges(moments, layout.live, len(layout.terminals) > 0, headroom, rows, self.limits)

    def update(self, rows: Ints) -> None:
        if not self.certain:
            self._measure(self.data.moments, self.learner.headroom, rows)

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
