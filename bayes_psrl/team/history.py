"""All that a team has observed, and all that it has asked of its learner."""

import array
import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..experience import Experience


class History:
    """The first ``length`` entries of arrays that grow. A learner's state follows from them.

    Attributes:
        steps: state, action and next state. Termination leads to state ``n_states``.
        first: whether a step was the first of its episode.
        calls: (steps known, agents, first seed) for each call for policies, one after another.
            What a learner makes of steps may depend on how they were grouped.
    """

    def __init__(self) -> None:
        self.steps: NDArray[Any] = np.empty((0, 3), np.int32)
        self.rewards: NDArray[Any] = np.empty(0)
        self.first: NDArray[Any] = np.empty(0, bool)
        self.length, self.calls = 0, array.array("Q")

    def reserve(self, more: int) -> None:
        if self.length + more > len(self.rewards):
            size = max(1024, (self.length + more) * 3 // 2)
            self.steps, self.rewards, self.first = (
                np.resize(kept, (size, *kept.shape[1:]))
                for kept in (self.steps, self.rewards, self.first)
            )

    def experience(self, n_states: int, n_actions: int, length: int) -> Experience:
        """The first ``length`` steps, which may include some that are still on trial."""
        state, action, next_state = self.steps[:length].T
        tallied = Experience.from_arrays(
            state, action, self.rewards[:length], next_state,
            n_states=n_states, n_actions=n_actions,
        )  # fmt: skip
        return dataclasses.replace(tallied, numbered=False)
