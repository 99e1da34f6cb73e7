"""When to replan. A rule reaches the kernels as data: a step limit, and a quota of visits.

A *round* runs from one plan to the next. An *epoch* is an episode or, in the continuing setting,
the time until a count doubles; seeded draws keep their seeds through it.
"""

from typing import Any

import numpy as np

from .. import _checks as checks
from .._compiled.jit import helper, kernel
from .._compiled.moments import VISITS
from .._types import Floats, Ints

Replan = str | int | None
_NAMES = ("episode", "count_doubling", "time_doubling", "tsde")

_HORIZON, _STEPS, _EVERY, _TIME_DOUBLING, _COUNTS, _TSDE = range(6)  # a rule
TIME, TAKEN, FIRED, END, _START, ROUNDS, EPOCH = range(7)  # a clock


def checked(replan: Any) -> Replan:
    if replan is None or (isinstance(replan, str) and replan in _NAMES):
        return replan
    if isinstance(replan, str):
        raise ValueError(f"replan must be a number of steps or one of {_NAMES}, not {replan!r}")
    return checks.integer("replan", replan, 1, checks.MAX_STEPS)


def resolved(replan: Replan, horizon: int | None) -> Replan:
    """The rule that applies in this setting."""
    if replan == "episode" and horizon is None:
        raise ValueError('replan="episode" needs episodes, but the setting is continuing')
    return replan or ("episode" if horizon else "count_doubling")


class Schedule:
    """The clocks of a block of replicates. A round ends when any of ``rules`` says so.

    ``active`` lists the replicates with steps left, and ``due`` those that need a new plan.
    """

    def __init__(
        self, rules: tuple[Replan, ...], horizon: int | None, steps: int, moments: Floats
    ) -> None:
        self.counts = "count_doubling" in rules or "tsde" in rules
        every = min((rule for rule in rules if isinstance(rule, int)), default=0)
        flags = "time_doubling" in rules, self.counts, "tsde" in rules
        self.rule, self.moments = np.array([horizon or 0, steps, every, *flags], np.int64), moments
        self.clock = np.zeros((len(moments), 7), np.int64)
        self.clock[:, FIRED] = 1
        self.quota = np.empty(moments.shape[:3] if self.counts else (len(moments), 0, 0), np.int64)
        self.active, self._due = np.arange(len(moments)), np.arange(len(moments))
        self.due = self._due

    def ending(self) -> Ints:
        """The replicates whose round ends with the steps just ``TAKEN``; the others only pause."""
        clock = self.clock[self.active]
        ran_out = clock[:, TIME] + clock[:, TAKEN] >= clock[:, END]
        return self.active[ran_out | (clock[:, FIRED] > 0)]

    def advance(self) -> int:
        """Add the steps just ``TAKEN`` to the clocks, start the rounds that are due, and return
        the sum of those steps."""
        n_active, n_due, taken = _advance(
            self.rule, self.clock, self.quota, self.moments, self.active, self._due
        )
        if n_active != len(self.active) or n_due != len(self.due):
            self.active, self.due = self.active[:n_active], self._due[:n_due]
        return taken


@helper
def spend(quota: Ints, s: int, a: int) -> bool:
    """Count a visit. Returns whether the pair has used up its quota."""
    quota[s, a] -= 1
    return quota[s, a] <= 0


@kernel
def _advance(
    rule: Ints, clocks: Ints, quota: Ints, moments: Floats, active: Ints, due: Ints
) -> tuple[int, int, int]:
    n_active = n_due = taken = 0
    horizon = rule[_HORIZON]
    for row in active:
        clock = clocks[row]
        taken += clock[TAKEN]
        now = clock[TIME] + clock[TAKEN]
        clock[TIME], clock[TAKEN] = now, 0
        if now >= rule[_STEPS]:
            continue
        active[n_active] = row
        n_active += 1
        if now < clock[END] and not clock[FIRED]:
            continue
        due[n_due] = row
        n_due += 1

        end = rule[_STEPS]
        if horizon:
            end = min(end, now - now % horizon + horizon)
        if rule[_EVERY]:
            end = min(end, now + rule[_EVERY])
        if rule[_TIME_DOUBLING]:
            doubled = 1
            while doubled <= now:
                doubled *= 2
            end = min(end, doubled)
        if rule[_TSDE]:  # at most one step longer than the last round
            end = min(end, now + max(1, now - clock[_START]) + 1)

        new_epoch = now % horizon == 0 if horizon else clock[FIRED] == 1
        if new_epoch or clock[FIRED] or rule[_TSDE]:
            for s in range(quota.shape[1]):
                for a in range(quota.shape[2]):  # TSDE waits until a count has more than doubled
                    quota[row, s, a] = max(1, int(moments[row, s, a, VISITS]) + rule[_TSDE])
        clock[END], clock[_START], clock[FIRED] = end, now, 0
        clock[ROUNDS] += 1
        clock[EPOCH] += new_epoch
    return n_active, n_due, taken
