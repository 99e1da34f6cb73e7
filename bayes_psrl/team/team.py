"""``bp.Team``: agents that act and observe at their own pace, and learn together."""

import os
import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from ..experience import Experience
from ..learners.custom import as_built_in
from ..learners.protocol import Task
from ..mdp import Layout
from . import files
from .crew import Crew
from .requests import ACT, OBSERVE, as_request


class Team:
    """A learner's agents, driven by your own loop, in a world whose model they never see.

    Any subset of agents may ``act`` or ``observe`` at any time, from any thread. An agent draws its
    policy from the pooled data of the moment when its own episode starts. Other rules of
    replanning run on the team's clock, which ticks once in ``n_agents`` observations. A call that
    raises leaves the team unchanged.

    Args:
        learner: any learner that ``bp.run`` takes.
        horizon: the most steps of an episode, or None for the continuing setting. There a
            terminated agent is expected to restart as agents have started so far.
        allowed: ``[S, A]`` mask of the actions that may be taken.
        seed: a non-negative integer, or None for a fresh one.
        terminates: whether the model has the appended terminal state, number ``n_states``. By
            default it gains it at the first termination, or at once if the prior is sized for it.
    """

    def __init__(
        self,
        learner: Any,
        n_states: int,
        n_actions: int,
        n_agents: int,
        *,
        horizon: int | None = None,
        allowed: ArrayLike | None = None,
        seed: int | None = 0,
        terminates: bool | None = None,
    ) -> None:
        if horizon is not None:
            horizon = checks.integer("horizon", horizon, 1, checks.MAX_HORIZON)
        if terminates is not None and not isinstance(terminates, bool):
            raise TypeError(f"terminates must be True, False or None, not {terminates!r}")
        n_agents = checks.integer("n_agents", n_agents, 1, checks.MAX_AGENTS)
        world = Task(Layout(n_states, n_actions, allowed=allowed), n_agents, horizon, None)
        entropy: Any = np.random.SeedSequence().entropy if seed is None else seed
        self._crew = Crew(
            as_built_in(learner), world, checks.integer("seed", entropy, 0), terminates
        )
        self._lock = threading.Lock()

    def act(self, agents: ArrayLike, states: ArrayLike) -> Any:
        """The actions of these agents in these states: an array, or an int for a single agent.

        Asking again before ``observe`` replaces an agent's last state and action.
        """
        request, single = as_request(ACT, agents, states)
        with self._lock:
            actions = self._crew.act(request)
        return actions.item() if single else actions

    def observe(
        self,
        agents: ArrayLike,
        rewards: ArrayLike,
        next_states: ArrayLike,
        terminated: ArrayLike = False,
        truncated: ArrayLike = False,
    ) -> None:
        """Pool what came of these agents' last actions. A scalar serves all of them.

        An agent's episode ends if it is ``terminated`` or ``truncated``, or at the horizon. Only
        termination says that nothing more could be earned; its next state is then ignored.
        """
        request, _ = as_request(OBSERVE, agents, rewards, next_states, terminated, truncated)
        with self._lock:
            self._crew.observe(request)

    @property
    def experience(self) -> Experience:
        """All that the team has observed, with its rows, and the terminal state if it has one."""
        with self._lock:
            return self._crew.experience()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the team's data, seeds and current policies to a netCDF file, atomically."""
        with self._lock:
            files.write(self._crew, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], learner: Any) -> "Team":
        """A saved team, which carries on exactly as the original would. It refuses any
        ``learner`` but the one that it was saved with, since the file holds no code."""
        team = cls.__new__(cls)
        team._crew, team._lock = files.read(path, as_built_in(learner)), threading.Lock()
        return team

    def __repr__(self) -> str:
        crew, world = self._crew, self._crew.world
        return (
            f"Team({world.n_agents:,} agents, {world.n_states} states, {world.n_actions} actions, "
            f"horizon={world.horizon}, {crew.history.length:,} observations)"
        )
