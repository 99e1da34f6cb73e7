"""The public planners. All respect the masks and are exact to rounding, in double precision.

Where actions tie, a policy holds the lowest.
"""

import functools
import threading
from typing import Any, NamedTuple

import numpy as np

from .. import _checks as checks
from .._types import Floats, Ints
from ..mdp import MDP, Layout
from .batch import Details, Planner, Policies, unroll

_ONLY_SLOT = np.zeros(1, np.int64)
_MOST_KEPT = 2**15  # numbers in a solver's largest arrays, for it to be worth their memory
# The states from which skipping hopeless pairs beats sweeping all sixteen at a time. Without a
# horizon it also brings leaps, which pay sooner.
_LARGE, _LARGE_WITHOUT_HORIZON = 32, 24


class Solution(NamedTuple):
    """Optimal ``values``, and a ``policy`` that attains them."""

    values: Floats
    policy: Ints


class AverageReward(NamedTuple):
    """The optimal ``gain`` of each state, a ``bias`` (up to a constant), and a ``policy``."""

    gain: Floats
    bias: Floats
    policy: Ints


class _Solver:
    """A planner for one MDP at a time, and the room for its answers."""

    def __init__(self, layout: Layout, horizon: int | None, discount: float, restart: bool) -> None:
        self.planner = Planner(layout, horizon, discount, restart=restart)
        self.policies = Policies.empty(1, layout, horizon)
        self.details = Details.empty(1, layout, horizon, gaps=False)
        self.gain = self.details.gain[0]
        S = layout.n_states
        self.shapes = ((horizon + 1, S), (horizon, S)) if horizon else (S, S)

    def __call__(self, transitions: Floats, rewards: Floats) -> tuple[Floats, Ints]:
        details, policies = self.details, self.policies
        self.planner.solve(transitions, rewards, _ONLY_SLOT, policies, details)
        values, policy = np.zeros(self.shapes[0]), np.empty(self.shapes[1], np.int64)
        unroll(policies.masks, policies.depth, details.values, details.gain, policy, values)
        return values, policy


@functools.lru_cache(maxsize=8)
def _kept(thread: int, *arguments: Any) -> _Solver:
    """Making a solver takes longer than solving a small MDP."""
    return _Solver(*arguments)


def _solver(mdp: MDP, horizon: int | None, discount: float, restart: bool) -> _Solver:
    layout = _layout(mdp)
    if layout.n_states * (sum(layout.shape) + (horizon or 0)) > _MOST_KEPT:
        return _Solver(layout, horizon, discount, restart)
    return _kept(threading.get_ident(), layout, horizon, discount, restart)


def _arrays(mdp: MDP, large: int = _LARGE_WITHOUT_HORIZON) -> tuple[Floats, Floats]:
    transitions = mdp.transitions
    return transitions if len(transitions) >= large else mdp._tiles, mdp._rewards


def _layout(mdp: MDP) -> Layout:
    if not isinstance(mdp, MDP):
        raise TypeError(f"mdp must be a bp.MDP, not {type(mdp).__name__}")
    return mdp.layout


def finite_horizon(mdp: MDP, horizon: int) -> Solution:
    """Maximise the reward of ``horizon`` steps: values ``[H + 1, S]``, policy ``[H, S]``.

    Row 0 is the start of the episode.
    """
    horizon = checks.integer("horizon", horizon, 1, checks.MAX_HORIZON)
    return Solution._make(_solver(mdp, horizon, 1.0, False)(*_arrays(mdp, _LARGE)))


def discounted(mdp: MDP, discount: float) -> Solution:
    """Maximise the discounted reward, for a discount in [0, 1): values and policy ``[S]``."""
    discount = checks.number("discount", discount, 0, 1, "[)")
    return Solution._make(_solver(mdp, None, discount, False)(*_arrays(mdp)))


def average_reward(mdp: MDP) -> AverageReward:
    """Maximise the long-run reward a step, in any MDP: periodic and multichain ones too.

    The gain is the same in every state unless the MDP is multichain. A terminal state takes one
    unpaid step to restart.
    """
    solver = _solver(mdp, None, 1.0, True)
    bias, policy = solver(*_arrays(mdp))
    return AverageReward(solver.gain.copy(), bias, policy)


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
        goal = Layout(*layout.shape, allowed=layout.allowed, terminal=target)
        values, _ = _Solver(goal, None, 1.0, False)(tiles, np.full((1, *layout.shape), -1.0))
        longest = max(longest, float(np.ptp(values)))
    return longest
