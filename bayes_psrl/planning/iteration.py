"""Value iteration on a batch of MDPs, for every criterion.

The iteration stops once the relative values stand still, to rounding. From then on the policy is
stationary: that ends backward induction early, and solves the discounted and the average-reward
equations. Chains that mix too slowly for this are left to ``exact``.
"""

import numpy as np

from .._compiled.jit import helper, index, kernel
from .._compiled.lanes import LANES, largest, store
from .._compiled.tiles import aligned, padded
from .._types import Bools, Floats, Ints
from .bellman import (
    back_up_terminals,
    backup,
    centre,
    choose,
    clear,
    level,
    maximise,
    settle,
    write_gaps,
)
from .induction import blurred

PATIENCE = 60  # this many sweeps, plus one a state, cost about as much as policy iteration
_FORGOTTEN = 40  # a discount shrinks errors by exp(-40) in 40 / (1 - discount) sweeps
_MOST_SWEEPS = 1e6  # that a tolerance is waited for
_SHIFT, _OFFSET, _RUNNING = range(3)  # true rewards are r + shift, and true values v + offset
_FIRST_LEVEL_CACHE = 2**14  # bytes of it that the MDPs which take turns may fill


def room(m: int, n_states: int, n_actions: int, dtype: np.dtype) -> tuple[Floats, Floats]:
    """The last two arguments of ``iterate``, for m MDPs."""
    pairs = padded(n_states * n_actions)
    group = max(1, min(8, m, _FIRST_LEVEL_CACHE // (pairs * n_states * dtype.itemsize)))
    return aligned((group, 4, pairs + LANES), dtype), np.empty((group, 3))


@helper
def _largest_change(best: Floats, offset: float, v: Floats, n_states: int) -> float:
    change = 0.0
    for s in range(n_states):
        change = max(change, abs(best[s] + offset - v[s]))
    return change


@kernel
def iterate(
    tiles: Floats, rewards: Floats, allowed: Bools, terminals: Ints, restart: Floats,
    horizon: int, discount: float, tolerance: float, slots: Ints, masks: Ints, depth: Ints,
    values: Floats, gain: Floats, gaps: Floats, work: Floats, levels: Floats,
) -> int:  # fmt: skip
    """Plan MDP i into ``slots[i]``. Returns the number left unsolved, which get a depth of 0.

    A sweep of a small MDP is one chain of steps that wait on each other, so ``len(work)`` MDPs
    take turns, and the processor overlaps them.
    """
    n_states, n_actions = rewards.shape[1:]
    copies, absorbing = n_actions // allowed.shape[1], terminals[: 0 if len(restart) else n_states]
    sweeps = horizon if horizon else PATIENCE + n_states
    if tolerance:  # rounding can keep the values of a periodic chain moving for ever
        sweeps += int(min(_FORGOTTEN / (1 - discount), _MOST_SWEEPS))
    checked = copies == 1 and not len(values)  # plans on draws, whose rewards may be wild
    clear(work)
    unsolved = 0
    for first in range(0, len(slots), len(work)):
        running = group = min(len(work), len(slots) - first)
        for j in range(group):
            levels[j, _SHIFT] = centre(rewards[first + j], allowed, terminals, work[j, 0])
            levels[j, _OFFSET], levels[j, _RUNNING] = 0, 1
            for s in range(0, n_states, LANES):
                store(work[j, 2], s, 0.0)
        for k in range(sweeps):
            for j in range(group):
                if k and levels[j, _RUNNING]:
                    r, q, v = work[j, 0], work[j, 1], work[j, 2]
                    backup(tiles[first + j], r, discount, v, q)
                    back_up_terminals(terminals, restart, n_states, n_actions, r, discount, v, q)
            for j in range(group):
                if not levels[j, _RUNNING]:
                    continue
                q, v, best = work[j, 1 if k else 0], work[j, 2], work[j, 3]  # at first, q is r
                top, shift = largest(maximise(q, n_states, n_actions, best)), levels[j, _SHIFT]
                drift = shift - (1 - discount) * levels[j, _OFFSET]
                done = tolerance > 0 and _largest_change(best, drift, v, n_states) < tolerance
                done |= not settle(best, top, n_states, v)
                levels[j, _OFFSET] += drift + top
                if done:
                    levels[j, _RUNNING], running = 0, running - 1
                if not (horizon or done or k == sweeps - 1):
                    continue
                slot, stage = index(slots[first + j]), k if horizon else 0
                choose(q, best, allowed.shape, copies, masks[slot, stage])
                solved = horizon > 0 or done
                if checked and not stage and blurred(rewards[first + j], masks[slot, 0]):
                    solved, levels[j, _RUNNING], running = False, 0, running - (not done)
                depth[slot] = stage + 1 if solved else 0
                unsolved += not solved
                if len(gaps):
                    write_gaps(q, best, gaps[slot, stage])
                if len(values):
                    offset = levels[j, _OFFSET]
                    base, rise = level(v, absorbing, horizon, discount, shift + top, offset)
                    for s in range(n_states):
                        values[slot, stage, s], gain[slot, s] = v[s] + base, rise
            if not running:
                break
    return unsolved
