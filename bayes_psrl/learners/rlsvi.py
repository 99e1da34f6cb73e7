"""Tabular RLSVI: each agent plans on the empirical MDP with its own perturbed rewards.

Osband, Van Roy and Wen (ICML 2016), in the form of Russo, "Worst-case regret bounds for
exploration via randomized value functions" (NeurIPS 2019).
"""

import dataclasses

import numpy as np

from .._compiled.variates import Members, normals
from .._types import Floats, Ints
from ..planning.batch import Policies
from ..tally import Evidence
from .estimates import Estimator, ModelBased
from .protocol import Player, Task

_PRACTICAL_SCALE = 0.2


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RLSVI(ModelBased):
    """Rewards get noise N(0, beta / (N + 1)), drawn by each agent; in episodes only.

    An untried pair leads anywhere, and pays the middle of the range before noise.

    Args:
        reward_range: (low, high) of the mean rewards; by default estimated from the data.
        scale: sqrt(beta), as a share of the range; by default a tuned value.
        theory: multiply beta by S H**3 log(2 H S A k) / 2 in episode k, with a scale of 1.
        known_rewards, replan: as in ``PSRL``.
    """

    _settings = ("episodic",)
    _shared = False

    def beta(self, n_states: int, n_actions: int, horizon: int, episode: float | Floats) -> Floats:
        """beta, in units of the squared range, in the team's ``episode`` (counted from 1)."""
        theory = n_states * horizon**3 * np.log(2 * horizon * n_states * n_actions * episode) / 2
        return self._scale(_PRACTICAL_SCALE) ** 2 * (
            theory if self.theory else np.ones_like(theory)
        )

    def _player(self, task: Task, evidence: Evidence, rewards: Floats | None) -> Player:
        return _Perturbed(self, task, evidence, rewards)


class _Perturbed(Estimator):
    def __init__(self, learner: RLSVI, task: Task, evidence: Evidence, rewards: Floats | None):
        super().__init__(learner, task, evidence, rewards)
        self.planner = task._planner()

    def update(self, rows: Ints) -> None:
        super().update(rows)
        visits, task = self.data.visits, self.task
        episode = 1 + visits.sum((1, 2), keepdims=True) // task.horizon
        beta = self.learner.beta(*task.layout.shape, task.horizon, episode)
        self.sd = (self.high - self.low) * np.sqrt(beta / (visits + 1))
        self.mean = np.where((visits > 0) | self.known, self.rewards, (self.low + self.high) / 2)

    def plan(self, who: Members, slots: Ints, policies: Policies) -> None:
        rewards = normals(self.mean, self.sd, who, 0)
        self.planner.solve(self.frequencies(who.rows), rewards, slots, policies)
