"""From scores to sets of tied actions, and from those to one action."""

import numpy as np

from .._compiled.jit import helper, kernel
from .._compiled.lanes import count, lowest_bit
from .._types import Bools, Floats, Ints
from ..planning.bellman import WORD


@kernel
def follow_scores(scores: Floats, allowed: Bools, slots: Ints, masks: Ints, depth: Ints) -> None:
    """Policies that maximise ``scores[member or 1, step of the episode or 1, S, A]``."""
    members, stages, n_states, n_actions = scores.shape
    for i in range(len(slots)):
        depth[slots[i]] = stages
        for stage in range(stages):
            own, chosen = scores[i % members, stages - 1 - stage], masks[slots[i], stage]
            for s in range(n_states):
                best = -np.inf
                for a in range(n_actions):
                    best = max(best, own[s, a] if allowed[s, a] else -np.inf)
                for word in range(len(chosen)):
                    chosen[word, s] = 0
                for a in range(n_actions):
                    if allowed[s, a] and own[s, a] == best:
                        chosen[a // WORD, s] |= 1 << a % WORD


@helper
def tied(chosen: Ints, s: int) -> int:
    """The number of actions that one stage of a policy leaves open in state s."""
    options = count(chosen[0, s])
    for word in range(1, len(chosen)):
        options += count(chosen[word, s])
    return options


@helper
def nth_action(chosen: Ints, s: int, skip: int) -> int:
    """The open action that has ``skip`` others before it."""
    word, bits = 0, np.int64(chosen[0, s])
    while skip >= count(bits) and word + 1 < len(chosen):
        skip -= count(bits)
        word += 1
        bits = np.int64(chosen[word, s])
    for _ in range(skip):
        bits &= bits - 1
    return word * WORD + lowest_bit(bits)
