"""The rows of one large MDP without their zeros. Pairs are numbered as in ``tiles``."""

from typing import NamedTuple

import numpy as np

from .._types import Bools, Floats, Ints
from .jit import helper, index, kernel
from .lanes import LANES, as_bits, load, lowest_bit

_DENSEST = 0.2  # the share of entries beyond which whole rows are quicker to sum


class Sparse(NamedTuple):
    """Each row is padded to a multiple of four entries. If rows are dense, none is listed."""

    starts: Ints  # [pairs + 1]
    next_states: Ints
    chances: Floats
    staying: Floats  # [pairs, and a spare vector]: the chance that the state stays the same


def compress(transitions: Floats, rewards: Floats, allowed: Bools) -> Sparse:
    """Also leaves out the chances that are lost in rounding, even if the worst reward follows.

    Planners measure a pair's reward from the best, so the best pairs lose none.
    """
    S, A, _ = transitions.shape
    best, worst = rewards[allowed].max(), rewards[allowed].min()
    negligible = 2.0**-53 / S * (best - rewards.clip(worst, best)) / (best - worst or 1)
    room = int(_DENSEST * transitions.size)
    starts, staying = np.zeros(S * A + 1, np.int64), np.zeros(S * A + LANES)
    staying[: S * A] = np.einsum("sas->as", transitions).ravel()
    next_states, chances = np.empty(room + S + 4, np.uint32), np.empty(room + S + 4)
    used = _compress(transitions, negligible, room, starts, next_states, chances)
    return Sparse(starts, next_states[:used].copy(), chances[:used].copy(), staying)


@kernel
def _compress(
    rows: Floats, negligible: Floats, room: int, starts: Ints, next_states: Ints, chances: Floats
) -> int:
    """Returns the number of entries, or 0 if that would pass ``room``."""
    n_states, n_actions, _ = rows.shape
    used = 0
    for pair in range(n_states * n_actions):
        a, s = divmod(pair, n_states)
        row = rows[s, a]
        for first in range(0, n_states, LANES):
            at = min(first, n_states - LANES)
            kept = as_bits(load(row, at) > negligible[s, a]) >> first - at
            while kept:
                to, kept = first + lowest_bit(kept), kept & (kept - 1)
                next_states[used], chances[used], used = to, row[to], used + 1
        while used % 4:
            next_states[used], chances[used], used = 0, 0, used + 1
        if used > room:
            return 0
        starts[pair + 1] = used
    return used


@helper
def expect(sparse: Sparse, pair: int, v: Floats) -> float:
    """One row of P v."""
    starts, to, chances, _ = sparse
    even = odd = 0.0
    for start in range(starts[pair], starts[index(pair + 1)], 4):
        i, j, k, m = np.uintp(start), np.uintp(start + 1), np.uintp(start + 2), np.uintp(start + 3)
        even += chances[i] * v[to[i]] + chances[k] * v[to[k]]
        odd += chances[j] * v[to[j]] + chances[m] * v[to[m]]
    return even + odd
