"""The adaptor that runs a user's own learner, one replicate at a time."""

import dataclasses
from typing import Any

import numpy as np

from .. import _checks as checks
from .._compiled.philox import generator
from .._compiled.variates import Members
from .._promises import explain_missing_rows, unaffected
from .._types import Floats, Ints
from ..experience import Experience
from ..models.beliefs import by_replicate
from ..planning.batch import Policies
from ..tally import Evidence
from .acting import follow_scores
from .protocol import BuiltIn, Learner, Player, Task


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Custom(BuiltIn):
    learner: Learner
    _shared = False

    def _player(self, task: Task, evidence: Evidence, rewards: Floats | None) -> Player:
        return _CustomPlayer(self.learner, task, evidence)


def as_built_in(learner: Any) -> BuiltIn:
    if isinstance(learner, BuiltIn):
        return learner
    if isinstance(learner, type):
        raise TypeError(f"a learner must be an instance: write {learner.__name__}()")
    for method in ("start", "update", "policies"):
        if not callable(getattr(learner, method, None)):
            hint = "; to learn with a prior, pass learners.PSRL(prior)" * hasattr(
                learner, "condition"
            )
            raise TypeError(f"{learner!r:.80} is no learner: it lacks the method {method}(){hint}")
    return Custom(learner, replan=getattr(learner, "replan", None))


class _CustomPlayer(Player):
    def __init__(self, learner: Learner, task: Task, evidence: Evidence) -> None:
        evidence.keep(fresh=True, rows=getattr(learner, "needs_rows", False))
        self.learner, self.task, self.evidence = learner, task, evidence
        self.name = type(learner).__name__
        self.states = [learner.start(task) for _ in range(evidence.size)]
        self.asked = 1  # the number of agents in the latest call of policies()
        self.trusted = task.steps is None  # a Team has no other replicate to disturb

    def update(self, rows: Ints) -> None:
        for row, news in self.evidence.news(rows):
            (self._update if self.trusted else self._update_watched)(row, news)

    def _update(self, row: int, news: Experience) -> None:
        try:
            state = self.learner.update(self.states[row], news)
        except (AttributeError, TypeError) as error:
            explain_missing_rows(error, self.learner, news)
            raise
        if state is None and self.states[row] is not None:
            raise TypeError(f"{self.name}.update() must return the state, but returned None")
        self.states[row] = state

    def _update_watched(self, row: int, news: Experience) -> None:
        """The first update, which must not reach the policies of teams that have seen nothing."""
        bystanders = [self.learner.start(self.task) for _ in range(4)]

        def look(rng: np.random.Generator) -> list[Floats]:
            scores = self.learner.policies(bystanders.pop(), self.asked, rng)
            return [self._checked(scores, self.asked)[..., self.task.layout.live]]

        mutation = (
            f"{self.name}.update() changed the policies of another replicate: keep all that "
            "changes in the state, not on self, and let start() make a new state each time"
        )
        with unaffected(look, f"{self.name}.policies()", mutation):
            self._update(row, news)
        self.trusted = True

    def plan(self, who: Members, slots: Ints, policies: Policies) -> None:
        for row, start, stop in by_replicate(who.rows):
            self.asked = stop - start
            scores = self.learner.policies(
                self.states[row], stop - start, generator(who.seeds[start])
            )
            scores = self._checked(scores, stop - start)
            follow_scores(scores, self.task.allowed, slots[start:stop], *policies)

    def _checked(self, scores: Any, n: int) -> Floats:
        name, (S, A) = f"the scores from {self.name}.policies()", self.task.layout.shape
        scores = checks.floats(name, scores)
        stages = [(), (self.task.horizon,)] if self.task.horizon else [()]
        if scores.shape not in [(members, *h, S, A) for members in (n, 1) for h in stages]:
            expected = " or ".join(str((n, *h, S, A)) for h in stages)
            raise ValueError(f"{name} must have shape {expected}, not {scores.shape}")
        scores = scores.reshape(len(scores), -1, S, A)
        missing = np.isnan(scores)
        if missing.any():
            missing = missing.any((0, 1)) & self.task.layout.live
            checks.refuse(missing, np.where(missing, np.nan, 0), name, "be numbers")
            scores[np.isnan(scores)] = 0
        return scores
