"""Whether a prior forbids an observation, found out before the team accepts it.

A closed form's verdict depends on the transition and on whether the reward is 0, 1 or neither.
Most such cases are approved at the outset; any other is put to the prior when it first occurs.
Other models are never shown data on trial: they meet it at the next plan.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._compiled.jit import helper
from ..experience import Experience
from ..learners.protocol import BuiltIn
from ..mdp import Layout
from ..models import Independent
from ..models.beliefs import is_all_closed_form, is_closed_form
from .history import History

_ZERO, _ONE, _ANY = 1, 2, 7  # sets of kinds of reward, as bits


@helper
def kind(reward: float) -> int:
    return _ZERO if reward == 0 else _ONE if reward == 1 else _ANY - _ZERO - _ONE


class Support:
    """``approved[S, A, S]`` holds the kinds of reward that need no trial."""

    def __init__(self, learner: BuiltIn, layout: Layout) -> None:
        S, A = self.shape = layout.shape
        self.approved, self.strict = np.full((S, A, S), _ANY, np.uint8), []
        for part in _closed_parts(getattr(learner, "prior", getattr(learner, "rewards", None))):
            approved = _approved(part.condition(Experience.empty(S, A)), S, A)
            if np.any(approved != _ANY):
                self.approved &= approved
                self.strict.append(part)

    def check(self, history: History, length: int) -> None:
        """Raise the prior's own error if it forbids any of the first ``length`` steps."""
        for part in self.strict:
            part.condition(history.experience(*self.shape, length))


def _closed_parts(model: Any) -> Iterator[Any]:
    if is_all_closed_form(model) and not isinstance(model, Independent):
        yield model
    elif is_closed_form(model) and isinstance(model, Independent):
        for part in model.parts:
            yield from _closed_parts(part)


def _approved(model: Any, S: int, A: int) -> Any:
    """Try every transition that the model expects at all, with one kind of reward at a time."""
    possible = np.broadcast_to(model.mean().get("transitions", 1) > 0, (S, A, S))
    counts, kinds = possible.astype(np.int64), 0
    for reward, bits in ((np.pi / 4, _ANY), (0.0, _ZERO), (1.0, _ONE)):
        moments = np.stack(np.broadcast_arrays(counts.sum(-1), reward, 0.0), axis=-1)
        try:
            if kinds != _ANY:
                model.condition(Experience(counts, moments))
                kinds |= bits
        except ValueError:
            continue
    return possible * np.uint8(kinds)
