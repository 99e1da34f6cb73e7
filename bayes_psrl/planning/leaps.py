"""Two ways to move the values of one slowly mixing MDP far ahead, between its sweeps.

Both only propose values. The sweeps still decide when to stop, by the same test.
"""

import numpy as np

from .._compiled.jit import helper, index, outlined
from .._compiled.lanes import LANES, cast, fma, load, store, total, where
from .._types import Floats
from .bellman import rounding, states_from

_TINY = 6  # states, whose equations cost no more to solve than two sweeps do
_SLOW = 0.5, 0.999  # the rates of decay that are worth a leap, and safe for one
_LEAST_PIVOT = 1 - _SLOW[1]  # a chain that mixes more slowly is left to ``exact``


@helper
def _lower(v: Floats) -> None:
    """Measure values from the largest."""
    top = -np.inf
    for value in v:
        top = max(top, value)
    for s in range(len(v)):
        v[s] -= top


@outlined
def leap(
    sweeps: int, rows: Floats, discount: float, work: Floats, matrix: Floats, plain: bool,
    speedup: int,
) -> None:  # fmt: skip
    """Extrapolate and, with ``plain`` rows that no restart overrules, at times solve outright.

    Solving waits until the sweeps have cost as much, and is left out if 1.5 times as many more
    would do. Sweeps cost ``speedup`` times less than those of dense rows.
    """
    n_states = len(rows)
    if plain and n_states <= _TINY:
        if sweeps % 2 == 0 and sweeps <= 2 * n_states:
            _evaluate(rows, discount, work, matrix)
        return
    moved = _extrapolate(n_states, work)
    cost = speedup * min(2 + n_states // 2, 8 + n_states // 6)  # of solving, in sweeps
    if sweeps % cost == cost // 2:
        work[5, -1] = moved  # in a spare lane
    elif plain and sweeps % cost == 0:
        size = 0.0
        for value in work[2, :n_states]:
            size += value**2
        if moved * (moved / work[5, -1]) ** 3 > rounding(work) ** 2 * size:  # these are squares
            _evaluate(rows, discount, work, matrix)


@helper
def _extrapolate(n_states: int, work: Floats) -> float:
    """If the last two changes of v are one slowly dying mode, add the rest of its series at once.

    This is Aitken's extrapolation, up to a constant. Returns the last change's sum of squares.
    """
    v, last, before = work[2], work[4], work[5]
    sums = olds = boths = news = cast(0, v.dtype)
    for s in range(0, n_states, LANES):
        sums += where(states_from(s, n_states), load(v, s) - load(last, s), 0)
    mean = total(sums) / n_states
    for s in range(0, n_states, LANES):
        change = where(states_from(s, n_states), load(v, s) - load(last, s) - mean, 0)
        was = load(before, s)
        olds, boths, news = fma(was, was, olds), fma(was, change, boths), fma(change, change, news)
        store(before, s, change)
    both, new = total(boths), total(news)
    rate = both / total(olds)
    stray = new - rate * both  # the square of what that mode leaves unexplained, which a leap grows
    if _SLOW[0] < rate < _SLOW[1] and stray < new * (1 - rate) ** 2 / 4:
        for s in range(n_states):
            v[s], before[s] = v[s] + before[s] * rate / (1 - rate), 0
        _lower(v[:n_states])
    return new


@helper
def _evaluate(rows: Floats, discount: float, work: Floats, matrix: Floats) -> None:
    """Give v the values of the policy that the last sweep found best: a step of policy iteration.

    Up to a constant they solve (I - discount P + W) v = r, where all rows of W are one law. If the
    discount keeps pivots large, that law is sure of the last state, which keeps P's zeros.
    """
    n_states, n_actions, _ = rows.shape
    r, q, v, scale = work[0], work[1], work[2], 0.0
    even = 0.0 if 1 - discount > _LEAST_PIVOT else 1 / n_states
    for s in range(n_states):
        best, row = 0, matrix[s]
        for a in range(1, n_actions):
            best = a if q[a * n_states + s] > q[best * n_states + s] else best
        store(row, len(row) - LANES, 0.0)
        for to in range(n_states):
            row[to] = even - discount * rows[s, best, to]
        row[n_states - 1] += not even
        row[s], row[n_states] = row[s] + 1, r[best * n_states + s]
        scale = max(scale, -row[n_states])
        if not _eliminate(matrix, s):
            return
    solution, size = matrix[:, n_states], 0.0
    for s in range(n_states - 1, -1, -1):
        size = max(size, abs(solution[s]))
        for earlier in range(s):
            solution[earlier] -= matrix[earlier, index(s)] * solution[s]
    if size * _LEAST_PIVOT < scale:  # vast values would pass the test with few digits of the gain
        for s in range(n_states):
            v[s] = solution[s]
        _lower(v[:n_states])


@helper
def _eliminate(matrix: Floats, s: int) -> bool:
    """Gauss's method on row s, which it leaves with a pivot of 1, unless that was nearly 0.

    No rows are exchanged: every leading minor of such a matrix is positive, if it is not singular.
    """
    row, width = matrix[s], matrix.shape[1]
    for k in range(0, s - 1, 2):  # two rows a pass halve the stores
        one, two = matrix[k], matrix[index(k + 1)]
        first = -row[k]
        second = -row[index(k + 1)] - first * one[index(k + 1)]
        if first == second == 0:
            continue
        for at in range(k // LANES * LANES, width, LANES):
            store(row, at, fma(load(two, at), second, fma(load(one, at), first, load(row, at))))
    odd, before = -row[s - 1] * (s % 2), matrix[max(s - 1, 0)]
    pivot = row[s] + odd * before[s]
    for at in range(max(s - 1, 0) // LANES * LANES, width, LANES):
        store(row, at, fma(load(before, at), odd, load(row, at)) / pivot)
    return pivot > _LEAST_PIVOT
