"""The public planners. All respect the masks and are exact to rounding, in double precision.

Where actions tie, a policy holds the lowest.
"""

from typing import NamedTuple

import numpy as np

from .. import _checks as checks
from .._types import Floats, Ints
from ..mdp import MDP, Layout
from .batch import Details, Planner, Policies, unroll

_ONLY_SLOT = np.zeros(1, np.int64)
_LARGE = 32  # states, from which skipping hopeless pairs beats sweeping all sixteen at a time


class Solution(NamedTuple):
    """Optimal ``values``, and a ``policy`` that attains them."""

    values: Floats
    policy: Ints


class AverageReward(NamedTuple):
    """The optimal ``gain`` of each state, a ``bias`` (up to a constant), and a ``policy``."""

    gain: Floats
    bias: Floats
    policy: Ints


def _solve(planner: Planner, transitions: Floats, rewards: Floats) -> tuple[Floats, Ints, Floats]:
    """Values [stages + 1, S], the policy [stages, S] and the gain of one MDP."""
    layout, stages = planner.layout, planner.horizon or 1
    policies = Policies.empty(1, layout, stages)
    details = Details.empty(1, layout, stages, gaps=False)
    planner.solve(transitions, rewards, _ONLY_SLOT, policies, details)
    policy = np.empty((stages, layout.n_states), np.int64)
    values = np.zeros((stages + 1, layout.n_states))
    unroll(*policies, details.values, details.gain, policy, values)
    return values, policy, details.gain[0]


def _arrays(mdp: MDP) -> tuple[Floats, Floats]:
    transitions = mdp.transitions if mdp.n_states >= _LARGE else mdp._tiles
    return transitions, mdp.mean_rewards[None].copy()


def _layout(mdp: MDP) -> Layout:
    if not isinstance(mdp, MDP):
        raise TypeError(f"mdp must be a bp.MDP, not {type(mdp).__name__}")
    return mdp.layout


def finite_horizon(mdp: MDP, horizon: int) -> Solution:
    """Maximise the reward of ``horizon`` steps: values ``[H + 1, S]``, policy ``[H, S]``.

    Row 0 is the start of the episode.
    """
    horizon = checks.integer("horizon", horizon, 1, checks.MAX_HORIZON)
    values, policy, _ = _solve(Planner(_layout(mdp), horizon), *_arrays(mdp))
    return Solution(values, policy)


def discounted(mdp: MDP, discount: float) -> Solution:
    """Maximise the discounted reward, for a discount in [0, 1): values and policy ``[S]``."""
    discount = checks.number("discount", discount, 0, 1, "[)")
    values, policy, _ = _solve(Planner(_layout(mdp), discount=discount), *_arrays(mdp))
    return Solution(values[0], policy[0])


def average_reward(mdp: MDP) -> AverageReward:
    """Maximise the long-run reward a step, in any MDP: periodic and multichain ones too.

    The gain is the same in every state unless the MDP is multichain. A terminal state takes one
    unpaid step to restart.
    """
    values, policy, gain = _solve(Planner(_layout(mdp), restart=True), *_arrays(mdp))
    return AverageReward(gain, values[0], policy[0])


def diameter(mdp: MDP) -> float:
    """The longest of the least expected travel times between two states; ``inf`` if there is none.

    Terminal states restart, as in the continuing setting. This solves one MDP for each state.
    """
    from scipy.sparse.csgraph import connected_components

    layout = _layout(mdp)
    transitions = np.where(layout.terminal[:, None, None], layout.initial, mdp.transitions)
    if connected_components(transitions.any(axis=1), connection="strong")[0] > 1:
        return np.inf
    tiles = MDP(transitions, mdp.mean_rewards)._tiles
    longest = 0.0
    for target in np.eye(layout.n_states, dtype=bool):
        planner = Planner(Layout(*layout.shape, allowed=layout.allowed, terminal=target))
        values, _, _ = _solve(planner, tiles, np.full((1, *layout.shape), -1.0))
        longest = max(longest, float(np.ptp(values[0])))
    return longest
