"""Value iteration on one MDP, in double precision, straight into the arrays that a user gets.

It takes the steps of ``iterate``. With no batch to overlap them, it saves on sweeps instead: they
leap ahead, and in a large MDP they skip pairs.
"""

import functools
from threading import get_ident
from typing import Any

import numpy as np
from numpy import empty

from .._compiled.jit import helper, kernel, untaped
from .._compiled.lanes import LANES, largest, load, store
from .._compiled.sparse import Sparse
from .._compiled.tiles import aligned, pack, padded
from .._types import Bools, Floats, Ints
from ..mdp import MDP
from .batch import Details, Planner, Policies
from .bellman import (
    WORD,
    back_up_terminals,
    backup,
    centre,
    choose,
    clear,
    first_action,
    level,
    maximise,
    settle,
)
from .iteration import PATIENCE
from .large import lazy_backup
from .leaps import leap

_LARGE = 32  # states, from which skipping hopeless pairs beats sweeping all sixteen at a time
_MOST_KEPT = 2**15  # numbers in working arrays, for them to be worth their memory between calls
_NO_GAIN, _ACTION = empty(0), np.dtype(np.int64)


def solve(mdp: MDP, horizon: int, discount: float) -> tuple[Any, ...]:
    """Flat values and policy or, with no horizon (0) and no discount (1), gain, bias and policy.

    On a few states, these lines take longer than the kernel does.
    """
    if not isinstance(mdp, MDP):
        raise not_an_mdp(mdp)
    layout, average = mdp.layout, discount == 1.0 and not horizon
    S, A = layout.shape
    room = _kept_room if S * (S + A) < _MOST_KEPT else _room
    sweep, work, matrix, queue, chosen = room(S, A, get_ident())
    tiles, large = (mdp._tiles, None) if S < _LARGE else (None, (mdp._sparse, queue))
    values, policy = empty(S * horizon + S), empty(S * horizon or S, _ACTION)
    gain = empty(S) if average else _NO_GAIN
    if not sweep(
        tiles, large, mdp.transitions, mdp._rewards, layout.allowed, layout.terminals,
        layout.initial, horizon, discount, values, policy, gain, work, matrix, chosen,
    ):  # fmt: skip
        gain[:] = _finish(mdp, discount, chosen, values, policy)[: len(gain)]
    return (gain, values, policy) if average else (values, policy)


def not_an_mdp(value: Any) -> TypeError:
    return TypeError(f"mdp must be a bp.MDP, not {type(value).__name__}")


def _room(n_states: int, n_actions: int, _thread: int) -> tuple[Any, Floats, Floats, Ints, Ints]:
    """``_sweep``, and its working arrays."""
    pairs = n_states * n_actions
    return (
        _entry() if n_states < _LARGE else _sweep,
        aligned((6, padded(pairs) + LANES), np.float64),
        aligned((n_states, padded(n_states + 1)), np.float64),
        empty((2, pairs), np.int64),
        empty((-(-n_actions // WORD), padded(n_states)), np.uint32),
    )


_kept_room = functools.lru_cache(maxsize=8)(_room)


@functools.cache
def _entry() -> Any:
    """``_sweep`` without numba's look at the types, which takes as long as solving four states.

    An ``MDP`` guarantees them.
    """
    return _sweep.compile(
        "f8[:,:,:,::1], none, f8[:,:,::1], f8[:,::1], b1[:,::1], intp[::1], f8[::1], i8, f8, "
        "f8[::1], i8[::1], f8[::1], f8[:,::1], f8[:,::1], u4[:,::1]"
    )


def _finish(mdp: MDP, discount: float, chosen: Ints, values: Floats, policy: Ints) -> Floats:
    """Go on by policy iteration, from the actions ``chosen``. Returns the gain of each state."""
    tiles = mdp._tiles if len(values) < _LARGE else pack(mdp.transitions[None])
    slot, gain = np.zeros(1, np.int64), empty(len(values))
    Planner(mdp.layout, discount=discount, restart=discount == 1).improve(
        tiles, mdp._rewards[None], slot, Policies(chosen[None, None], slot.copy()),
        Details(values[None, None], gain[None]),
    )  # fmt: skip
    _first_actions(chosen, policy)
    return gain


@kernel
def _first_actions(chosen: Ints, policy: Ints) -> None:
    for s in range(len(policy)):
        policy[s] = first_action(chosen, s)


@helper
def _extend(n_states: int, step: int, gain: float, values: Floats, policy: Ints) -> None:
    """The steps before ``step`` have its policy, and each adds the gain to its values."""
    known_values, known_policy = values[step * n_states :], policy[step * n_states :]
    for h in range(step):
        worth, actions = values[h * n_states :], policy[h * n_states :]
        for s in range(n_states):
            worth[s], actions[s] = known_values[s] + (step - h) * gain, known_policy[s]


@helper
def _speedup(rows: Floats, sparse: Sparse) -> int:
    """About how many sweeps of these rows cost as much as one of dense rows."""
    entries, pairs = len(sparse.chances), len(sparse.starts)
    return 1 + rows.size // (8 * entries + 64 * pairs) if entries else 1


@untaped
def _sweep(
    tiles: Floats | None, large: tuple[Sparse, Ints] | None, rows: Floats, rewards: Floats,
    allowed: Bools, terminals: Ints, initial: Floats, horizon: int, discount: float, values: Floats,
    policy: Ints, gain: Floats, work: Floats, matrix: Floats, chosen: Ints,
) -> bool:  # fmt: skip
    """Returns whether the MDP is solved. ``_entry`` repeats the types of these arguments.

    The rows of ``work`` are r, q, v, the best values, v before the last sweep, and its change in
    the sweep before that.
    """
    n_states, n_actions = rewards.shape
    restarts = len(terminals) > 0 and discount == 1 and not horizon
    restart = initial[: n_states if restarts else 0]
    absorbing = terminals[: 0 if restarts else n_states]
    r, q, v, best, last = work[0], work[1], work[2], work[3], work[4]
    clear(work)
    shift, offset = centre(rewards, allowed, terminals, r), 0.0
    for at in range(0, len(r), LANES):
        store(q, at, load(r, at))
    for s in range(n_states):
        values[horizon * n_states + s] = 0
    patience, speedup = PATIENCE + n_states, 1
    if large is not None:
        sparse, queue = large
        speedup = _speedup(rows, sparse)
        patience *= 8 * speedup  # the first factor is for skipped pairs
    sweeps = horizon or patience
    for k in range(sweeps):
        if k:
            if not horizon:
                leap(k, rows, discount, work, matrix, not restarts, speedup)
            if large is not None:
                lazy_backup(rows, sparse, discount, work, queue, k % 2 == 0)
            if tiles is not None:
                backup(tiles[0], r, discount, v, q)
            back_up_terminals(terminals, restart, n_states, n_actions, r, discount, v, q)
        for s in range(0, n_states, LANES):
            store(last, s, load(v, s))
        top = largest(maximise(q, n_states, n_actions, best))
        done = not settle(best, top, n_states, v)
        offset += shift + top
        if horizon or done or k == sweeps - 1:
            choose(q, best, allowed.shape, 1, chosen)
            base, rise = level(v, absorbing, horizon, discount, shift + top, offset)
            step = max(horizon - 1 - k, 0)
            worth, actions = values[step * n_states :], policy[step * n_states :]
            for s in range(n_states):
                worth[s], actions[s] = v[s] + base, first_action(chosen, s)
            if done or k == horizon - 1:
                _extend(n_states, step, rise, values, policy)
                for s in range(len(gain)):
                    gain[s] = rise
                return True
    return False
