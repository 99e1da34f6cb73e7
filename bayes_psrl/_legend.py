"""Between the labels of logs and the indices of arrays, in both directions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from . import _checks as checks
from ._labels import key, positions
from ._types import Ints
from .experience import Experience
from .mdp import Layout


class Legend:
    """The states and actions of an experience; without labels, their indices stand in."""

    def __init__(self, experience: Experience) -> None:
        S, A = experience.n_states, experience.n_actions
        self.states = pd.Index(experience.states or range(S), name="state", tupleize_cols=False)
        self.actions = pd.Index(experience.actions or range(A), name="action", tupleize_cols=False)
        self.terminal = checks.mask("terminal", experience.terminal, (S,), False)
        self.visits = experience.visits.sum(1)
        self._indices = {"state": positions(self.states), "action": positions(self.actions)}

    def by_state(self, data: Any, columns: Any = None) -> pd.DataFrame:
        """A table with a row for each state that is not terminal."""
        table = pd.DataFrame(data, columns=columns)[~self.terminal]
        return table.set_axis(self.states[~self.terminal].infer_objects())

    def layout(self, allowed: Any, initial: Any) -> Layout:
        """Without ``initial``, states start as often as they were visited."""
        start: Any = self.visits if self.visits.any() else ~self.terminal
        start = start / start.sum()
        if initial is not None:
            given = self._per_state("initial", initial)
            start = [given.get(s, 0) for s in range(len(self.states))]
        mask = np.ones((len(self.states), len(self.actions)), bool)
        if isinstance(allowed, pd.DataFrame):
            flags = checks.mask("allowed", allowed, allowed.shape, True)
            allowed = dict(zip(allowed.index, (allowed.columns[row] for row in flags), strict=True))
        by_label = isinstance(allowed, Mapping | pd.Series)
        for s, entry in ({} if allowed is None else self._per_state("allowed", allowed)).items():
            if by_label:
                several = np.iterable(entry) and not isinstance(entry, str)
                chosen = [
                    self._index("allowed", "action", x) for x in (entry if several else [entry])
                ]
                entry = np.isin(np.arange(mask.shape[1]), chosen)
            mask[s] = checks.mask("a row of allowed", entry, mask.shape[1:], True)
            if not (mask[s].any() or self.terminal[s]):
                raise ValueError(f"state {self._label(s)!r} has no allowed action")
        return Layout(mask.shape[0], mask.shape[1], start, mask, self.terminal)

    def policy(self, baseline: Any, layout: Layout) -> Ints:
        """The index of the baseline's action in each state."""
        given, policy = self._per_state("baseline", baseline), layout.allowed.argmax(1)
        for s in np.flatnonzero(~self.terminal).tolist():
            if s not in given:
                raise ValueError(f"baseline has no action for state {self._label(s)!r}")
            policy[s] = self._index("baseline", "action", given[s])
            if not layout.allowed[s, policy[s]]:
                raise ValueError(
                    f"baseline takes {key(given[s])!r} in state {self._label(s)!r}, where that "
                    "action is not allowed"
                )
        return policy

    def _label(self, s: int) -> Any:
        return self.states.tolist()[s]

    def _index(self, name: str, kind: str, label: Any) -> int:
        known = self._indices[kind]
        if isinstance(label, list | np.ndarray) or key(label) not in known:
            raise ValueError(
                f"{name} names the {kind} {key(label)!r:.60}, which is not among "
                f"{list(known)!r:.200}; from_dataframe's {kind}s= adds any that the logs lack"
            )
        return known[key(label)]

    def _per_state(self, name: str, values: Any) -> dict[int, Any]:
        """Entries by index, from a mapping by label or a sequence in the order of the states."""
        if isinstance(values, Mapping | pd.Series):
            return {self._index(name, "state", label): value for label, value in values.items()}
        if isinstance(values, str | pd.DataFrame) or not np.iterable(values):
            raise TypeError(f"{name} must be a dict by state, or a sequence, not {values!r:.60}")
        values, live = list(values), np.flatnonzero(~self.terminal).tolist()
        if len(values) not in (len(live), len(self.states)):
            raise ValueError(f"{name} has {len(values)} entries, but there are {len(live)} states")
        return dict(
            zip(live, values, strict=True) if len(values) == len(live) else enumerate(values)
        )
