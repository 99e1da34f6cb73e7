"""Concurrent UCB, the baseline of Chen et al. (2022, section C): Q-learning with a UCB rule.

A team's steps arrive in batches, with no order among agents, so each pair is updated once for its
whole batch. The targets are relative to the value of the worst state seen. That leaves the greedy
policy of the fixed point as it is, but no action falls behind merely by being updated less often.
"""

import dataclasses
import math

import numpy as np

from .. import _checks as checks
from .._compiled.jit import kernel
from .._compiled.variates import Members
from .._types import Bools, Floats, Ints
from ..planning.batch import Policies
from ..planning.bellman import backup, clear
from ..tally import Evidence
from .acting import follow_scores
from .estimates import Baseline, Estimator
from .protocol import Player, Task

_TOLERANCE = 1e-4  # of the range of rewards
_MOST_SWEEPS = 10_000


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UCB(Baseline):
    """The team shares one Q table and takes argmax Q + scale * range * sqrt(log N(s) / N(s, a)).

    Untried actions come first. At each sync, a pair that took m of its N steps since the last moves
    the share (m / N) ** ``decay`` of the way to the mean of their TD targets. A target holds the
    next state's best score, bonus included, so optimism reaches further than one step.

    Args:
        reward_range: (low, high) of the mean rewards; by default estimated from the data.
        headroom: an estimated range may yet grow to this many times the first one seen.
        scale: by default a tuned value, or UCB1's sqrt(2) with ``theory``.
        discount: that of the TD targets, in either setting.
        known_rewards, replan: as in ``PSRL``.
    """

    headroom: float = 300.0
    discount: float = 0.9
    decay: float = 0.5
    _tuned_scale = 0.2
    _theory_scale = math.sqrt(2)

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(
            discount=checks.number("discount", self.discount, 0, 1, "[)"),
            decay=checks.number("decay", self.decay, 0, 1, "(]"),
        )

    def bonus(self, visits: Floats) -> Floats:
        """The bonuses for ``visits[..., S, A]``, as shares of the range."""
        log = np.log(np.maximum(1, visits.sum(-1, keepdims=True)))
        return self._scale * np.sqrt(log / np.maximum(1, visits))

    def _player(self, task: Task, evidence: Evidence, rewards: Floats | None) -> Player:
        return _QLearner(self, task, evidence, rewards)


class _QLearner(Estimator):
    def __init__(self, learner: UCB, task: Task, evidence: Evidence, rewards: Floats | None):
        super().__init__(learner, task, evidence, rewards)
        evidence.keep(fresh=True)
        self.fresh = evidence.fresh
        self.q, self.scores = np.zeros((2, evidence.size, *task.layout.shape))

    def update(self, rows: Ints) -> None:
        super().update(rows)
        learner, layout = self.learner, self.task.layout
        visits, new, span = self.data.visits[rows], self.fresh.visits[rows], self.span[rows]
        tried, n = visits > 0, np.maximum(1, visits)
        step = (new / n) ** learner.decay
        rewards = (self.rewards if self.known else self.fresh.reward_mean)[rows]
        q = self.q[rows]
        bonus = span * learner.bonus(visits) + learner._scale * self.room[rows] / n
        hope = np.where(layout.live, np.where(tried, bonus, self.ceiling[rows]), -np.inf)
        absorbing = len(layout.terminals) > 0 and self.task.horizon is not None
        anchors = tried.any(-1) & (not absorbing)  # an absorbing end is the anchor: it is worth 0
        td_update(
            self.fresh.tiles, rows, q + step * (rewards - q),
            learner.discount * step / np.maximum(1, new), hope, anchors, layout.terminals,
            learner.discount * self.planner.restart, _TOLERANCE * span.ravel(), q,
            self.scratch("work", self.planner.work_shape(self.fresh.tiles), np.float64),
        )  # fmt: skip
        self.q[rows], self.scores[rows] = q, np.where(tried, q + bonus, np.inf)

    def plan(self, who: Members, slots: Ints, policies: Policies) -> None:
        follow_scores(self.scores[who.rows, None], self.task.allowed, slots, *policies)


@kernel
def td_update(
    counts: Floats, rows: Ints, base: Floats, weight: Floats, hope: Floats, anchors: Bools,
    terminals: Ints, restart: Floats, tolerance: Floats, q: Floats, work: Floats,
) -> None:  # fmt: skip
    """Replay a batch until q = base + weight * (the sum of v over the batch's next states).

    v is the best q + hope of a state, less the least of those among the ``anchors``, if any. A
    terminal state's best is what the discounted law ``restart`` leads to, or else 0.
    """
    _, n_states, n_actions = q.shape
    zeros, sums, v = work[0], work[1], work[2]
    clear(work)
    for i in range(len(rows)):
        ended = 0.0
        for _ in range(_MOST_SWEEPS):
            worst, restarted = np.inf, 0.0
            for s in range(n_states):
                v[s] = -np.inf
                for a in range(n_actions):
                    v[s] = max(v[s], q[i, s, a] + hope[i, s, a])
                worst = min(worst, v[s] if anchors[i, s] else np.inf)
            for s in terminals:
                v[s] = ended
            for s in range(n_states):
                v[s] -= worst if worst < np.inf else 0.0
            for s in range(len(restart)):
                restarted += restart[s] * v[s]
            moved, ended = abs(restarted - ended), restarted
            backup(counts[rows[i]], zeros, 1.0, v, sums)
            for s in range(n_states):
                for a in range(n_actions):
                    updated = base[i, s, a] + weight[i, s, a] * sums[a * n_states + s]
                    moved, q[i, s, a] = max(moved, abs(updated - q[i, s, a])), updated
            if moved <= tolerance[i]:
                break
