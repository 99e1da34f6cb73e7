"""What a learner is: to its author (``Learner``), and to the loop (``Player``)."""

import abc
import dataclasses
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .._compiled.variates import Members
from .._types import Bools, Floats, Ints
from ..experience import Experience
from ..mdp import HasLayout, Layout
from ..planning.batch import Planner, Policies
from ..tally import Evidence
from .schedule import Replan, checked, resolved


@dataclasses.dataclass(frozen=True)
class Task(HasLayout):
    """What a learner is told before it starts. ``horizon`` is None in the continuing setting, and
    ``steps``, the number that each agent will take, is None in a ``Team``."""

    layout: Layout
    n_agents: int
    horizon: int | None
    steps: int | None

    @property
    def allowed(self) -> Bools:
        """``[S, A]``: the actions that may be taken."""
        return self.layout.allowed

    @property
    def terminal(self) -> Bools:
        """``[S]``: the terminal states."""
        return self.layout.terminal

    def _planner(self, discount: float | None = None, tolerance: float | None = None) -> Planner:
        horizon = self.horizon if discount is None else None
        discount = 1.0 if discount is None else discount
        return Planner(self.layout, horizon, discount, tolerance or 0.0, self.horizon is None)


class Learner(Protocol):
    """An algorithm of your own: any object with these three methods.

    It may also set ``replan``, as the built-in learners do, and ``needs_rows = True``. Keep all
    that changes in the state: one learner serves many replicates, in several threads.
    """

    def start(self, task: Task) -> Any:
        """The state of a team that has seen nothing."""

    def update(self, state: Any, experience: Experience) -> Any:
        """The state after the team's new experience. It may be the old one, changed in place."""

    def policies(self, state: Any, n: int, rng: np.random.Generator) -> ArrayLike:
        """Scores for n agents: ``[n, S, A]``, or ``[n, H, S, A]`` by step of the episode.

        An agent takes the allowed action that scores highest, and breaks ties at random. A first
        axis of length 1 gives all n the same scores. A large team is asked for in several calls.
        """


class Player(abc.ABC):
    """A learner at work on a block of replicates."""

    seeded = False  # whether draws keep their seeds through an epoch
    whole_team = False  # whether all agents of a replicate must be planned in one call
    replayable = False  # whether ``update`` and ``plan`` keep the terms of a ``Tape``

    def update(self, rows: Ints) -> None:  # noqa: B027 (the pooled tally is enough for most)
        """Take in the evidence of these replicates."""

    @abc.abstractmethod
    def plan(self, who: Members, slots: Ints, policies: Policies) -> None:
        """Write member i's policy into ``slots[i]``. Threads may plan other agents meanwhile."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class BuiltIn(abc.ABC):
    """An immutable description of an algorithm that runs on whole blocks at once."""

    replan: Replan = dataclasses.field(default=None, kw_only=True)

    _settings: ClassVar[tuple[str, ...]] = ("episodic", "continuing")
    _shared: ClassVar[Any] = True  # whether the whole team follows one policy

    def __post_init__(self) -> None:
        vars(self).update(replan=checked(self.replan))
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if field.type is bool and not isinstance(value, bool | np.bool_):
                raise TypeError(f"{field.name} must be True or False, not {value!r}")

    @abc.abstractmethod
    def _player(self, task: Task, evidence: Evidence, rewards: Floats | None) -> Player:
        """``rewards`` are each replicate's true means, if the learner is to know them."""

    def _rules(self, horizon: int | None) -> tuple[Replan, ...]:
        return (resolved(self.replan, horizon),)

    def _copies(self, task: Task) -> int:
        """How many times over the MDPs that it plans on list each action."""
        return 1

    def _start(self, task: Task, evidence: Evidence, true_rewards: Floats | None) -> Player:
        setting = "episodic" if task.horizon else "continuing"
        if setting not in self._settings:
            raise ValueError(
                f"{type(self).__name__} is defined for the {self._settings[0]} setting only, "
                f"not the {setting} one"
            )
        if not getattr(self, "known_rewards", False):
            return self._player(task, evidence, None)
        if true_rewards is None:
            raise ValueError(
                "known_rewards=True needs a world to read them from, and a Team has none: put "
                "models.Known(rewards=...) in the prior instead"
            )
        shape = evidence.size, *task.layout.shape
        return self._player(task, evidence, np.broadcast_to(true_rewards, shape))

    def __repr__(self) -> str:
        fields = sorted(dataclasses.fields(self), key=lambda field: field.kw_only is True)
        values = ((field, getattr(self, field.name)) for field in fields)
        shown = (f"{field.name}={value!r}" for field, value in values if value != field.default)
        return f"{type(self).__name__}({', '.join(shown)})"
