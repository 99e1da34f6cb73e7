"""The control that learns nothing."""

import dataclasses

import numpy as np

from .._compiled.variates import Members
from .._types import Floats, Ints
from ..planning.batch import Policies
from ..tally import Evidence
from .acting import follow_scores
from .protocol import BuiltIn, Player, Task
from .schedule import Replan


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Random(BuiltIn):
    """Every agent takes a uniformly random allowed action at every step."""

    replan: Replan = dataclasses.field(default=None, init=False)

    def _rules(self, horizon: int | None) -> tuple[Replan, ...]:
        return ()

    def _player(self, task: Task, evidence: Evidence, rewards: Floats | None) -> Player:
        return _Indifferent(task)


class _Indifferent(Player):
    def __init__(self, task: Task) -> None:
        self.scores, self.allowed = np.zeros((1, 1, *task.layout.shape)), task.allowed

    def plan(self, who: Members, slots: Ints, policies: Policies) -> None:
        follow_scores(self.scores, self.allowed, slots, *policies)
