"""A learner at work for a team: a block of one replicate, fed from the team's history."""

import dataclasses

import numpy as np

from .._compiled.jit import kernel
from .._compiled.variates import Members
from .._types import Bools, Floats, Ints, Seeds
from ..learners.custom import Custom
from ..learners.protocol import BuiltIn, Task
from ..mdp import Layout
from ..planning.batch import Policies
from ..tally import Evidence, record
from .history import History

_CHUNK_CELLS = 2**18  # transition probabilities drawn at once
_ONLY_ROW = np.zeros(1, np.int64)


@kernel
def _tally(
    steps: Ints, rewards: Floats, first: Bools, tiles: Floats, moments: Floats, starts: Floats
) -> None:
    for i in range(len(rewards)):
        record(tiles, moments, steps[i, 0], steps[i, 1], rewards[i], steps[i, 2])
        starts[steps[i, 0]] += first[i]


def widened(world: Task, terminates: bool) -> Task:
    """The task that a learner is given: the user's, with any terminal state appended."""
    S, A = world.layout.shape
    live = np.arange(S + terminates) < S
    allowed = np.vstack([world.allowed, np.ones((int(terminates), A), bool)])
    return dataclasses.replace(world, layout=Layout(len(live), A, live / S, allowed, ~live))


class Mind:
    """A learner's state. Building one repeats the history's calls, so it is always the same."""

    def __init__(self, learner: BuiltIn, task: Task, history: History) -> None:
        self.task, self.layout, (S, A) = task, task.layout, task.layout.shape
        self.history, self.evidence = history, Evidence(1, self.layout)
        self.player = learner._start(self.task, self.evidence, None)
        self.chunk = max(1, _CHUNK_CELLS // (S * A * S))
        if self.player.whole_team:
            self.chunk = task.n_agents
        self.known, self.starts = 0, np.zeros(S)
        self.player.update(_ONLY_ROW)
        for known, n, seed in np.array(history.calls).reshape(-1, 3).tolist():
            self.learn(known)
            if isinstance(learner, Custom):  # its policies() may change its state
                self.rehearse(n, seed)

    def learn(self, known: int) -> None:
        """Take in the steps of the history up to this one."""
        if known == self.known:
            return
        history, evidence, new = self.history, self.evidence, slice(self.known, known)
        steps, rewards, fresh = history.steps[new], history.rewards[new], evidence.fresh
        _tally(steps, rewards, history.first[new], fresh.tiles[0], fresh.moments[0], self.starts)
        if self.task.horizon is None:
            self.layout.initial = self.starts / self.starts.sum()
        log = evidence.log
        log.steps, log.rewards, log.length[0] = steps[None], rewards[None], len(rewards)
        evidence.pool(_ONLY_ROW)
        self.player.update(_ONLY_ROW)
        evidence.forget(_ONLY_ROW)
        self.known = known

    def plan(self, seeds: Seeds, slots: Ints, policies: Policies) -> None:
        """Write a policy for each seed, and note the calls in the history."""
        for start in range(0, len(seeds), self.chunk):
            own = seeds[start : start + self.chunk]
            self._ask(own, slots[start : start + self.chunk], policies)
            self.history.calls.extend((self.known, len(own), int(own[0])))

    def rehearse(self, n: int = 1, seed: int = 0) -> None:
        """Plan for n agents, and drop the policies."""
        policies = Policies.empty(1, self.layout, self.task.horizon)
        self._ask(np.full(n, seed, np.uint64), np.zeros(n, np.int64), policies)

    def _ask(self, seeds: Seeds, slots: Ints, policies: Policies) -> None:
        who = Members(np.zeros(len(seeds), np.int64), seeds, self.player.seeded)
        self.player.plan(who, slots, policies)
