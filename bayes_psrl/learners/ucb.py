"""Concurrent UCB, the baseline of Chen et al. (2022, section C): Q-learning with a UCB rule."""

import dataclasses

import numpy as np

from .. import _checks as checks
from .._compiled.jit import helper, kernel
from .._compiled.variates import Members
from .._types import Bools, Floats, Ints
from ..planning.batch import Policies
from ..tally import SKIPPED, Evidence
from .acting import follow_scores
from .estimates import Baseline, Estimator
from .protocol import Player, Task


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UCB(Baseline):
    """The team shares one Q table and takes argmax Q + scale * range * sqrt(log N(s) / N(s, a)).

    Untried actions come first. At each sync, the team's new steps update Q, the latest first, with
    a step size of N ** -``decay``. Rewards are taken less their running average, so that a stale
    value is no handicap at a high discount.

    Args:
        reward_range: (low, high) of the mean rewards; by default estimated from the data.
        scale: the size of the bonus. UCB1's theory, for bandits, has sqrt(2).
        replan: as in ``PSRL``.
    """

    scale: float | None = 0.15
    discount: float = 0.9
    decay: float = 0.7

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(
            scale=checks.number("scale", self.scale, 0, ends="[)"),
            discount=checks.number("discount", self.discount, 0, 1, "[)"),
            decay=checks.number("decay", self.decay, 0, 1, "[]"),
        )

    def _player(self, task: Task, evidence: Evidence, rewards: Floats | None) -> Player:
        return _QLearner(self, task, evidence)


class _QLearner(Estimator):
    def __init__(self, learner: UCB, task: Task, evidence: Evidence) -> None:
        super().__init__(learner, task, evidence, None)
        evidence.keep(rows=True)
        self.evidence = evidence
        self.q, self.updates = np.zeros((2, evidence.size, *task.layout.shape))

    def update(self, rows: Ints) -> None:
        super().update(rows)
        visits, log = self.data.visits, self.evidence.log
        average = (visits * self.rewards).sum((1, 2)) / np.maximum(1, visits.sum((1, 2)))
        replay(
            log.steps, log.rewards, log.length, rows, average, self.task.terminal,
            self.task._planner().restart, self.learner.discount, self.learner.decay, self.updates,
            self.q,
        )  # fmt: skip

    def plan(self, who: Members, slots: Ints, policies: Policies) -> None:
        rows = who.rows
        visits, span = self.data.visits[rows], self.high[rows] - self.low[rows]
        log = np.log(np.maximum(1, visits.sum(-1, keepdims=True)))
        bonus = self.learner.scale * span * np.sqrt(log / np.maximum(1, visits))
        scores = np.where(visits > 0, self.q[rows] + bonus, np.inf)
        follow_scores(scores[:, None], self.task.allowed, slots, *policies)


@helper
def _value(q: Floats, updates: Floats, s: int) -> float:
    """The best value among the actions tried; an unseen state is taken to be average."""
    best = -np.inf
    for a in range(q.shape[1]):
        best = max(best, q[s, a] if updates[s, a] else -np.inf)
    return best if best > -np.inf else 0.0


@kernel
def replay(
    steps: Ints, rewards: Floats, length: Ints, rows: Ints, average: Floats, terminal: Bools,
    restart: Floats, discount: float, decay: float, all_updates: Floats, all_q: Floats,
) -> None:  # fmt: skip
    for row in rows:
        q, updates = all_q[row], all_updates[row]
        for i in range(length[row] - 1, -1, -1):
            s, a, to = steps[row, i, 0], steps[row, i, 1], steps[row, i, 2]
            if s == SKIPPED:
                continue
            if not terminal[to]:
                future = _value(q, updates, to)
            elif len(restart):
                future = -average[row]
                for start in range(len(restart)):
                    if restart[start]:
                        future += discount * restart[start] * _value(q, updates, start)
            else:
                future = -average[row] / (1 - discount)
            updates[s, a] += 1
            error = rewards[row, i] - average[row] + discount * future - q[s, a]
            q[s, a] += error * updates[s, a] ** -decay
