"""The public planners. All respect the masks and are exact to rounding, in double precision.

Where actions tie, a policy holds the lowest.
"""

from typing import Any, NamedTuple

import numpy as np

from .. import _checks as checks
from .._types import Floats, Ints
from ..mdp import MDP, Layout
from .batch import Details, Planner, Policies
from .single import not_an_mdp, solve

_named: Any = tuple.__new__  # a NamedTuple's ``_make``, in half the time


class Solution(NamedTuple):
    """Optimal ``values``, and a ``policy`` that attains them."""

    values: Floats
    policy: Ints


class AverageReward(NamedTuple):
    """The optimal ``gain`` of each state, a ``bias`` (up to a constant), and a ``policy``."""

    gain: Floats
    bias: Floats
    policy: Ints


def finite_horizon(mdp: MDP, horizon: int) -> Solution:
    """Maximise the reward of ``horizon`` steps: values ``[H + 1, S]``, policy ``[H, S]``.

    Row 0 is the start of the episode.
    """
    horizon = checks.integer("horizon", horizon, 1, checks.MAX_HORIZON)
    values, policy = solve(mdp, horizon, 1.0)
    return Solution(values.reshape(horizon + 1, -1), policy.reshape(horizon, -1))


def discounted(mdp: MDP, discount: float) -> Solution:
    """Maximise the discounted reward, for a discount in [0, 1): values and policy ``[S]``."""
    discount = checks.number("discount", discount, 0, 1, "[)")
    return _named(Solution, solve(mdp, 0, discount))


def average_reward(mdp: MDP) -> AverageReward:
    """Maximise the long-run reward a step, in any MDP: periodic and multichain ones too.

    The gain is the same in every state unless the MDP is multichain. A terminal state takes one
    unpaid step to restart.
    """
    return _named(AverageReward, solve(mdp, 0, 1.0))


def diameter(mdp: MDP) -> float:
    """The longest of the least expected travel times between two states; ``inf`` if there is none.

    Terminal states restart, as in the continuing setting. This solves one MDP for each state.
    """
    from scipy.sparse.csgraph import connected_components

    if not isinstance(mdp, MDP):
        raise not_an_mdp(mdp)
    layout = mdp.layout
    transitions = np.where(layout.terminal[:, None, None], layout.initial, mdp.transitions)
    if connected_components(transitions.any(axis=1), connection="strong")[0] > 1:
        return np.inf
    tiles = MDP(transitions, mdp.mean_rewards)._tiles
    policies, details = Policies.empty(1, layout, None), Details.empty(1, layout, None, gaps=False)
    slot, longest = np.zeros(1, np.int64), 0.0
    for target in np.eye(layout.n_states, dtype=bool):
        goal = Layout(*layout.shape, allowed=layout.allowed, terminal=target)
        Planner(goal).solve(tiles, np.full((1, *layout.shape), -1.0), slot, policies, details)
        longest = max(longest, float(np.ptp(details.values)))
    return longest
