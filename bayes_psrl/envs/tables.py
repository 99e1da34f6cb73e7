"""Worlds from Gymnasium's transition tables."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from ..mdp import MDP


def from_gymnasium(env: Any, initial: ArrayLike | None = None) -> MDP:
    """The MDP of an environment that has a table ``P``, as Gymnasium's toy-text ones do.

    ``P[s][a]`` lists (probability, next state, reward, terminated). Every termination leads to
    one terminal state, appended after the environment's own. Where one next state is listed with
    several rewards, it pays their mean. A time limit is no part of the MDP: make it the horizon.

    Args:
        env: the environment, wrapped or not.
        initial: the law of the first state; by default the environment's ``initial_state_distrib``.
    """
    core = getattr(env, "unwrapped", env)
    if not hasattr(core, "P"):
        raise TypeError(
            f"{env!r:.80} has no transition table P. Pass an environment such as "
            'gymnasium.make("FrozenLake-v1"), or drive one that has no table with bp.Team'
        )
    initial = getattr(core, "initial_state_distrib", None) if initial is None else initial
    if initial is None:
        raise ValueError("the environment has no initial_state_distrib: pass initial=")
    if getattr(core, "fickle_passenger", False):
        raise ValueError("a fickle passenger is not in Taxi's table P: drive it with bp.Team")
    S, A = checks.sizes(len(core.P), len(core.P[0]))
    if np.shape(initial) != (S,):
        raise ValueError(
            f"initial must hold a probability for each of the environment's {S} states, but has "
            f"shape {np.shape(initial)}"
        )
    transitions, paid = np.zeros((2, S + 1, A, S + 1))
    for s, a in np.ndindex(S, A):
        for chance, next_state, reward, terminated in _outcomes(core.P, s, a):
            name = f"P[{s}][{a}]'s next state"
            to = S if terminated else checks.integer(name, next_state, 0, S - 1)
            transitions[s, a, to] += chance
            paid[s, a, to] += chance * reward
    rewards = np.divide(paid, transitions, out=paid, where=transitions > 0)
    return MDP(transitions, rewards, np.append(initial, 0), terminal=np.arange(S + 1) == S)


def _outcomes(table: Any, s: int, a: int) -> Any:
    if len(table[s]) != len(table[0]):
        raise ValueError(f"P[{s}] lists {len(table[s])} actions, but P[0] lists {len(table[0])}")
    if any(len(outcome) != 4 for outcome in table[s][a]):
        raise ValueError(f"P[{s}][{a}] must list (probability, next state, reward, terminated)")
    return table[s][a]
