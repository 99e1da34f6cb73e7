"""Rolling one very large team in parts, although a count that they share may end the round.

The parts take a stretch of steps without looking at each other. If together they used up a quota,
they take it again, with the same random numbers, as far as the step in which that happened. The
path therefore has the same law as one taken step by step.
"""

import bisect
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._types import Floats, Ints
from ..learners.schedule import FIRED, TAKEN, Schedule
from ..tally import Tally

Roll = Callable[[range, int, Ints], tuple[Tally, Floats]]  # agents, steps and quota to records

_PLENTY = 2**62  # a quota that no part uses up
_GROWTH = 8  # of a stretch over the last: a short one says little about rare pairs
_CAUTION = 0.9  # the share that is taken of the steps expected until a quota is used up


class Stretch(NamedTuple):
    """What one part did, not yet added to the team's records."""

    tally: Tally
    regret: Floats
    visits: Ints


class Crowd:
    """A block of one replicate. Rolling changes only its clock, its log and ``moved``."""

    def __init__(
        self, parts: list[range], moved: tuple[np.ndarray, ...], schedule: Schedule, longest: int
    ) -> None:
        self.parts, self.moved, self.schedule = parts, moved, schedule
        self.longest, self.steps = longest, 1

    def advance(self, roll: Roll, spread: Any) -> list[Stretch]:
        """Take a stretch that ends no later than the round does."""
        quota, clock = self.schedule.quota, self.schedule.clock[0]
        before = [array.copy() for array in self.moved]

        @functools.lru_cache(maxsize=1)
        def take(steps: int) -> tuple[list[Stretch], Ints]:
            for array, old in zip(self.moved, before, strict=True):
                array[:] = old
            stretches = list(spread(functools.partial(self._take, roll, steps), self.parts))
            return stretches, np.sum([stretch.visits for stretch in stretches], axis=0)

        def fires(steps: int) -> bool:
            return bool((take(steps)[1] >= quota).any())

        steps = self.steps if quota.size else self.longest
        if fired := fires(steps):
            steps = bisect.bisect_left(range(clock[TAKEN]), True, lo=1, key=fires)
        stretches, visits = take(steps)
        quota -= visits
        clock[FIRED] = fired
        expected = clock[TAKEN] * np.min(quota / np.maximum(visits, 0.1), initial=np.inf)
        self.steps = int(max(1, min(_CAUTION * expected, _GROWTH * steps, self.longest)))
        return stretches

    def _take(self, roll: Roll, steps: int, part: range) -> Stretch:
        quota = np.full_like(self.schedule.quota, _PLENTY)
        return Stretch(*roll(part, steps, quota), _PLENTY - quota)
