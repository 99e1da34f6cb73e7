"""The kernel that moves agents through true worlds, tallies what they see, and sums regret."""

from typing import Any

import numpy as np

from .._compiled.jit import helper, index, kernel, outlined
from .._compiled.lanes import LANES, count, load, lowest_bit, prefetch, store
from .._compiled.philox import ROLLOUT, derive, words
from .._compiled.variates import four_normals
from .._types import Bools, Floats, Ints, Seeds
from ..learners.acting import nth_action, tied
from ..learners.schedule import END, FIRED, TAKEN, TIME, spend
from ..tally import SKIPPED, record
from .truth import BERNOULLI, CERTAIN, DEFERRED, GAUSSIAN

BATCH = 4 * LANES  # random numbers made at a time
_SHORT_ROW = 2048  # bytes; an episode uses too little of a longer one


@outlined
def _refill(seed: Any, position: int, buffer: Ints) -> None:
    for i, word in enumerate(words(seed, 0, position // BATCH, 0)):
        store(buffer, i * LANES, word >> 1)


@outlined
def _refill_normals(seed: Any, position: int, buffer: Floats) -> None:
    for i, z in enumerate(four_normals(words(seed, 1, position // BATCH, 0))):
        store(buffer, i * LANES, z)


@helper
def _uniform(seed: Any, position: int, buffer: Ints) -> tuple[Any, int]:
    """A whole number below CERTAIN, and the next position."""
    if position & (BATCH - 1) == 0:
        _refill(seed, position, buffer)
    return np.int64(buffer[position & (BATCH - 1)]), position + 1


@helper
def _outcome(thresholds: Ints, law: int, uniform: int) -> Any:
    width = thresholds.shape[1]
    passed, at = count(load(thresholds, law * width) <= uniform), LANES
    while at < width:
        passed, at = passed + count(load(thresholds, law * width + at) <= uniform), at + LANES
    return index(passed)


@helper
def _fetch(array: Any, row: int) -> None:
    """Bring a short row into cache ahead of time. A lone agent would wait for each line in turn."""
    size = array.size // len(array)
    if row < len(array) and size * array.itemsize <= _SHORT_ROW:
        for at in range(row * size, (row + 1) * size, 64 // array.itemsize):
            prefetch(array, at)


@kernel
def roll(
    thresholds: Ints, rewards: Floats, reward_sd: Floats, gaps: Floats, gap_depth: Ints,
    values: Floats, gain: Floats, noise: int,  # the worlds
    terminal: Bools, horizon: int, stride: int,  # the setting
    seeds: Seeds, clocks: Ints, states: Ints, own_regret: Floats,  # the block
    log_steps: Ints, log_rewards: Floats, log_length: Ints,
    rows: Ints, first: int, last: int, masks: Ints, depth: Ints,  # who moves, and how
    longest: int, quota: Ints,  # until when
    counts: Floats, moments: Floats, regret: Floats,  # what they add to
    uniforms: Ints, normals: Floats,
) -> None:  # fmt: skip
    """Move agents ``first`` to ``last`` of each replicate until its round ends or must pause.

    ``regret[row, point]`` gains the sums over agents of optimality gaps and of realised regret.
    A lone replicate may have a ``quota`` for each step, to learn when its visits fall.
    """
    n_states, n_agents = len(terminal), states.shape[1]
    per_replicate = len(depth) // len(seeds)  # policies: one for each agent here, or one for all
    logged, by_next_state = log_rewards.shape[1] > 0, rewards.shape[3] > 1
    for row in rows:
        w = row if len(gain) > 1 else 0
        laws, means, sds, value = thresholds[w], rewards[w], reward_sd[w], values[w]
        here, own, seen, paid = states[row], own_regret[row], counts[row], moments[row]
        _fetch(masks, (row + 1) * per_replicate)
        _fetch(thresholds, w + 1)
        _fetch(gaps, w + 1)
        _fetch(counts, row + 1)
        _fetch(moments, row + 1)
        start = clocks[row, TIME]
        stop = min(clocks[row, END], start + longest)
        seed, position, normal_position = derive(seeds[row], ROLLOUT, first, start), 0, 0
        to_go = horizon - start % horizon if horizon else 1
        point, until_point = start // stride, stride - start % stride

        if to_go == horizon or start == 0:
            for agent in range(first, last):
                u, position = _uniform(seed, position, uniforms)
                here[agent] = s = _outcome(laws, len(laws) - 1, u)
                regret[row, point, 1] += value[s] if horizon else 0.0

        now, fired = start, False
        while now < stop and not fired:
            gap_now = gaps[w, min(to_go, gap_depth[w]) - 1]
            allowance = quota[now - start if len(quota) > len(seeds) else row]
            gap_sum, realized = 0.0, gain[w] * (last - first)
            for i in range(last - first):
                agent, slot = index(first + i), index(row * per_replicate + i * (per_replicate > 1))
                s, chosen = here[agent], masks[slot, index(min(to_go, depth[slot]) - 1)]
                bits = np.int64(chosen[0, s])
                a = index(lowest_bit(bits))
                if bits & (bits - 1) or len(chosen) > 1:
                    u, position = _uniform(seed, position, uniforms)
                    a = index(nth_action(chosen, s, u * tied(chosen, s) // CERTAIN))

                u, position = _uniform(seed, position, uniforms)
                here[agent] = to = _outcome(laws, a * n_states + s, u)
                reward = means[s, a, to if by_next_state else index(0)]
                if noise == GAUSSIAN:
                    if normal_position & (BATCH - 1) == 0:
                        _refill_normals(seed, normal_position, normals)
                    reward += sds[s, a] * normals[normal_position & (BATCH - 1)]
                    normal_position += 1
                elif noise == BERNOULLI:
                    u, position = _uniform(seed, position, uniforms)
                    reward = 1.0 * (u < reward * CERTAIN)

                gap = gap_now[a, s] if horizon else gap_now[a, s] + (value[to] - value[s])
                own[agent] += gap
                gap_sum, realized = gap_sum + gap, realized - reward
                if not terminal[s]:
                    if noise != DEFERRED:
                        record(seen, paid, s, a, reward, to)
                    if quota.shape[1]:
                        fired |= spend(allowance, s, a)
                if logged:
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
        log_length[row] = (now - start) * n_agents * logged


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
