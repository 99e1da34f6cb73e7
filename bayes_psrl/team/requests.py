"""The arguments of ``act`` and ``observe`` as one array, and what is wrong with a faulty one."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._types import Floats, Ints
from .agents import ACTION, NONE

ACT = "agents", "states"
OBSERVE = "agents", "rewards", "next_states", "terminated", "truncated"
_INDICES = {"agents", "states", "next_states"}


def as_request(names: tuple[str, ...], *values: ArrayLike) -> tuple[Floats, bool]:
    """The request, and whether it is for a single agent given as a scalar."""
    agents = np.asarray(values[0])
    if agents.ndim > 1:
        raise ValueError(f"agents must be one index or a list of them, not of shape {agents.shape}")
    request = np.empty((len(names), agents.size))
    for row, name in enumerate(names):
        array: Any = np.asarray(values[row]) if row else agents
        if array.ndim and array.shape != agents.shape:
            raise ValueError(
                f"{name} must be a scalar or hold one value for each of the {agents.size} agents "
                f"named, but has shape {array.shape}"
            )
        kind = array.dtype.kind
        if kind == "b" and name == "agents":
            raise TypeError("agents must be indices, not a mask: pass np.flatnonzero(mask)")
        try:
            if kind not in ("iufO" if name in _INDICES else "biufO"):
                raise TypeError
            request[row] = array
        except (TypeError, ValueError, OverflowError):
            wanted = "indices" if name in _INDICES else "numbers" if row == 1 else "True or False"
            raise TypeError(f"{name} must be {wanted}, not {values[row]!r:.80}") from None
    return request, agents.ndim == 0


def complaint(request: Floats, table: Ints, n_states: int) -> ValueError:
    """The error for a request that a kernel found faulty."""
    agents = checks.indices("agents", request[0], len(table))
    times = np.bincount(agents)
    if times.max() > 1:
        return ValueError(f"agents names agent {times.argmax()} more than once")
    given = dict(zip(ACT if len(request) == len(ACT) else OBSERVE, request, strict=True))
    idle = table[agents, ACTION] == NONE
    if "rewards" in given and idle.any():
        return ValueError(f"agent {agents[idle][0]} has no action to observe: call act first")

    state = np.arange(n_states), f"a whole number from 0 to {n_states - 1}"
    flag = np.arange(2), "True or False"
    for name, values in list(given.items())[1:]:
        if name == "rewards":
            good, rule = np.abs(values) <= checks.LARGEST_REWARD, "finite and within ±1e30"
        else:
            valid, rule = state if name in _INDICES else flag
            good = np.isin(values, valid) | (name == "next_states" and given["terminated"] != 0)
        if not good.all():
            break
    value = f"{values[~good][0]:.15g}".replace("nan", "NaN")
    return ValueError(f"{name} must be {rule}, but is {value} for agent {agents[~good][0]}")
