"""True worlds, solved and tabulated for the rollout kernel."""

from typing import NamedTuple

import numpy as np

from .._compiled.jit import helper, kernel
from .._compiled.tiles import aligned, locate, padded, unpack
from .._types import Bools, Floats, Ints
from ..envs.distributions import Worlds
from ..mdp import Layout
from ..planning.batch import Details, Planner, Policies
from ..settings import Setting

NOISELESS, GAUSSIAN, BERNOULLI, DEFERRED = range(4)  # deferred rewards come from a user's function
CERTAIN = 2**31  # probabilities are whole multiples of 1 / CERTAIN


class Tables(NamedTuple):
    """The first axis runs over worlds; it has length 1 where all replicates share one."""

    thresholds: Ints  # [pair, padded S] cumulative probabilities; the last row is the initial law
    rewards: Floats  # [S, A, 1 or S] means
    reward_sd: Floats  # [S, A]
    gaps: Floats  # [stage, A, S]
    depth: Ints  # the number of stages
    values: Floats  # [S]: the optimal value of an episode, or the bias
    gain: Floats  # zero in episodes
    noise: int


@helper
def _accumulate(chances: Floats, out: Ints) -> None:
    total = 0.0
    for to in range(len(chances)):
        total += chances[to]
        out[to] = total * CERTAIN + 0.5
    for to in range(len(chances), len(out)):
        out[to] = CERTAIN


@kernel
def _tabulate(tiles: Floats, initial: Floats, terminal: Bools, restart: bool, out: Ints) -> None:
    n_states = len(terminal)
    for i in range(len(tiles)):
        _accumulate(initial[i % len(initial)], out[i, -1])
        for a in range((out.shape[1] - 1) // n_states):
            for s in range(n_states):
                row, (tile, lane) = out[i, a * n_states + s], locate(s, a, n_states)
                _accumulate(tiles[i, tile, :, lane], row)
                if terminal[s]:
                    for to in range(n_states):
                        row[to] = out[i, -1, to] if restart else CERTAIN * (to >= s)


@kernel
def _start_values(
    stages: Floats, gain: Floats, depth: Ints, horizon: int, initial: Floats, values: Floats,
    optimum: Floats,
) -> None:  # fmt: skip
    """The value of a whole episode from each state, and its mean under the initial law."""
    for i in range(len(values)):
        optimum[i] = 0
        for s in range(values.shape[1]):
            values[i, s] = stages[i, depth[i] - 1, s] + (horizon - depth[i]) * gain[i, s]
            optimum[i] += values[i, s] * initial[i % len(initial), s]


@kernel
def _drop_vast_bias(
    rewards: Floats, allowed: Bools, gain: Floats, steps: int, bias: Floats, gaps: Floats
) -> None:
    """Count regret as gain less mean reward where the bias spans more than a run could lose.

    The mean is the same. Through the bias, it would rest on jumps too rare for a run to see.
    """
    n_states, n_actions = allowed.shape
    for i in range(len(rewards)):
        low, high, least, most = np.inf, -np.inf, np.inf, -np.inf
        for s in range(n_states):
            least, most = min(least, bias[i, s]), max(most, bias[i, s])
            for a in range(n_actions):
                if allowed[s, a]:
                    low, high = min(low, rewards[i, s, a]), max(high, rewards[i, s, a])
        if most - least > steps * (high - low):
            for s in range(n_states):
                bias[i, s] = 0
                for a in range(n_actions):
                    gaps[i, 0, a, s] = gain[i] - rewards[i, s, a]


def solve(worlds: Worlds, layout: Layout, setting: Setting) -> tuple[Tables, Floats]:
    """The tables of these worlds, and the optimum of each: an episode's value, or the gain."""
    m, (S, A), horizon = len(worlds.tiles), layout.shape, setting.horizon
    slots, policies = np.arange(m), Policies.empty(m, layout, horizon)
    details = Details.empty(m, layout, horizon)
    planner = Planner(layout, horizon, restart=horizon is None)
    planner.solve(worlds.tiles, worlds.rewards, slots, policies, details)
    values: Floats
    gain: Floats
    optimum: Floats
    if horizon:
        values, gain, optimum = np.empty((m, S)), np.zeros(m), np.empty(m)
        _start_values(*details[:2], policies.depth, horizon, worlds.initial, values, optimum)
    else:
        values = details.values[:, 0]
        gain = optimum = _single_gain(worlds, layout, details.gain)
        _drop_vast_bias(worlds.rewards, layout.allowed, gain, setting.steps, values, details.gaps)

    thresholds = aligned((m, S * A + 1, padded(S)), np.uint32)
    _tabulate(worlds.tiles, worlds.initial, layout.terminal, horizon is None, thresholds)
    rewards = worlds.rewards[..., None] if worlds.by_next_state is None else worlds.by_next_state
    sd = worlds.reward_sd * layout.live
    noise = GAUSSIAN if np.count_nonzero(sd) else NOISELESS
    if worlds.noise is not None:
        noise = BERNOULLI if worlds.noise == "bernoulli" else DEFERRED
    tables = Tables(thresholds, rewards, sd, details.gaps, policies.depth, values, gain, noise)
    return tables, optimum


def _single_gain(worlds: Worlds, layout: Layout, gains: Floats) -> Floats:
    """Each world's gain, which regret needs to be the same wherever an agent can get to."""
    gain = gains[:, 0].copy()
    for i in np.flatnonzero((gains != gain[:, None]).any(axis=1)):
        rows = unpack(worlds.tiles[i : i + 1], *layout.shape)[0]
        leads_to = ((rows > 0) & layout.live[..., None]).any(axis=1)
        reached = frontier = worlds.initial[i % len(worlds.initial)] > 0
        while frontier.any():
            frontier = leads_to[frontier].any(axis=0) & ~reached
            reached = reached | frontier
        states = np.flatnonzero(reached)
        worst, best = states[gains[i, states].argmin()], states[gains[i, states].argmax()]
        if gains[i, best] - gains[i, worst] > 1e-9 * np.ptp(worlds.rewards[i]):
            raise ValueError(
                "the world is multichain: its optimal gain depends on the start state "
                f"({gains[i, best]:.6g} from state {best}, {gains[i, worst]:.6g} from state "
                f"{worst}), so regret under Continuing is undefined. Use Episodic, or mark the "
                "states that cannot be left as terminal"
            )
        gain[i] = gains[i, best]
    return gain
