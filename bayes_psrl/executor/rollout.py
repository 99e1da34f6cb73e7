"""The kernel that moves agents through true worlds, tallies what they see, and sums regret."""

from typing import Any, NamedTuple

import numpy as np

from .._compiled.jit import helper, index, kernel
from .._compiled.lanes import LANES, count, load, lowest_bit, prefetch
from .._types import Bools, Floats, Ints
from ..learners.acting import nth_action, tied
from ..learners.schedule import END, FIRED, TAKEN, TIME, spend
from ..tally import SKIPPED, Tally, record
from .luck import NORMALS_LEFT, TICKETS_LEFT, normal, ticket
from .truth import BERNOULLI, CERTAIN, DEFERRED, GAUSSIAN

_SHORT_ROW = 2048  # bytes; an episode uses too little of a longer one


class Records(NamedTuple):
    """What some agents did apart, in arrays of their own: threads must not share cache lines."""

    agents: range
    states: Ints  # [row, agent]: where they now are
    own_regret: Floats
    tally: Tally
    regret: Floats


@helper
def _outcome(thresholds: Ints, law: int, u: int) -> Any:
    width = thresholds.shape[1]
    passed, at = count(load(thresholds, law * width) <= u), LANES
    while at < width:
        passed, at = passed + count(load(thresholds, law * width + at) <= u), at + LANES
    return index(passed)


@helper
def _fetch(array: Any, row: int) -> None:
    """Bring a short row into cache ahead of time. A lone agent would wait for each line in turn."""
    size = array.strides[0]
    if row < len(array) and size <= _SHORT_ROW:
        for at in range(row * size, (row + 1) * size, 64):
            prefetch(array, at)


@kernel
def roll(
    thresholds: Ints, rewards: Floats, reward_sd: Floats, gaps: Floats, gap_depth: Ints,
    values: Floats, gain: Floats, noise: int,  # the worlds
    terminal: Bools, horizon: int, stride: int,  # the setting
    clocks: Ints, n_agents: int, log_steps: Ints, log_rewards: Floats, log_length: Ints,
    rows: Ints, first: int, masks: Ints, depth: Ints,  # who moves, and how
    longest: int, quota: Ints,  # until when
    states: Ints, own_regret: Floats, counts: Floats, moments: Floats, regret: Floats,  # records
    luck: Ints, moves: Ints,
) -> None:  # fmt: skip
    """Move the agents from ``first`` on of each replicate until its round ends or must pause.

    ``regret[row, point]`` gains the sums over agents of optimality gaps and of realised regret.
    A lone replicate may have a ``quota`` for each step, to learn when its visits fall.
    """
    n_states, n_actions = reward_sd.shape[1:]
    per_replicate = len(depth) // len(clocks)  # policies: one for each agent here, or one for all
    logged, by_next_state = log_rewards.shape[1] > 0, rewards.shape[3] > 1
    came_from, took = moves[0], moves[1]
    for row in rows:
        row = index(row)
        w = index(row if len(gain) > 1 else 0)
        laws, means, sds, value = thresholds[w], rewards[w].flat, reward_sd[w].flat, values[w]
        here, own = states[row], own_regret[row]
        seen, paid, dice = counts[row], moments[row], luck[row]
        _fetch(masks, (row + 1) * per_replicate)
        _fetch(thresholds, w + 1)
        _fetch(gaps, w + 1)
        _fetch(counts, row + 1)
        _fetch(moments, row + 1)
        start = clocks[row, TIME]
        stop = min(clocks[row, END], start + longest)
        left, normals_left = np.int64(dice[TICKETS_LEFT]), np.int64(dice[NORMALS_LEFT])
        to_go = horizon - start % horizon if horizon else 1
        point, until_point = start // stride, stride - start % stride

        if to_go == horizon or start == 0:
            for i in range(len(here)):
                u, left = ticket(dice, left)
                here[i] = s = _outcome(laws, len(laws) - 1, u)
                regret[row, point, 1] += value[s] if horizon else 0.0

        now, fired = start, False
        while now < stop and not fired:
            gap_now = gaps[w, index(min(to_go, gap_depth[w]) - 1)].flat
            allowance = quota[index(now - start if len(quota) > len(clocks) else row)]
            gap_sum, realized, slot = 0.0, gain[w] * len(here), index(row * per_replicate)
            for i in range(len(here)):
                s, chosen = here[i], masks[slot, index(min(to_go, depth[slot]) - 1)]
                bits, slot = np.int64(chosen[0, s]), index(slot + (per_replicate > 1))
                a = index(lowest_bit(bits))
                if bits & (bits - 1) or len(chosen) > 1:
                    u, left = ticket(dice, left)
                    a = index(nth_action(chosen, s, u * tied(chosen, s) // CERTAIN))

                u, left = ticket(dice, left)
                came_from[i], took[i], here[i] = s, a, _outcome(laws, a * n_states + s, u)

            # Some processors hold all later loads behind a store whose address is not yet known.
            # In one loop with the moves, the counts would make each agent wait for the last.
            for i in range(len(here)):
                s, a, to = came_from[i], took[i], here[i]
                pair, cell = a * n_states + s, s * n_actions + a
                reward = means[cell * n_states + to if by_next_state else cell]
                if noise == GAUSSIAN:
                    z, normals_left = normal(dice, normals_left)
                    reward += sds[cell] * z
                elif noise == BERNOULLI:
                    u, left = ticket(dice, left)
                    reward = 1.0 * (u < reward * CERTAIN)

                gap = gap_now[pair] if horizon else gap_now[pair] + (value[to] - value[s])
                own[i] += gap
                gap_sum, realized = gap_sum + gap, realized - reward
                if not terminal[s]:
                    if noise != DEFERRED:
                        record(seen, paid, s, a, reward, to)
                    if quota.shape[1]:
                        fired |= spend(allowance, s, a)
                if logged:
                    entry = (now - start) * n_agents + first + i
                    log_steps[row, entry, 0] = SKIPPED if terminal[s] else s
                    log_steps[row, entry, 1], log_steps[row, entry, 2] = a, to
                    log_rewards[row, entry] = reward

            regret[row, index(point), 0] += gap_sum
            regret[row, index(point), 1] += realized
            now, to_go, until_point = now + 1, to_go - (horizon > 0), until_point - 1
            if not until_point:
                point, until_point = point + 1, stride
        clocks[row, TAKEN], clocks[row, FIRED] = now - start, fired
        dice[TICKETS_LEFT], dice[NORMALS_LEFT] = left, normals_left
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
