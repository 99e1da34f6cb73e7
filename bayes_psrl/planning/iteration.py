"""Value iteration on a batch of MDPs, for every criterion.

The iteration stops once the relative values stand still, to rounding. From then on the policy is
stationary: that ends backward induction early, and solves the discounted and the average-reward
equations. Chains that mix too slowly for this are left to ``exact``.
"""

from .._compiled.jit import helper, kernel
from .._types import Bools, Floats, Ints
from .bellman import back_up_terminals, backup, centre, choose, clear, maximise, settle, write_gaps

_PATIENCE = 60  # this many sweeps, plus one a state, cost about as much as policy iteration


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
    values: Floats, gain: Floats, gaps: Floats, work: Floats,
) -> int:  # fmt: skip
    """Plan MDP i into ``slots[i]``. Returns the number left unsolved, which get a depth of 0."""
    n_states, n_actions = rewards.shape[1:]
    copies = n_actions // allowed.shape[1]
    r, q, v, best = work[0], work[1], work[2], work[3]
    sweeps = horizon if horizon else 2**62 if tolerance else _PATIENCE + n_states
    clear(work)
    unsolved = 0
    for i in range(len(slots)):
        slot = slots[i]
        shift = centre(rewards[i], allowed, terminals, r)
        offset = 0.0  # the true values are v + offset
        for s in range(n_states):
            v[s] = 0
        for k in range(sweeps):
            if k:
                backup(tiles[i], r, discount, v, q)
                back_up_terminals(terminals, restart, n_states, n_actions, r, discount, v, q)
            latest = q if k else r
            top = maximise(latest, n_states, n_actions, best)
            drift = shift - (1 - discount) * offset
            done = tolerance > 0 and _largest_change(best, drift, v, n_states) < tolerance
            done |= settle(best, top, n_states, v)
            offset += drift + top
            if horizon or done or k == sweeps - 1:
                stage = k if horizon else 0
                choose(latest, best, allowed.shape, copies, masks[slot, stage])
                depth[slot] = stage + 1 if horizon or done else 0
                if len(gaps):
                    write_gaps(latest, best, n_states, gaps[slot, stage])
                if len(values):
                    level = offset if discount == 1 else (shift + top) / (1 - discount)
                    absorbing = len(terminals) > 0 and len(restart) == 0
                    for s in range(n_states):
                        values[slot, stage, s] = v[s] + (-v[terminals[0]] if absorbing else level)
                        gain[slot, s] = 0.0 if absorbing else shift + top
            if done:
                break
        unsolved += depth[slot] == 0
    return unsolved
