"""UCBVI: backward induction on the empirical MDP, with a bonus and a cap at each stage.

Azar, Osband and Munos, "Minimax regret bounds for reinforcement learning" (ICML 2017).
"""

import dataclasses

import numpy as np

from .. import _checks as checks
from .._compiled.jit import kernel
from .._compiled.lanes import LANES, fma, load, minimum, store
from .._compiled.variates import Members
from .._types import Bools, Floats, Ints
from ..planning.batch import Policies
from ..planning.bellman import back_up_terminals, backup, centre, choose, clear, maximise
from ..tally import Evidence
from .estimates import Baseline, Estimator, in_tile_order
from .protocol import Player, Task

_BOUNDLESS = 1e200  # a bonus that always reaches the cap, yet leaves forbidden pairs at -inf


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UCBVI(Baseline):
    """Q = min(cap, r + P V + bonus), in episodes only. One plan for the team.

    With k steps to go, the cap is k times the highest reward, and the bonus is ``scale`` times the
    range of rewards times 1 / sqrt(N) + k / N. An untried pair is worth the cap.

    Args:
        reward_range: (low, high) of the mean rewards; by default estimated from the data.
        headroom: an estimated range may yet grow to this many times the first one seen.
        scale: by default a tuned value, or 1 with ``theory``.
        theory: use the bonus 7 H log(5 S A T / delta) / sqrt(N), with T the team's steps in all.
        known_rewards, replan: as in ``PSRL``.
    """

    headroom: float = 1000.0
    delta: float = 0.05
    _settings = ("episodic",)
    _tuned_scale = 0.03

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(delta=checks.number("delta", self.delta, 0, 1))

    def bonus(self, visits: Floats, horizon: int, steps: float | Floats) -> tuple[Floats, Floats]:
        """(b, c) such that the bonus with k steps to go is b + c k, as a share of the range."""
        scale, n = self._scale, np.maximum(1, visits)
        if not self.theory:
            return scale / np.sqrt(n), scale / n
        log = np.log(5 * n.shape[-2] * n.shape[-1] * steps / self.delta)
        return scale * 7 * horizon * log / np.sqrt(n), np.zeros(n.shape)

    def _player(self, task: Task, evidence: Evidence, rewards: Floats | None) -> Player:
        return _Capped(self, task, evidence, rewards)


class _Capped(Estimator):
    def plan(self, who: Members, slots: Ints, policies: Policies) -> None:
        rows, task = who.rows, self.task
        visits, span = self.data.visits[rows], self.span[rows]
        steps = task.n_agents * task.steps if task.steps else 1 + visits.sum((1, 2), keepdims=True)
        fixed, growing = self.learner.bonus(visits, task.horizon, steps)
        live, untried, ceiling = task.layout.live, visits == 0, self.ceiling[rows]
        tiles = self.frequencies(rows)
        capped_induction(
            tiles, np.where(untried, ceiling, self.rewards[rows]),
            in_tile_order(live * np.where(untried, _BOUNDLESS, span * fixed)),
            in_tile_order(live * (span + self.room[rows]) * growing), ceiling.ravel(),
            task.allowed, task.layout.terminals, slots, *policies,
            self.scratch("work", self.planner.work_shape(tiles), np.float64),
        )  # fmt: skip


@kernel
def capped_induction(
    tiles: Floats, rewards: Floats, fixed: Floats, growing: Floats, ceiling: Floats,
    allowed: Bools, terminals: Ints, slots: Ints, masks: Ints, depth: Ints, work: Floats,
) -> None:  # fmt: skip
    """Values are measured from the cap of their stage, so the cap is always 0."""
    n_states, n_actions = allowed.shape
    r, q, v, horizon = work[0], work[1], work[2], masks.shape[1]
    for i in range(len(slots)):
        clear(work)
        below = centre(rewards[i], allowed, terminals, r) - ceiling[i]
        for k in range(horizon):
            backup(tiles[i], r, 1.0, v, q)
            back_up_terminals(terminals, r[:0], n_states, n_actions, r, 1.0, v, q)
            for at in range(0, fixed.shape[1], LANES):
                bonus = fma(load(growing[i], at), k + 1, load(fixed[i], at))
                store(q, at, minimum(load(q, at) + below + bonus, 0))
            maximise(q, n_states, n_actions, v)
            choose(q, v, allowed.shape, 1, masks[slots[i], k])
        depth[slots[i]] = horizon
