"""Backward induction for the MDPs in which one vast reward blurs the choice among the others.

``iterate`` measures all values from the largest. A vague prior can draw 1e20 for a state that is
never seen, which leaves no digits for the rest. Here each value keeps its own, in double precision.
"""

import numpy as np

from .._compiled.jit import helper, kernel
from .._compiled.lanes import LANES, cast, count, fma, load, store
from .._types import Bools, Floats, Ints
from .bellman import WORD, rounding


@helper
def blurred(rewards: Floats, chosen: Ints) -> bool:
    """Whether one stage of a policy ties actions whose rewards differ."""
    n_states, n_actions = rewards.shape
    for s in range(n_states):
        if len(chosen) > 1 or count(chosen[0, s]) > 1:
            low, high = np.inf, -np.inf
            for a in range(n_actions):
                if chosen[a // WORD, s] >> a % WORD & 1:
                    low, high = min(low, rewards[s, a]), max(high, rewards[s, a])
            if low < high:
                return True
    return False


@helper
def _expect(tiles: Floats, v: Floats, out: Floats) -> None:
    """out = P v, with rows rescaled to sum to 1 in double precision."""
    for t in range(len(tiles)):
        expected = mass = cast(0, np.float64)
        for s in range(tiles.shape[1]):
            chance = cast(load(tiles[t], s * LANES), np.float64)
            expected, mass = fma(chance, v[s], expected), mass + chance
        store(out, t * LANES, expected / mass)


@kernel
def induct(
    tiles: Floats, rewards: Floats, allowed: Bools, terminal: Bools, horizon: int, slots: Ints,
    masks: Ints, depth: Ints, work: Floats,
) -> None:  # fmt: skip
    """Solve the MDPs that ``iterate`` left with a depth of 0."""
    n_states, n_actions = allowed.shape
    q, v = work[0], work[1]
    for i in range(len(slots)):
        if depth[slots[i]]:
            continue
        depth[slots[i]] = horizon
        for s in range(n_states):
            v[s] = 0
        for stage in range(horizon):
            chosen = masks[slots[i], stage]
            _expect(tiles[i], v, q)
            for s in range(n_states):
                best = -np.inf
                for a in range(n_actions):
                    pair = a * n_states + s
                    value = 0.0 if terminal[s] else rewards[i, s, a] + q[pair]
                    q[pair] = value if allowed[s, a] else -np.inf
                    best = max(best, q[pair])
                v[s] = best
                for word in range(len(chosen)):
                    chosen[word, s] = 0
                for a in range(n_actions):
                    if q[a * n_states + s] >= best - abs(best) * rounding(q):
                        chosen[a // WORD, s] |= 1 << a % WORD
