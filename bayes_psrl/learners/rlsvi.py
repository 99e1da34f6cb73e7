"""Tabular RLSVI: each agent plans on the empirical MDP with its own perturbed rewards.

Osband, Van Roy and Wen (ICML 2016), in the form of Russo, "Worst-case regret bounds for
exploration via randomized value functions" (NeurIPS 2019).
"""

import dataclasses
from typing import Any

import numpy as np

from .._compiled.variates import Members, normals
from .._types import Floats, Ints
from ..planning.batch import Policies
from ..tally import Evidence
from .estimates import Baseline, Estimator
from .protocol import Player, Task


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RLSVI(Baseline):
    """Rewards get noise N(0, beta / (N + 1)), drawn by each agent; in episodes only.

    An untried pair leads anywhere, and pays the middle of the range before noise.

    Args:
        reward_range: (low, high) of the mean rewards; by default estimated from the data.
        headroom: an estimated range may yet grow to this many times the first one seen.
        scale: sqrt(beta), as a share of the range; by default a tuned value.
        theory: multiply beta by S H**3 log(2 H S A k) / 2 in episode k, with a scale of 1.
        known_rewards, replan: as in ``PSRL``.
    """

    headroom: float = 1000.0
    _settings = ("episodic",)
    _shared = False
    _tuned_scale = 0.2

    def beta(self, n_states: int, n_actions: int, horizon: int, episode: Any) -> Any:
        """beta, in units of the squared range, in the team's ``episode`` (counted from 1)."""
        S, A, H = n_states, n_actions, horizon
        theory = S * H**3 * np.log(2 * H * S * A * episode) / 2 if self.theory else 1.0
        return self._scale**2 * theory

    def _player(self, task: Task, evidence: Evidence, rewards: Floats | None) -> Player:
        return _Perturbed(self, task, evidence, rewards)


class _Perturbed(Estimator):
    def update(self, rows: Ints) -> None:
        super().update(rows)
        visits, horizon = self.data.visits, self.planner.horizon
        episode = 1 + visits.sum((1, 2), keepdims=True) // horizon
        beta = self.learner.beta(*self.task.layout.shape, horizon, episode)
        shrink = 1 / np.sqrt(visits + 1)
        room = np.where(visits > 0, self.room * shrink, self.unseen)
        self.sd = np.sqrt(beta) * shrink * (self.span + room)
        self.mean = np.where((visits > 0) | self.known, self.rewards, self.low + self.span / 2)

    def plan(self, who: Members, slots: Ints, policies: Policies) -> None:
        rewards = normals(self.mean, self.sd, who, 0)
        self.planner.solve(self.frequencies(who.rows), rewards, slots, policies)
