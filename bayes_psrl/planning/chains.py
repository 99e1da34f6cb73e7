"""The gain and bias of any Markov reward chain: periodic, multichain or almost decomposable.

States are censored one by one, the quickest to leave first, with no subtraction (Grassmann,
Taksar and Heyman, 1985). What remains is one root for each closed class. Bias is then rebuilt as
a matrix of differences between states, because within a cluster that is left once in 1e20 steps
the bias itself has no digits to spare for them.

Matrices are square, padded to whole lanes, and indexed by position in the order of censoring.
"""

import numpy as np

from .._compiled.jit import helper, outlined
from .._compiled.lanes import LANES, cast, fabs, fma, lane_numbers, load, store, total, where
from .._types import Floats, Ints
from .bellman import clear

_CLOSED = 1e-280  # a state that is left at a lower rate is never left
_NOISE = 1e-12  # relative size of what rounding leaves of two terms that cancel


@helper
def _swap(array: Floats, i: int, j: int) -> None:
    array[i], array[j] = array[j], array[i]


@outlined
def _censor(chain: Floats, entry: Floats, order: Ints, time: Floats, leave: Floats) -> int:
    """Returns the number of states censored; the rest are roots.

    Afterwards ``chain[k]`` is the law of the first later state that k reaches, ``leave[k]`` the
    chance that a visit to k ends there, and ``entry[i, k]`` the chance of a step from i to k.
    """
    n = len(order)
    for i in range(n):
        order[i], time[i], chain[i, i], leave[i] = i, 1.0, 0.0, 0.0
        for j in range(n):
            leave[i] += chain[i, j]
    for k in range(n):
        pivot, fastest = k, -1.0
        for i in range(k, n):
            rate = leave[i] / time[i]
            if rate > fastest or (rate == fastest and order[i] < order[pivot]):
                pivot, fastest = i, rate
        if fastest <= _CLOSED:
            return k
        for j in range(n):
            _swap(chain[j], k, pivot)
        for j in range(n):
            _swap(chain[:, j] if j >= k else entry[:, j], k, pivot)
        order[k], order[pivot] = order[pivot], order[k]
        _swap(time, k, pivot)
        _swap(leave, k, pivot)

        start = (k + 1) // LANES * LANES
        for j in range(start, n, LANES):
            store(chain[k], j, load(chain[k], j) / leave[k])
        for i in range(k + 1, n):
            entry[i, k] = step = chain[i, k]
            if step:
                time[i] += step / leave[k] * time[k]
                leaving = cast(0, np.float64)
                for j in range(start, n, LANES):
                    columns = lane_numbers() + j
                    row = fma(load(chain[k], j), step, load(chain[i], j))
                    row = where((columns == i) | (columns == k), 0, row)
                    store(chain[i], j, row)
                    leaving += row
                chain[i, k], leave[i] = 0, total(leaving)
    return n


@helper
def _accumulate(entry: Floats, leave: Floats, censored: int, cost: Floats) -> None:
    """Turn costs a step into costs until a later state is reached (for a root: a cycle)."""
    for i in range(len(cost)):
        for k in range(min(i, censored)):
            cost[i] += entry[i, k] * cost[k]
        if i < censored:
            cost[i] /= leave[i]


@outlined
def _spread(chain: Floats, censored: int, cost: Floats, size: Floats, apart: Floats) -> None:
    """Extend ``apart[i, j] = x[i] - x[j]`` from the roots, where x[k] = cost[k] + chain[k] @ x."""
    n = len(cost)
    for k in range(censored - 1, -1, -1):
        start = (k + 1) // LANES * LANES
        for j in range(start, n, LANES):
            store(apart[k], j, cost[k])
            store(size, j, abs(cost[k]))
        for later in range(k + 1, n):
            if chain[k, later]:
                for j in range(start, n, LANES):
                    term = load(apart[later], j) * chain[k, later]
                    store(apart[k], j, load(apart[k], j) + term)
                    store(size, j, load(size, j) + fabs(term))
        apart[k, k] = 0
        for j in range(k + 1, n):
            if abs(apart[k, j]) < _NOISE * size[j]:
                apart[k, j] = 0
            apart[j, k] = -apart[k, j]


@outlined
def evaluate(matrices: Floats, vectors: Floats, order: Ints) -> bool:
    """Solve the chain ``matrices[0]`` with rewards ``vectors[0]``; say if it has several classes.

    Fills ``order``, the gain ``vectors[1]``, and the differences between states in bias,
    ``matrices[2]``, and in gain, ``matrices[3]``. Each root has a bias of zero.
    """
    n = len(order)
    chain, entry, bias_apart, gain_apart = matrices[0], matrices[1], matrices[2], matrices[3]
    reward, gain, time, leave = vectors[0], vectors[1], vectors[2], vectors[3]
    cost, size = vectors[4, :n], vectors[5]
    censored = _censor(chain, entry, order, time, leave)
    clear(bias_apart)
    clear(gain_apart)

    scale = 0.0
    for k in range(n):
        cost[k] = reward[order[k]]
        scale = max(scale, abs(cost[k]))
    _accumulate(entry, leave, censored, cost)
    several = False
    for i in range(censored, n):
        gain[i] = cost[i] / time[i]
        for j in range(censored, i):
            if abs(gain[i] - gain[j]) > _NOISE * scale:
                gain_apart[i, j], gain_apart[j, i] = gain[i] - gain[j], gain[j] - gain[i]
                several = True
    if several:
        clear(vectors[4])
        _spread(chain, censored, cost, size, gain_apart)

    for k in range(n):
        if k < censored:
            root = n - 1
            for other in range(censored, n - 1):  # the nearest, since a vast gain costs digits
                if abs(gain_apart[k, other]) < abs(gain_apart[k, root]):
                    root = other
            gain[k] = gain[root] + gain_apart[k, root]
        cost[k] = reward[order[k]] - gain[k]
    _accumulate(entry, leave, censored, cost)
    _spread(chain, censored, cost, size, bias_apart)
    return several
