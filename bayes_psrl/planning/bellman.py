"""The steps of a Bellman backup, for planners to compose.

Notation: ``r`` and ``q`` run over pairs in tile order (``action * S + state``), ``v`` over states.
Rewards and values are kept relative to their maximum. All terms then have one sign, so rounding
errors are proportional to the value at hand and a common offset in the rewards costs no digits.

Lanes hold the pairs or states of one MDP. They can also hold sixteen MDPs *abreast*, which to these
steps are one MDP with sixteen times the states, numbered ``state * 16 + lane``.
"""

from typing import Any

import numpy as np

from .._compiled.jit import helper, index
from .._compiled.lanes import (
    LANES,
    as_bits,
    cast,
    fabs,
    fma,
    gather,
    lane_numbers,
    load,
    lowest_bit,
    maximum,
    store,
    where,
)
from .._types import Bools, Floats, Ints, Lanes

WORD = 32  # actions in one word of a policy's bit mask


@helper
def rounding(array: Floats) -> float:
    """The relative difference below which two values of this precision count as equal."""
    return 2.0**-20 if array.itemsize == 4 else 2.0**-46


@helper
def states_from(first: int, n_states: int) -> Lanes:
    """Which lanes from state ``first`` on hold a state."""
    return lane_numbers() < n_states - first


@helper
def clear(array: Floats) -> None:
    for at in range(0, array.size, LANES):
        store(array, at, 0.0)


@helper
def _reward(rewards: Floats, allowed: Bools, s: int, a: int, action: int) -> Any:
    """A pair's masked reward in one MDP or, from ``rewards[16, S, A]``, in each of sixteen."""
    usable = allowed[s, index(action)]
    if rewards.ndim == 3:
        each = gather(rewards, s * rewards.shape[2] + a, rewards[0].size)
        return each if usable else cast(-np.inf, rewards.dtype)
    return rewards[s, a] if usable else -np.inf


@helper
def _set(r: Floats, pair: int, value: Any) -> None:
    if r.ndim == 2:
        store(r, pair * LANES, value)
    else:
        r[index(pair)] = value


@helper
def centre(rewards: Floats, allowed: Bools, terminals: Ints, r: Floats) -> Any:
    """Fill ``r`` with the masked rewards less their maximum, and return that maximum.

    ``rewards`` may list each action several times over, as an extended MDP does. Those of
    terminal states are set to zero, in place; MDPs abreast must have none.
    """
    (n_states, n_actions), listed = allowed.shape, rewards.shape[-1]
    if rewards.ndim == 2:
        for s in terminals:
            for a in range(listed):
                rewards[s, a] = 0
    top, action = _reward(rewards, allowed, 0, 0, 0), 0
    for a in range(listed):
        best = _reward(rewards, allowed, 0, a, action)
        for s in range(1, n_states):
            best = max(best, _reward(rewards, allowed, s, a, action))
        top, action = max(top, best), action + 1 if action + 1 < n_actions else 0
    for a in range(listed):
        for s in range(n_states):
            _set(r, a * n_states + s, _reward(rewards, allowed, s, a, action) - top)
        action = action + 1 if action + 1 < n_actions else 0
    return top


@helper
def _value(v: Floats, s: int) -> Any:
    """A state's value in one MDP or, from ``v[S, 16]``, in each of sixteen."""
    if v.ndim == 2:
        return load(v, s * LANES)
    return v[s]


@helper
def backup(tiles: Floats, r: Floats, discount: float, v: Floats, q: Floats) -> None:
    """q = r + discount * P v. Four sums run side by side, to hide the latency of each."""
    n_tiles, n_states, _ = tiles.shape
    stride = n_states * LANES
    whole = n_tiles - n_tiles % 4
    for t in range(0, whole, 4):
        a = b = c = d = cast(0, tiles.dtype)
        for s in range(n_states):
            at, value = t * stride + s * LANES, _value(v, s)
            a = fma(load(tiles, at), value, a)
            b = fma(load(tiles, at + stride), value, b)
            c = fma(load(tiles, at + 2 * stride), value, c)
            d = fma(load(tiles, at + 3 * stride), value, d)
        at = t * LANES
        for expected in (a, b, c, d):
            store(q, at, fma(expected, discount, load(r, at)))
            at += LANES
    for t in range(whole, n_tiles):
        a = cast(0, tiles.dtype)
        for s in range(n_states):
            a = fma(load(tiles, t * stride + s * LANES), _value(v, s), a)
        store(q, t * LANES, fma(a, discount, load(r, t * LANES)))


@helper
def back_up_terminals(
    terminals: Ints, restart: Floats, n_states: int, n_actions: int, r: Floats, discount: float,
    v: Floats, q: Floats,
) -> None:  # fmt: skip
    """Overrule the rows of terminal states: they absorb, or lead to the law ``restart``."""
    if len(terminals):
        restarted = 0.0
        for s in range(len(restart)):
            restarted += restart[s] * v[s]
        for s in terminals:
            for a in range(n_actions):
                pair = a * n_states + s
                q[pair] = r[pair] + discount * (restarted if len(restart) else v[s])


@helper
def maximise(q: Floats, n_states: int, n_actions: int, best: Floats) -> Lanes:
    """best[s] = max over a of q[s, a]. Returns the largest of these in each lane."""
    top = cast(-np.inf, q.dtype)
    for s in range(0, n_states, LANES):
        value = load(q, s)
        for a in range(1, n_actions):
            value = maximum(value, load(q, a * n_states + s))
        store(best, s, value)
        top = maximum(top, where(states_from(s, n_states), value, -np.inf))
    return top


@helper
def settle(best: Floats, top: Any, n_states: int, v: Floats) -> int:
    """v = best - top. Returns a bit for each lane in which v moved by more than rounding."""
    moved = 0
    for s in range(0, n_states, LANES):
        value = load(best, s)
        steady = fabs(value - top - load(v, s)) <= fabs(value) * rounding(v)
        moved |= as_bits(steady | (lane_numbers() >= n_states - s)) ^ (2**LANES - 1)
        store(v, s, value - top)
    return moved


@helper
def choose(q: Floats, best: Floats, shape: tuple[int, int], copies: int, masks: Ints) -> None:
    """Set, in ``masks[word, state]``, the bit of every action that is best to rounding."""
    n_states, n_actions = shape
    for s in range(0, n_states, LANES):
        value = load(best, s)
        enough = value - fabs(value) * rounding(q)
        for word in range(len(masks)):
            bits, copy = cast(0, np.uint32), 0
            while copy < copies:
                a, last, bit = word * WORD, min(n_actions, (word + 1) * WORD), cast(1, np.uint32)
                while a < last:
                    chosen = load(q, (copy * n_actions + a) * n_states + s) >= enough
                    bits, bit, a = where(chosen, bits | bit, bits), bit + bit, a + 1
                copy += 1
            store(masks, word * masks.shape[1] + s, bits)


@helper
def first_action(chosen: Ints, s: int) -> int:
    """The lowest of the actions that ``choose`` took in state s."""
    word = 0
    while not chosen[word, s] and word + 1 < len(chosen):
        word += 1
    return word * WORD + lowest_bit(chosen[word, s])


@helper
def level(
    v: Floats, absorbing: Ints, horizon: int, discount: float, rise: float, offset: float
) -> tuple[float, float]:
    """What to add to v for the true values (or a bias), and the gain.

    The largest value rose by ``rise`` in the last sweep, and by ``offset`` in all of them.
    """
    if len(absorbing):
        return -np.float64(v[absorbing[0]]), 0.0
    if discount < 1:
        return rise / (1 - discount), rise
    return offset if horizon else 0.0, rise


@helper
def write_gaps(q: Floats, best: Floats, gaps: Floats) -> None:
    """gaps[a, s] = best[s] - q[s, a], exactly zero for the actions that ``choose`` takes."""
    n_actions, n_states = gaps.shape
    for a in range(n_actions):
        for s in range(n_states):
            gap = best[s] - q[index(a * n_states + s)]
            gaps[a, s] = gap if gap > abs(best[s]) * rounding(q) else 0
