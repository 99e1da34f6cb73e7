"""Value iteration on small MDPs, sixteen abreast: one in each lane.

One small MDP leaves most lanes empty. This takes the same steps as ``iterate``, in the same order,
so it gives the same policies, bit for bit. It reports no values and knows no terminal states.
"""

import numpy as np

from .._compiled.jit import index, kernel
from .._compiled.lanes import LANES, load, lowest_bit, store, transpose
from .._compiled.tiles import aligned, padded
from .._types import Bools, Floats, Ints
from .bellman import WORD, backup, centre, choose, clear, maximise, settle
from .induction import blurred
from .iteration import PATIENCE

_MOST_BYTES = 2048  # of one MDP's transitions; sixteen larger ones overflow the nearest cache


def suit_abreast(tiles: Floats, rewards: Floats) -> bool:
    m, S, A = rewards.shape
    return m >= LANES and S <= LANES and A <= WORD and S * A * S * tiles.itemsize <= _MOST_BYTES


def room_abreast(_: int, n_states: int, n_actions: int, dtype: np.dtype) -> tuple[Floats, ...]:
    """The last three arguments of ``iterate_abreast``."""
    pairs = n_states * n_actions
    laws, work = (padded(pairs), n_states, LANES), (4, pairs, LANES)
    return aligned(laws, dtype), aligned(work, dtype), aligned((2, 1, LANES * LANES), np.uint32)


@kernel
def iterate_abreast(
    tiles: Floats, rewards: Floats, allowed: Bools, terminals: Ints, horizon: int,
    discount: float, slots: Ints, masks: Ints, depth: Ints, laws: Floats, work: Floats,
    chosen: Ints,
) -> int:  # fmt: skip
    """Plan MDP i into ``slots[i]``. Returns the number left unsolved, which get a depth of 0."""
    n_states, n_actions = rewards.shape[1:]
    copies, width, size = n_actions // allowed.shape[1], n_states * LANES, tiles[0].size
    r, q, v, best, by_state, by_lane = work[0], work[1], work[2], work[3], chosen[0], chosen[1]
    sweeps, unsolved = horizon if horizon else PATIENCE + n_states, 0
    clear(chosen)
    for start in range(0, len(slots), LANES):
        first = min(start, len(slots) - LANES)  # the last sixteen may include some that are done
        running = 2**LANES - (1 << start - first)
        for t in range(tiles.shape[1]):
            for to in range(0, width, LANES):
                at = t * width + to
                transpose(tiles, first * size + at, size, laws, t * LANES * width + to, width)
        centre(rewards[first : first + LANES], allowed, terminals, r)
        clear(v)
        for k in range(sweeps):
            backup(laws[: n_states * n_actions], r, discount, v, q)
            moving = settle(best, maximise(q, width, n_actions, best), width, v)
            due = running if horizon or k == sweeps - 1 else running & ~moving
            running &= moving
            if due:
                choose(q, best, (width, allowed.shape[1]), copies, by_state)
                transpose(by_state, 0, LANES, by_lane, 0, LANES)
            while due:
                j, due = index(lowest_bit(due)), due & (due - 1)
                slot, stage = index(slots[index(first + j)]), index(k if horizon else 0)
                store(masks[slot, stage], 0, load(by_lane, j * LANES))
                solved = horizon > 0 or not moving >> j & 1
                if copies == 1 and not stage and blurred(rewards[first + j], masks[slot, 0]):
                    solved, running = False, running & ~(1 << j)
                depth[slot] = stage + 1 if solved else 0
                unsolved += not solved
            if not running:
                break
    return unsolved
