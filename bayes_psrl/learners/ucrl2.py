"""UCRL2: plan on the best MDP within L1 balls around the empirical one.

Jaksch, Ortner and Auer, "Near-optimal regret bounds for reinforcement learning" (JMLR 2010), with
the widths of Chen et al.'s equation D.2.
"""

import dataclasses

import numpy as np

from .. import _checks as checks
from .._compiled.jit import helper, kernel
from .._compiled.lanes import LANES, count, fma, largest, load, minimum, store
from .._compiled.variates import Members
from .._types import Bools, Floats, Ints
from ..planning.batch import Policies
from ..planning.bellman import back_up_terminals, backup, centre, choose, clear, maximise, settle
from ..tally import Evidence
from .estimates import Baseline, Estimator, in_tile_order
from .protocol import Player, Task

_DAMPING = 0.1  # the share of its old value that a state keeps, so that cycles die out
_MOST_SWEEPS = 100_000


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UCRL2(Baseline):
    """Optimism by extended value iteration; in episodes, over the horizon. One plan for the team.

    Args:
        reward_range: (low, high) of the mean rewards; by default estimated from the data.
        headroom: an estimated range may yet grow to this many times the first one seen.
        scale: multiplies the confidence widths; by default a tuned value, or 1 with ``theory``.
        theory: leave the widths as in the regret bound, which holds with probability 1 - ``delta``.
        known_rewards, replan: as in ``PSRL``.
    """

    delta: float = 0.05
    _tuned_scale = 0.02

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(delta=checks.number("delta", self.delta, 0, 1))

    def widths(self, visits: Floats) -> tuple[Floats, Floats]:
        """For ``visits[..., S, A]``: L1 radii of rows, and reward bonuses as shares of range."""
        S, A = visits.shape[-2:]
        log = np.log(2 * A / self.delta * np.maximum(1, visits.sum((-2, -1), keepdims=True)))
        shrink = self._scale / np.sqrt(np.maximum(1, visits))
        return np.sqrt(14 * S * log) * shrink, np.sqrt(3.5 * (log + np.log(S))) * shrink

    def _player(self, task: Task, evidence: Evidence, rewards: Floats | None) -> Player:
        return _Optimist(self, task, evidence, rewards)


class _Optimist(Estimator):
    def plan(self, who: Members, slots: Ints, policies: Policies) -> None:
        rows, layout, planner = who.rows, self.task.layout, self.planner
        visits, span = self.data.visits[rows], self.span[rows]
        radius, bonus = self.learner.widths(visits)
        rewards, untried = self.rewards[rows], visits == 0
        if not self.known:
            rewards = np.minimum(
                np.where(untried, np.inf, rewards + span * bonus), self.ceiling[rows]
            )
        movable = in_tile_order(np.where(untried, 1, radius / 2))
        accuracy = span[:, 0, 0] / np.sqrt(1 + visits.sum((1, 2)))
        tiles = self.frequencies(rows)
        extended_value_iteration(
            tiles, rewards, movable, accuracy, layout.allowed, layout.terminals, planner.restart,
            planner.horizon, slots, *policies, np.empty(layout.n_states, np.int64),
            self.scratch("work", planner.work_shape(tiles), np.float64),
        )  # fmt: skip


@helper
def _sort(order: Ints, v: Floats) -> None:
    """Insertion sort, since the order seldom changes from one sweep to the next."""
    for i in range(1, len(order)):
        state, j = order[i], i
        while j and v[order[j - 1]] > v[state]:
            order[j] = order[j - 1]
            j -= 1
        order[j] = state


@helper
def _move_mass(tiles: Floats, movable: Floats, order: Ints, v: Floats, q: Floats) -> None:
    """Add to q what is won by moving mass from the worst states to the best, whose value is 0."""
    for t in range(len(tiles)):
        left, value = load(movable, t * LANES), load(q, t * LANES)
        for s in order:
            moved = minimum(left, load(tiles[t], s * LANES))
            left, value = left - moved, fma(moved, -v[s], value)
            if not count(left > 0):
                break
        store(q, t * LANES, value)


@kernel
def extended_value_iteration(
    tiles: Floats, rewards: Floats, movable: Floats, accuracy: Floats, allowed: Bools,
    terminals: Ints, restart: Floats, horizon: int, slots: Ints, masks: Ints, depth: Ints,
    order: Ints, work: Floats,
) -> None:  # fmt: skip
    """Over a horizon, or else until the gain is known to within ``accuracy``."""
    n_states, n_actions = allowed.shape
    r, q, v, best = work[0], work[1], work[2], work[3]
    for i in range(len(slots)):
        clear(work)
        centre(rewards[i], allowed, terminals, r)
        for s in range(n_states):
            order[s] = s
        for k in range(horizon if horizon else _MOST_SWEEPS):
            _sort(order, v)
            backup(tiles[i], r, 1.0, v, q)
            _move_mass(tiles[i], movable[i], order, v, q)
            back_up_terminals(terminals, restart, n_states, n_actions, r, 1.0, v, q)
            top = largest(maximise(q, n_states, n_actions, best))
            stage = k if horizon else 0
            choose(q, best, allowed.shape, 1, masks[slots[i], stage])
            depth[slots[i]] = stage + 1
            if not horizon:
                least, most, top = np.inf, -np.inf, -np.inf
                for s in range(n_states):
                    least, most = min(least, best[s] - v[s]), max(most, best[s] - v[s])
                    best[s] += _DAMPING * (v[s] - best[s])
                    top = max(top, best[s])
                if most - least < accuracy[i]:
                    break
            if not settle(best, top, n_states, v):
                break
