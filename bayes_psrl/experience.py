"""Pooled data: how often each transition was seen, and what each pair paid."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from . import _checks as checks
from ._compiled.moments import MEAN, SS, VISITS, add_rewards, pool
from ._labels import TERMINAL, Labels, require_same
from ._logs import parse
from ._types import Bools, Floats, Ints


class Rows(NamedTuple):
    """Raw transitions, oldest first."""

    state: Ints
    action: Ints
    reward: Floats
    next_state: Ints


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Experience:
    """Immutable sufficient statistics of transitions. ``a + b`` pools two.

    Build one with ``from_arrays``, ``from_dataframe`` or ``empty``.

    Attributes:
        counts: ``[S, A, S]``, the number of times each transition was seen.
        moments: ``[S, A, 3]``, which ``visits``, ``reward_mean`` and ``reward_ss`` name.
        rows: the raw transitions, or None where they were not kept. A run keeps them for a
            model or learner with ``needs_rows = True``.
        states, actions: the label of each index, or None.
        terminal: ``[S]``, the mask of a terminal state appended to logs, or None.
        numbered: whether ``from_arrays`` chose the indices, which then count as labels. What a
            run or a ``Team`` gathers is not, and takes the labels of what it is pooled with.
    """

    counts: Ints
    moments: Floats
    rows: Rows | None = None
    states: Labels | None = None
    actions: Labels | None = None
    terminal: Bools | None = None
    numbered: bool = False

    def __post_init__(self) -> None:
        for array in (self.counts, self.moments, *(self.rows or ())):
            array.setflags(write=False)

    @classmethod
    def empty(cls, n_states: int, n_actions: int) -> "Experience":
        """No data. Conditioning on it tells a model its size."""
        return cls.from_arrays([], [], [], [], n_states=n_states, n_actions=n_actions)

    @classmethod
    def from_arrays(
        cls,
        state: ArrayLike,
        action: ArrayLike,
        reward: ArrayLike,
        next_state: ArrayLike,
        *,
        n_states: int,
        n_actions: int,
    ) -> "Experience":
        """Tally transitions given as four arrays of one length, with indices from 0."""
        S, A = checks.sizes(n_states, n_actions)
        rows = Rows(
            checks.indices("state", state, S),
            checks.indices("action", action, A),
            np.atleast_1d(checks.finite("reward", reward)),
            checks.indices("next_state", next_state, S),
        )
        if len({column.shape for column in rows}) > 1:
            shapes = ", ".join(f"{name} {column.shape}" for name, column in rows._asdict().items())
            raise ValueError(f"the four arrays must have the same length, but have shapes {shapes}")
        cells = (rows.state * A + rows.action) * S + rows.next_state
        moments = np.zeros((S, A, 3))
        if cells.size:
            add_rewards(moments, rows.state, rows.action, rows.reward)
        counts = np.bincount(cells, minlength=S * A * S).reshape(S, A, S)
        return cls(counts, moments, rows, numbered=cells.size > 0)

    @classmethod
    def from_dataframe(
        cls,
        df: pd.DataFrame,
        states: Sequence[Hashable] | None = None,
        actions: Sequence[Hashable] | None = None,
        *,
        state: Hashable = "state",
        action: Hashable = "action",
        reward: Hashable = "reward",
        next_state: Hashable = "next_state",
        terminated: Hashable | None = "terminated",
    ) -> "Experience":
        """Tally logged transitions, one to a row. A bad cell is an error that names its place.

        Args:
            states, actions: all labels, in the order of their indices. By default, those in the
                logs: in the order of a categorical column, or else sorted.
            state, action, reward, next_state: the columns. Case, spaces and underscores in
                headers do not matter.
            terminated: the column, if the logs have it, that marks the last step of an episode
                that ended by itself. Those steps lead to one appended state, "<terminal>",
                whatever their next state says. None ignores the column.
        """
        headers = {"state": state, "action": action, "reward": reward, "next_state": next_state}
        logs = parse(df, states, actions, headers | {"terminated": terminated})
        S, A = len(logs.states), len(logs.actions)
        terminal = checks.frozen(np.arange(S) == S - 1) if logs.states[-1] == TERMINAL else None
        tallied = cls.from_arrays(*logs[:4], n_states=S, n_actions=A)
        return dataclasses.replace(
            tallied, states=logs.states, actions=logs.actions, terminal=terminal
        )

    @property
    def n_states(self) -> int:
        """S."""
        return self.counts.shape[0]

    @property
    def n_actions(self) -> int:
        """A."""
        return self.counts.shape[1]

    @property
    def visits(self) -> Ints:
        """``[S, A]``: how often each pair was taken."""
        return self.moments[..., VISITS].astype(np.int64)

    @property
    def reward_mean(self) -> Floats:
        """``[S, A]``: the average reward, or 0 for a pair never taken."""
        return self.moments[..., MEAN]

    @property
    def reward_sum(self) -> Floats:
        """``[S, A]``: the total reward."""
        return self.moments[..., VISITS] * self.moments[..., MEAN]

    @property
    def reward_ss(self) -> Floats:
        """``[S, A]``: the sum of squared deviations of rewards from ``reward_mean``."""
        return self.moments[..., SS]

    def __add__(self, other: "Experience") -> "Experience":
        if not isinstance(other, Experience):
            return NotImplemented
        if self.counts.shape != other.counts.shape:
            raise ValueError(f"cannot pool experience of different sizes: {self} and {other}")
        labelled = [part for part in (self, other) if part.states or part.numbered] or [self]
        first, last = labelled[0], labelled[-1]
        require_same("pool", (first.states, first.actions), (last.states, last.actions))
        moments = self.moments.copy()
        pool(moments.reshape(-1, 3), other.moments.reshape(-1, 3).copy())
        rows = None
        if self.rows is not None and other.rows is not None:
            rows = Rows._make(map(np.concatenate, zip(self.rows, other.rows, strict=True)))
        counts, terminal = self.counts + other.counts, self.terminal
        terminal = other.terminal if terminal is None else terminal
        return dataclasses.replace(
            first, counts=counts, moments=moments, rows=rows, terminal=terminal
        )

    def __repr__(self) -> str:
        size = f"{self.n_states} states, {self.n_actions} actions"
        return f"Experience({self.counts.sum():,} transitions, {size})"
