"""The kernel that moves agents through true worlds, tallies what they see, and sums regret."""

from typing import Any

import numpy as np

from .._compiled.elementary import normal_pair
from .._compiled.jit import helper, kernel, outlined
from .._compiled.lanes import LANES, count, load, store
from .._compiled.philox import ROLLOUT, derive, words
from .._types import Bools, Floats, Ints, Seeds
from ..learners.acting import nth_action, tied
from ..learners.schedule import END, FIRED, TAKEN, TIME, spend
from ..tally import SKIPPED, record
from .truth import BERNOULLI, CERTAIN, DEFERRED, GAUSSIAN

BATCH = 4 * LANES  # random numbers made at a time


@outlined
def _refill(seed: Any, position: int, buffer: Ints) -> None:
    a, b, c, d = words(seed, 0, position // BATCH, 0)
    for i, word in enumerate((a, b, c, d)):
        store(buffer, i * LANES, word >> 1)


@outlined
def _refill_normals(seed: Any, position: int, buffer: Floats) -> None:
    a, b, c, d = words(seed, 1, position // BATCH, 0)
    for i, z in enumerate(normal_pair(a, b) + normal_pair(c, d)):
        store(buffer, i * LANES, z)


@helper
def _uniform(seed: Any, position: int, buffer: Ints) -> tuple[int, int]:
    """A whole number below CERTAIN, and the next position."""
    if position & (BATCH - 1) == 0:
        _refill(seed, position, buffer)
    return np.int64(buffer[position & (BATCH - 1)]), position + 1


@helper
def _outcome(thresholds: Ints, uniform: int) -> int:
    passed = 0
    for at in range(0, len(thresholds), LANES):
        passed += count(load(thresholds, at) <= uniform)
    return passed


@kernel
def roll(
    thresholds: Ints, rewards: Floats, reward_sd: Floats, gaps: Floats, gap_depth: Ints,
    values: Floats, gain: Floats, noise: int,  # the worlds
    terminal: Bools, horizon: int, longest: int, stride: int,  # the setting
    seeds: Seeds, clocks: Ints, quota: Ints, states: Ints, own_regret: Floats,  # the block
    log_steps: Ints, log_rewards: Floats, log_length: Ints,
    rows: Ints, first: int, last: int, masks: Ints, depth: Ints,  # who moves, and how
    counts: Floats, moments: Floats, regret: Floats,  # what they add to
    uniforms: Ints, normals: Floats,
) -> None:  # fmt: skip
    """Move agents ``first`` to ``last`` of each replicate until its round ends or must pause.

    ``regret[row, point]`` gains the sums over agents of optimality gaps and of realised regret.
    """
    n_states, n_agents = len(terminal), states.shape[1]
    per_replicate = len(depth) // len(seeds)  # policies: one for each agent here, or one for all
    for row in rows:
        w = row if len(gain) > 1 else 0
        start = clocks[row, TIME]
        stop = min(clocks[row, END], start + longest)
        seed, position, normal_position = derive(seeds[row], ROLLOUT, first, start), 0, 0
        to_go = horizon - start % horizon if horizon else 1
        point, until_point = start // stride, stride - start % stride

        if to_go == horizon or start == 0:
            for agent in range(first, last):
                u, position = _uniform(seed, position, uniforms)
                states[row, agent] = s = _outcome(thresholds[w, -1], u)
                regret[row, point, 1] += values[w, s] if horizon else 0.0

        now, fired = start, False
        while now < stop and not fired:
            gap_now = gaps[w, min(to_go, gap_depth[w]) - 1]
            gap_sum, realized = 0.0, gain[w] * (last - first)
            for agent in range(first, last):
                s = states[row, agent]
                slot = row * per_replicate + (agent - first if per_replicate > 1 else 0)
                chosen, skip = masks[slot, min(to_go, depth[slot]) - 1], 0
                options = tied(chosen, s)
                if options > 1:
                    u, position = _uniform(seed, position, uniforms)
                    skip = u * options // CERTAIN
                a = nth_action(chosen, s, skip)

                u, position = _uniform(seed, position, uniforms)
                states[row, agent] = to = _outcome(thresholds[w, a * n_states + s], u)
                reward = rewards[w, s, a, to if rewards.shape[3] > 1 else 0]
                if noise == GAUSSIAN:
                    if normal_position & (BATCH - 1) == 0:
                        _refill_normals(seed, normal_position, normals)
                    reward += reward_sd[w, s, a] * normals[normal_position & (BATCH - 1)]
                    normal_position += 1
                elif noise == BERNOULLI:
                    u, position = _uniform(seed, position, uniforms)
                    reward = 1.0 * (u < reward * CERTAIN)

                gap = gap_now[a, s] + (0.0 if horizon else values[w, to] - values[w, s])
                own_regret[row, agent] += gap
                gap_sum, realized = gap_sum + gap, realized - reward
                if not terminal[s]:
                    if noise != DEFERRED:
                        record(counts[row], moments[row], s, a, reward, to)
                    if quota.shape[1]:
                        fired |= spend(quota[row], s, a)
                if log_rewards.shape[1]:
                    entry = (now - start) * n_agents + agent
                    log_steps[row, entry, 0] = SKIPPED if terminal[s] else s
                    log_steps[row, entry, 1], log_steps[row, entry, 2] = a, to
                    log_rewards[row, entry] = reward

            regret[row, point, 0] += gap_sum
            regret[row, point, 1] += realized
            now, to_go, until_point = now + 1, to_go - (horizon > 0), until_point - 1
            if not until_point:
                point, until_point = point + 1, stride
        clocks[row, TAKEN], clocks[row, FIRED] = now - start, fired
        log_length[row] = (now - start) * n_agents if log_rewards.shape[1] else 0


@kernel
def settle_rewards(
    steps: Ints, rewards: Floats, observed: Floats, start: int, n_agents: int, stride: int,
    counts: Floats, moments: Floats, regret: Floats,
) -> None:  # fmt: skip
    """Put ``observed`` in place of the mean rewards in one replicate's log, and tally it."""
    taken = 0
    for i in range(len(rewards)):
        if steps[i, 0] != SKIPPED:
            regret[(start + i // n_agents) // stride, 1] += rewards[i] - observed[taken]
            rewards[i] = observed[taken]
            record(counts, moments, steps[i, 0], steps[i, 1], rewards[i], steps[i, 2])
            taken += 1
