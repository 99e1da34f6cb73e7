"""Backups of one large MDP that skip the pairs which cannot be best."""

import numpy as np

from .._compiled.jit import helper, index, outlined
from .._compiled.lanes import (
    LANES,
    as_bits,
    cast,
    fabs,
    fma,
    lane_numbers,
    largest,
    load,
    lowest_bit,
    maximum,
    prefetch,
    store,
    total,
    where,
)
from .._compiled.sparse import Sparse, expect
from .._types import Floats, Ints, Two
from .bellman import rounding, states_from


@helper
def _expect(rows: Floats, now: Two, then: Two, v: Floats) -> Two:
    """P v for the two rows at the flat offsets ``now``, while those at ``then`` are fetched."""
    (i, j), n_states = now, len(rows)
    end = n_states - LANES
    a = b = cast(0, v.dtype)
    for to in range(0, end, LANES):
        for start in then:
            prefetch(rows, 8 * (start + to))
            prefetch(rows, 8 * (start + to) + 64)
        x = load(v, to)
        a, b = fma(load(rows, i + to), x, a), fma(load(rows, j + to), x, b)
    x = where(lane_numbers() < -n_states % LANES, 0, load(v, end))  # those that are not yet done
    return total(fma(load(rows, i + end), x, a)), total(fma(load(rows, j + end), x, b))


@helper
def _two(queued: Ints, i: int, last: int) -> Two:
    """Entries i and i + 1, or the nearest that there are."""
    return queued[index(min(max(i, 0), last))], queued[index(min(max(i + 1, 0), last))]


@helper
def _hopeful(
    staying: Floats, shape: tuple[int, int], discount: float, work: Floats, queue: Ints
) -> int:
    """Raise each q to an upper bound on its next value, and queue the pairs that may then be best.

    Since the last sweep, a q has moved with its own state's value by the chance of staying, and
    otherwise by no more than some value did (after Hastings' test). Returns the queue's length.
    """
    n_states, n_actions = shape
    q, v, best, last = work[1], work[2], work[3], work[4]
    rises = falls = cast(-np.inf, q.dtype)
    for s in range(0, n_states, LANES):
        change = (load(v, s) - load(last, s)) * discount
        rises = maximum(rises, where(states_from(s, n_states), change, -np.inf))
        falls = maximum(falls, where(states_from(s, n_states), 0 - change, -np.inf))
    rise, fall, waiting = largest(rises), largest(falls), 0
    for first in range(0, n_states, LANES):
        real, was = states_from(first, n_states), load(best, first)
        own, sure = (load(v, first) - load(last, first)) * discount, cast(0, q.dtype)
        for at in range(first, n_states * n_actions, n_states):
            sure = where(load(q, at) == was, load(staying, at), sure)
        lowest = was + fma(sure, own + fall, -fall)
        enough = lowest - 4 * rounding(q) * (fabs(was) + abs(fall) + abs(rise))
        for a in range(n_actions):
            at = a * n_states + first
            bound = load(q, at) + where(real, fma(load(staying, at), own - rise, rise), 0)
            store(q, at, bound)
            hopeful = as_bits(real & (bound >= enough))
            while hopeful:
                j, hopeful = lowest_bit(hopeful), hopeful & (hopeful - 1)
                queue[0, index(waiting)] = at + j
                queue[1, index(waiting)] = ((first + j) * n_actions + a) * n_states
                waiting += 1
    return waiting


@outlined
def lazy_backup(
    rows: Floats, sparse: Sparse, discount: float, work: Floats, queue: Ints, backwards: bool
) -> None:
    """``backup`` from ``rows[S, A, S]``. A pair that cannot be best keeps a bound for its q.

    Sweeps that take turns to go ``backwards`` start on the rows that are still in cache.
    """
    r, q, v = work[0], work[1], work[2]
    waiting = _hopeful(sparse.staying, rows.shape[:2], discount, work, queue)
    pairs, starts, top = queue[0], queue[1], waiting - 1
    if len(sparse.chances):
        for pair in pairs[:waiting]:
            q[index(pair)] = r[index(pair)] + discount * expect(sparse, index(pair), v)
        return
    i, step = (top // 2 * 2, -2) if backwards else (0, 2)
    while 0 <= i <= top:
        one, other = _two(pairs, i, top)
        first, second = _expect(rows, _two(starts, i, top), _two(starts, i + step, top), v)
        q[index(one)] = r[index(one)] + discount * first
        q[index(other)] = r[index(other)] + discount * second
        i += step
