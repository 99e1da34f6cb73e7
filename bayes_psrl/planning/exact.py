"""Multichain policy iteration, for the MDPs on which value iteration is slow or never stops.

An action improves on another if it leads to a higher gain or, at equal gain, to a higher bias
(Puterman, "Markov Decision Processes", section 9.2). A discount is a leak of 1 - discount into
one further state that pays nothing; the bias is then the discounted value.
"""

import numpy as np

from .._compiled.jit import helper, kernel, outlined
from .._compiled.tiles import locate
from .._types import Bools, Floats, Ints
from .bellman import WORD, clear, first_action
from .chains import evaluate

_MARGIN = 1e-11  # an improvement must exceed this share of the terms that it is the sum of
_GAIN, _GAIN_MARGIN, _BIAS, _BIAS_MARGIN = range(4)


@helper
def _chance(tiles: Floats, terminal: Bools, restart: Floats, s: int, a: int, to: int) -> float:
    if terminal[s]:
        return restart[to] if len(restart) else 1.0 * (to == s)
    tile, lane = locate(s, a, len(terminal))
    return np.float64(tiles[tile, to, lane])


@helper
def _better(scores: Floats, a: int, b: int) -> bool:
    lead = scores[a, _GAIN] - scores[b, _GAIN]
    if abs(lead) > scores[a, _GAIN_MARGIN] + scores[b, _GAIN_MARGIN]:
        return lead > 0
    return scores[a, _BIAS] - scores[b, _BIAS] > scores[a, _BIAS_MARGIN] + scores[b, _BIAS_MARGIN]


@outlined
def _score(
    tiles: Floats, rewards: Floats, terminal: Bools, restart: Floats, discount: float, k: int,
    order: Ints, matrices: Floats, several: bool, scores: Floats,
) -> None:  # fmt: skip
    """What each action of the state in position k adds to gain and to bias, with margins."""
    s, n_states = order[k], len(terminal)
    bias_apart, gain_apart = matrices[2, k], matrices[3, k]
    for a in range(len(scores)):
        gain = gain_size = bias = bias_size = 0.0
        for j in range(len(order)):
            if order[j] == n_states:
                chance = 1 - discount
            else:
                chance = discount * _chance(tiles, terminal, restart, s, a, order[j])
            bias -= chance * bias_apart[j]
            bias_size += chance * abs(bias_apart[j])
            if several:
                gain -= chance * gain_apart[j]
                gain_size += chance * abs(gain_apart[j])
        scores[a, _GAIN], scores[a, _GAIN_MARGIN] = gain, _MARGIN * gain_size
        scores[a, _BIAS] = rewards[s, a] + bias
        scores[a, _BIAS_MARGIN] = _MARGIN * bias_size + 2.0**-50 * abs(rewards[s, a])


@kernel
def improve(
    tiles: Floats, rewards: Floats, allowed: Bools, terminal: Bools, restart: Floats,
    discount: float, slots: Ints, masks: Ints, depth: Ints, values: Floats, gain: Floats,
    gaps: Floats, matrices: Floats, vectors: Floats, indices: Ints, scores: Floats,
) -> None:  # fmt: skip
    """Solve the MDPs that ``iterate`` left with a depth of 0, starting from its policy."""
    n_states, n_actions = allowed.shape
    order, policy, chain = indices[0], indices[1], matrices[0]
    for i in range(len(slots)):
        slot = slots[i]
        if depth[slot]:
            continue
        depth[slot], chosen = 1, masks[slot, 0]
        for s in range(n_states):
            policy[s] = first_action(chosen, s)

        for _ in range(100 + 10 * n_states):  # a guard against cycles among rounding errors
            clear(chain)
            clear(vectors[0])
            for s in range(n_states):
                vectors[0, s] = rewards[i, s, policy[s]]
                for to in range(n_states):
                    chain[s, to] = discount * _chance(tiles[i], terminal, restart, s, policy[s], to)
                if discount < 1:
                    chain[s, n_states] = 1 - discount
            several = evaluate(matrices, vectors, order)

            improved = False
            for k in range(len(order)):
                s = order[k]
                if s == n_states:
                    continue
                _score(
                    tiles[i], rewards[i], terminal, restart, discount, k, order, matrices, several,
                    scores,
                )  # fmt: skip
                for a in range(len(scores)):
                    if allowed[s, a % n_actions] and _better(scores, a, policy[s]):
                        policy[s], improved = a, True
                for word in range(len(chosen)):
                    chosen[word, s] = 0
                for a in range(len(scores)):
                    action, tied = a % n_actions, not _better(scores, policy[s], a)
                    if tied and allowed[s, action]:
                        chosen[action // WORD, s] |= 1 << action % WORD
                    if len(gaps):
                        gap = scores[policy[s], _BIAS] - scores[a, _BIAS]
                        gaps[slot, 0, a, s] = 0 if tied else gap
                if len(values):
                    values[slot, 0, s] = matrices[2, k, len(order) - 1]
                    gain[slot, s] = vectors[1, k]
            if not improved:
                break
