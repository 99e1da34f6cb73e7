"""Rolling one very large team in parts, although a count that they share may end the round.

The parts take a stretch of steps without looking at each other. If together they used up a quota,
they take it again, with the same random numbers, as far as the step in which that happened. The
path therefore has the same law as one taken step by step. A stretch too short to repay waking a
thread is taken by the whole team at once.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._types import Floats, Ints
from ..learners.schedule import END, FIRED, TAKEN, TIME, Schedule
from ..tally import Tally

Roll = Callable[[range, int, Ints], tuple[Tally, Floats]]  # agents, steps and quota to records

_PLENTY = 2**62  # a quota that no part uses up
_MOST_COUNTS = 2**20  # of visits by step, in one stretch
_FEWEST_STEPS = 2**13  # of all agents, in a stretch that is worth taking in parts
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
        self.shortest = min(_FEWEST_STEPS // parts[-1].stop, self.longest)
        self.steps = 1 if schedule.quota.size else self.longest  # of the next stretch

    def advance(self, together: Callable[[int], None], roll: Roll, spread: Any) -> list[Stretch]:
        """Take a stretch that ends no later than the round does.

        ``together`` rolls all agents, for at most so many steps, straight into the team's records.
        """
        quota, clock = self.schedule.quota, self.schedule.clock[0]
        before, stretches = quota.copy(), []
        if min(self.steps, clock[END] - clock[TIME]) <= self.shortest:
            together(self.shortest)
        else:
            stretches = self._apart(roll, spread)
        if clock[FIRED]:
            self.steps = 1
        elif quota.size:
            expected = clock[TAKEN] * (quota / np.maximum(before - quota, 0.1)).min()
            longest = min(_GROWTH * max(self.steps, self.shortest), self.longest)
            self.steps = int(max(1, min(_CAUTION * expected, longest)))
        return stretches

    def _apart(self, roll: Roll, spread: Any) -> list[Stretch]:
        quota, clock, steps = self.schedule.quota, self.schedule.clock[0], self.steps
        before = [array.copy() for array in self.moved]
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
        return stretches

    def _take(self, roll: Roll, steps: int, part: range) -> Stretch:
        quotas = np.full((steps, *self.schedule.quota.shape[1:]), _PLENTY)
        return Stretch(*roll(part, steps, quotas), _PLENTY - quotas)
