"""Rolling one very large team in parts, although a count that they share may end the round.

The parts take a stretch of steps without looking at each other. If together they used up a quota,
they take it again, with the same random numbers, as far as the step in which that happened. The
path therefore has the same law as one taken step by step. A stretch too short to repay waking a
thread is taken by the whole team at once.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._types import Ints
from ..learners.schedule import END, FIRED, TAKEN, TIME, Schedule
from .rollout import Records

Roll = Callable[[range, int, Ints], Records]  # of these agents, steps and quota

_PLENTY = 2**62  # a quota that no part uses up
_MOST_COUNTS = 2**20  # of visits by step, in one stretch
_FEWEST_STEPS = 2**13  # of all agents, in a stretch that is worth taking in parts
_GROWTH = 8  # of a stretch over the last: a short one says little about rare pairs
_CAUTION = 0.9  # the share that is taken of the steps expected until a quota is used up


class Crowd:
    """A block of one replicate. Rolling a part changes only its clock and its log."""

    def __init__(self, parts: list[range], schedule: Schedule, longest: int) -> None:
        self.parts, self.schedule = parts, schedule
        self.longest = max(1, min(longest, _MOST_COUNTS // max(1, schedule.quota.size)))
        self.shortest = min(_FEWEST_STEPS // parts[-1].stop, self.longest)
        self.steps = 1 if schedule.quota.size else self.longest  # of the next stretch

    def advance(self, together: Callable[[int], None], roll: Roll, spread: Any) -> list[Records]:
        """Take a stretch that ends no later than the round does.

        ``together`` rolls all agents, for at most so many steps, straight into the team's records.
        """
        quota, clock = self.schedule.quota, self.schedule.clock[0]
        before, records = quota.copy(), []
        if min(self.steps, clock[END] - clock[TIME]) <= self.shortest:
            together(self.shortest)
        else:
            records = self._apart(roll, spread)
        if clock[FIRED]:
            self.steps = 1
        elif quota.size:
            expected = clock[TAKEN] * (quota / np.maximum(before - quota, 0.1)).min()
            longest = min(_GROWTH * max(self.steps, self.shortest), self.longest)
            self.steps = int(max(1, min(_CAUTION * expected, longest)))
        return records

    def _apart(self, roll: Roll, spread: Any) -> list[Records]:
        quota, clock = self.schedule.quota, self.schedule.clock[0]
        records, by_step = self._take(roll, spread, self.steps)
        visits = by_step.sum(axis=0)
        fired = (visits >= quota).any()
        if fired:
            steps = int((by_step.cumsum(axis=0) >= quota).any(axis=(1, 2)).argmax()) + 1
            if steps < clock[TAKEN]:
                records, visits = self._take(roll, spread, steps)[0], by_step[:steps].sum(axis=0)
        clock[FIRED] = fired
        quota -= visits
        return records

    def _take(self, roll: Roll, spread: Any, steps: int) -> tuple[list[Records], Ints]:
        """Each part's records, and all visits ``[step, S, A]`` if the schedule counts them."""
        quotas = np.full((len(self.parts), steps, *self.schedule.quota.shape[1:]), _PLENTY)
        parts = range(len(self.parts))
        records = list(spread(lambda i: roll(self.parts[i], steps, quotas[i]), parts))
        return records, (_PLENTY - quotas).sum(axis=0)
