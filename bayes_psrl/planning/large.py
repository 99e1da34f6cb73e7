"""Two short cuts for value iteration on one large MDP. Neither changes the test that stops it."""

import numpy as np

from .._compiled.jit import index, outlined
from .._compiled.lanes import (
    LANES,
    as_bits,
    cast,
    fabs,
    fma,
    lane_numbers,
    load,
    lowest_bit,
    store,
    total,
    where,
)
from .._types import Floats
from .bellman import rounding

_SLOW = 0.5, 0.999  # the rates of decay that are worth a leap, and safe for one


@outlined
def lazy_backup(rows: Floats, discount: float, work: Floats) -> None:
    """``backup`` for one large MDP, from ``rows[S, A, S]``, skipping pairs that cannot be best.

    Since the last sweep, no q rose by more than v did at most, and no best value fell by more than
    v did at most (Hastings' test). A skipped pair keeps that upper bound in place of its q.
    """
    n_states, n_actions, _ = rows.shape
    r, q, v, best, last = work[0], work[1], work[2], work[3], work[4]
    rise, fall, end = -np.inf, np.inf, n_states - LANES
    for s in range(n_states):
        change, last[s] = discount * (v[s] - last[s]), v[s]
        rise, fall = max(rise, change), min(fall, change)
    overlap = where(lane_numbers() < -n_states % LANES, 0, load(v, end))
    for first in range(0, n_states, LANES):
        real, lowest = lane_numbers() < n_states - first, load(best, first) + fall
        enough = lowest - 4 * rounding(q) * (fabs(load(best, first)) + abs(fall))
        for a in range(n_actions):
            at = a * n_states + first
            bound = load(q, at) + where(real, cast(rise, q.dtype), 0)
            store(q, at, bound)
            hopeful = as_bits(real & (bound >= enough))
            while hopeful:
                j, hopeful = index(lowest_bit(hopeful)), hopeful & (hopeful - 1)
                row = rows[index(first + j), a]
                expected = load(row, end) * overlap
                for to in range(0, end, LANES):
                    expected = fma(load(row, to), load(v, to), expected)
                q[index(at + j)] = r[index(at + j)] + discount * total(expected)


@outlined
def leap(n_states: int, work: Floats) -> None:
    """If the last two changes of v are one slowly dying mode, add the rest of its series at once.

    This is Aitken's extrapolation, up to a constant.
    """
    v, last, before = work[2], work[4], work[5]
    mean = 0.0
    for s in range(n_states):
        mean += (v[s] - last[s]) / n_states
    old = both = new = 0.0
    for s in range(n_states):
        change = v[s] - last[s] - mean
        old, both, new = old + before[s] ** 2, both + before[s] * change, new + change**2
        before[s] = change
    rate = both / old
    stray = (
        new - rate * both
    )  # the square of what that mode leaves unexplained; a leap magnifies it
    if _SLOW[0] < rate < _SLOW[1] and stray < new * (1 - rate) ** 2 / 4:
        top = -np.inf
        for s in range(n_states):
            v[s], before[s] = v[s] + before[s] * rate / (1 - rate), 0
            top = max(top, v[s])
        for s in range(n_states):
            v[s] -= top
