"""The agents' table, and the kernels that check a call and then carry it out.

A *request* is a call's arguments as the rows of one array, with a column for each agent. Kernels
only detect that it is faulty, and change nothing then; ``requests`` finds the words.
"""

import numpy as np

from .._checks import LARGEST_REWARD
from .._compiled.jit import helper, kernel
from .._compiled.philox import ROLLOUT, derive
from .._types import Bools, Floats, Ints, Seeds
from ..learners.acting import nth_action, tied
from ..learners.schedule import END, FIRED, TAKEN, TIME, spend
from .support import kind

COLUMNS = "state", "action", "step", "episodes", "plans", "acts"
STATE, ACTION, STEP, EPISODES, PLANS, ACTS = range(len(COLUMNS))
NONE = -1  # the action of an agent that awaits no outcome, and the step of one between episodes

DONE, FAULTY, NEEDS_PLAN, NEEDS_TERMINAL, NEEDS_TRIAL = range(5)
_AGENT, _STATE = range(2)  # the rows of a request to act
_REWARD, _NEXT_STATE, _TERMINATED, _TRUNCATED = range(1, 5)  # and of one to observe


@helper
def _is_index(value: float, size: int) -> bool:
    return 0 <= value < size and value == np.floor(value)


@helper
def _are_agents(request: Floats, marks: Bools) -> bool:
    """Whether the request names agents that exist, each once. ``marks`` is left all False."""
    valid = 0
    for value in request[_AGENT]:
        if not _is_index(value, len(marks)) or marks[int(value)]:
            break
        marks[int(value)] = True
        valid += 1
    for i in range(valid):
        marks[int(request[_AGENT, i])] = False
    return valid == request.shape[1]


@kernel
def choose_actions(
    request: Floats, table: Ints, marks: Bools, n_states: int, horizon: int, sync: bool,
    seed: Seeds, masks: Ints, depth: Ints, actions: Ints,
) -> int:  # fmt: skip
    """Fill ``actions``, unless the team must ``sync`` first or an agent starts an episode."""
    if not _are_agents(request, marks):
        return FAULTY
    for i in range(len(actions)):
        if not _is_index(request[_STATE, i], n_states):
            return FAULTY
        sync |= table[int(request[_AGENT, i]), STEP] == NONE
    if sync and len(actions):
        return NEEDS_PLAN
    for i in range(len(actions)):
        agent, s = int(request[_AGENT, i]), int(request[_STATE, i])
        own = table[agent]
        to_go = horizon - own[STEP] if horizon else 1
        chosen, skip = masks[agent, min(to_go, depth[agent]) - 1], np.int64(0)
        options = tied(chosen, s)
        if options > 1:
            skip = np.int64(derive(seed[0], ROLLOUT, agent, own[ACTS]) % np.uint64(options))
        actions[i] = nth_action(chosen, s, skip)
        own[STATE], own[ACTION], own[ACTS] = s, actions[i], own[ACTS] + 1
    return DONE


@kernel
def stage_outcomes(
    request: Floats, table: Ints, marks: Bools, n_states: int, approved: Ints, steps: Ints,
    rewards: Floats, first: Bools, length: int,
) -> int:  # fmt: skip
    """Write the steps just past the end of the history, where they do not count yet."""
    if not _are_agents(request, marks):
        return FAULTY
    needs = DONE
    for i in range(request.shape[1]):
        own, reward = table[int(request[_AGENT, i])], request[_REWARD, i]
        terminated, truncated = request[_TERMINATED, i], request[_TRUNCATED, i]
        if own[ACTION] == NONE or not abs(reward) <= LARGEST_REWARD:
            return FAULTY
        if not (_is_index(terminated, 2) and _is_index(truncated, 2)):
            return FAULTY
        if not (terminated or _is_index(request[_NEXT_STATE, i], n_states)):
            return FAULTY
        s, a, to = own[STATE], own[ACTION], n_states if terminated else int(request[_NEXT_STATE, i])
        at = length + i
        steps[at, 0], steps[at, 1], steps[at, 2] = s, a, to
        rewards[at], first[at] = reward, own[STEP] == 0
        if to == len(approved):
            needs = NEEDS_TERMINAL
        elif needs == DONE and not approved[s, a, to] & kind(reward):
            needs = NEEDS_TRIAL
    return needs


@kernel
def accept_outcomes(
    request: Floats, table: Ints, horizon: int, approved: Ints, steps: Ints, length: int,
    clocks: Ints, quota: Ints,
) -> bool:  # fmt: skip
    """Move the agents on. The team's clock ticks once in ``n_agents`` observations; returns
    whether a tick ended the round."""
    clock, sync = clocks[0], False
    for i in range(request.shape[1]):
        own = table[int(request[_AGENT, i])]
        s, a, to = steps[length + i, 0], steps[length + i, 1], steps[length + i, 2]
        approved[s, a, to] |= kind(request[_REWARD, i])
        own[ACTION], own[STEP] = NONE, own[STEP] + 1
        if request[_TERMINATED, i] or request[_TRUNCATED, i] or own[STEP] == horizon:
            own[STEP] = NONE if horizon else 0  # without a horizon, its policy serves on
        if quota.shape[1] and spend(quota[0], s, a):
            clock[FIRED] = 1
        if (length + i + 1) % len(table) == 0:
            clock[TAKEN] += 1
            sync |= clock[FIRED] == 1 or clock[TIME] + clock[TAKEN] >= clock[END]
    return sync
