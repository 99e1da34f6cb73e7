"""The standard worlds of the exploration literature. States and actions count from 0."""

import numpy as np

from .. import _checks as checks
from ..mdp import MDP
from ..models import Independent, Known, Mixture, Normal
from .from_prior import FromPrior

LEFT, RIGHT = 0, 1


def _corridor(n_states: int, back: float, forward: float) -> np.ndarray:
    """Transitions where LEFT is sure, RIGHT moves back, stays or advances, and walls hold."""
    here, sure = np.arange(n_states), np.eye(n_states)
    left, right = sure[np.maximum(here - 1, 0)], sure[np.minimum(here + 1, n_states - 1)]
    return np.stack(
        [left, back * left + max(0, 1 - (back + forward)) * sure + forward * right], axis=1
    )


def _size(name: str, value: int, least: int = 2, most: int = checks.MAX_STATES) -> int:
    return checks.integer(name, value, least, most)


def river_swim(n_states: int = 6) -> MDP:
    """RiverSwim (Osband, Russo and Van Roy 2013): a small sure reward, or a swim up the current."""
    n = _size("n_states", n_states)
    transitions, rewards = _corridor(n, back=0.05, forward=0.35), np.zeros((n, 2))
    transitions[0, RIGHT, :2] = transitions[-1, RIGHT, -2:] = 0.4, 0.6
    rewards[0, LEFT], rewards[-1, RIGHT] = 0.005, 1
    return MDP(transitions, rewards, initial=np.eye(n)[0])


def chain(n_states: int = 10) -> MDP:
    """The chain of Osband and Van Roy (2017), for a horizon of ``n_states``.

    RIGHT slips back with probability 1 / N. The two ends pay N(0, 1) and N(1, 1).
    """
    n = _size("n_states", n_states)
    rewards, sd = np.zeros((2, n, 2))
    rewards[-1, RIGHT] = sd[-1, RIGHT] = sd[0, LEFT] = 1
    return MDP(_corridor(n, back=1 / n, forward=1 - 1 / n), rewards, np.eye(n)[0], sd)


def deep_sea(size: int = 10, seed: int = 0) -> MDP:
    """DeepSea, for a horizon of ``size``: state ``row * size + column``, one row down a step.

    Going right costs 0.01 / size and pays 1 in the last column. A coin flip in each cell, from
    ``seed``, says which action goes right. The last row leads back to the start.
    """
    n = _size("size", size, most=int(checks.MAX_STATES**0.5))
    states = np.arange(n * n)
    row, column = np.divmod(states, n)
    right = np.random.default_rng(checks.integer("seed", seed, 0)).integers(2, size=n * n)
    transitions, rewards = np.zeros((n * n, 2, n * n)), np.zeros((n * n, 2))
    for action, move in ((right, 1), (1 - right, -1)):
        below = (row + 1) * n + np.clip(column + move, 0, n - 1)
        transitions[states, action, np.where(row < n - 1, below, 0)] = 1
    rewards[states, right] = (column == n - 1) - 0.01 / n
    return MDP(transitions, rewards, initial=states == 0)


def six_arms() -> MDP:
    """SixArms: from a hub, the rooms that are hardest to enter pay the most to stay in."""
    arms = np.arange(6)
    entry = np.array([1, 0.15, 0.1, 0.05, 0.03, 0.01])
    pay = np.array([50, 133, 300, 800, 1660, 6000])
    stays = np.eye(6)  # [room, action]
    stays[0] = arms != 4
    transitions, rewards = np.zeros((7, 6, 7)), np.zeros((7, 6))
    transitions[0, arms, 0], transitions[0, arms, arms + 1] = 1 - entry, entry
    transitions[1:, :, 0], transitions[arms + 1, :, arms + 1] = 1 - stays, stays
    rewards[1:] = stays * pay[:, None]
    return MDP(transitions, rewards, initial=np.eye(7)[0])


def bipolar_chain(n_states: int = 50) -> FromPrior:
    """The bipolar chain (Dimakopoulou and Van Roy 2018), for a horizon of 1.5 ``n_states``.

    Agents start in the middle, and a move costs 1. The move into an end pays +N at one end and -N
    at the other, either way round, and ends the episode. Its ``prior`` knows all but which way.
    """
    n = _size("n_states", n_states, least=4)
    transitions, states = _corridor(n, back=0, forward=1), np.arange(n)
    rewards = np.full((2, n, 2), -1.0)
    rewards[:, 1, LEFT], rewards[:, -2, RIGHT] = (n, -n), (-n, n)
    prior = Independent(Known(transitions), Mixture(Known(rewards=r, noise_sd=0) for r in rewards))
    ends = (states == 0) | (states == n - 1)
    return FromPrior(prior, n, 2, initial=states == n // 2, reward_sd=0, terminal=ends)


def parallel_chains(n_chains: int = 10, length: int = 5) -> FromPrior:
    """Parallel chains (Dimakopoulou and Van Roy 2018), for a horizon of ``length``.

    The first action picks a chain c = 1, 2, ...; after it only action 0 is allowed. The last step
    pays N(theta[c], 1), where theta[c] is N(0, variance 100 + c). Its ``prior`` says just that.
    """
    chains = _size("n_chains", n_chains, least=1, most=checks.MAX_ACTIONS)
    inner = np.arange(chains * (_size("length", length) - 1)).reshape(chains, -1) + 1
    end = _size("the number of states", inner.size + 2) - 1
    transitions, sd = np.zeros((end + 1, chains, end + 1)), np.zeros((end + 1, chains))
    transitions[0, np.arange(chains), inner[:, 0]] = 1
    transitions[inner[:, :-1], 0, inner[:, 1:]] = transitions[inner[:, -1], 0, end] = 1
    sd[inner[:, -1], 0] = np.sqrt(101 + np.arange(chains))
    prior, states = Independent(Known(transitions), Normal(0, sd, 1)), np.arange(end + 1)
    return FromPrior(
        prior, end + 1, chains, initial=states == 0, reward_sd=sd > 0,
        allowed=transitions.any(-1), terminal=states == end,
    )  # fmt: skip
