"""Rolling one very large team in parts, although a count that they share may end the round.

The parts take a stretch of steps without looking at each other. If together they used up a quota,
they take it again, with the same random numbers, as far as the step in which that happened. The
path therefore has the same law as one taken step by step.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._types import Floats, Ints
from ..learners.schedule import FIRED, TAKEN, Schedule
from ..tally import Tally

Roll = Callable[[range, int, Ints], tuple[Tally, Floats]]  # agents, steps and quota to records

_PLENTY = 2**62  # a quota that no part uses up
_MOST_COUNTS = 2**20  # of visits by step, in one stretch
_GROWTH = 8  # of a stretch over the last: a short one says little about rare pairs
_CAUTION = 0.9  # the share that is taken of the steps expected until a quota is used up


class Stretch(NamedTuple):
    """What one part did, not yet added to the team's records."""

    tally: Tally
    regret: Floats
    visits: Ints  # [step, S, A], where the schedule counts them


class Crowd:
    """A block of one replicate. Rolling changes only its clock, its log and ``moved``."""

    def __init__(
        self, parts: list[range], moved: tuple[np.ndarray, ...], schedule: Schedule, longest: int
    ) -> None:
        self.parts, self.moved, self.schedule = parts, moved, schedule
        self.longest = max(1, min(longest, _MOST_COUNTS // max(1, schedule.quota.size)))
        self.steps = 1

    def advance(self, roll: Roll, spread: Any) -> list[Stretch]:
        """Take a stretch that ends no later than the round does."""
        quota, clock = self.schedule.quota, self.schedule.clock[0]
        before = [array.copy() for array in self.moved]
        steps = self.steps if quota.size else self.longest
        stretches = list(spread(functools.partial(self._take, roll, steps), self.parts))
        by_step: Any = sum(stretch.visits for stretch in stretches)
        visits = by_step.sum(axis=0)
        clock[FIRED] = fired = (visits >= quota).any()
        if fired:
            used_up = (by_step.cumsum(axis=0) >= quota).any(axis=(1, 2))
            steps = int(used_up.argmax()) + 1
        if steps < clock[TAKEN]:
            for array, old in zip(self.moved, before, strict=True):
                array[:] = old
            stretches = list(spread(functools.partial(self._take, roll, steps), self.parts))
            clock[FIRED], visits = True, by_step[:steps].sum(axis=0)
        quota -= visits
        expected = clock[TAKEN] * np.min(quota / np.maximum(visits, 0.1), initial=np.inf)
        self.steps = int(max(1, min(_CAUTION * expected, _GROWTH * steps, self.longest)))
        return stretches

    def _take(self, roll: Roll, steps: int, part: range) -> Stretch:
        quotas = np.full((steps, *self.schedule.quota.shape[1:]), _PLENTY)
        return Stretch(*roll(part, steps, quotas), _PLENTY - quotas)
