"""The state of a team, and the rarer steps around the kernels: planning, and trials of data."""

import copy
import dataclasses

import numpy as np

from .. import _checks as checks
from .._compiled.philox import PLAN, children, replicate_seeds
from .._types import Floats, Ints
from ..experience import Experience
from ..learners.protocol import BuiltIn, Task
from ..learners.schedule import EPOCH, ROUNDS, Schedule
from ..planning.batch import Policies
from . import agents
from .agents import ACTION, EPISODES, NONE, PLANS, STEP
from .history import History
from .mind import Mind, widened
from .requests import complaint
from .support import Support

_MOST_POLICY_BYTES = 2**33


class Crew:
    """``world`` is the task in the user's own states. The arguments are those of ``Team``."""

    def __init__(self, learner: BuiltIn, world: Task, seed: int, terminates: bool | None) -> None:
        self.learner, self.world, self.seed = learner, world, seed
        self.n_states, self.horizon, n = world.n_states, world.horizon or 0, world.n_agents
        self.history, self.seeds = History(), replicate_seeds(seed, 0, 1)
        self.terminates, self.may_terminate = bool(terminates), terminates is not False
        self.fingerprints: dict[tuple[bool, int], dict[str, str]] = {}  # kept by ``files``

        # Episodes start on the agents' own clocks, so the team's has only the other rules.
        rules = tuple(rule for rule in learner._rules(world.horizon) if rule != "episode")
        horizon, no_visits = world.horizon if rules else None, np.zeros((1, *world.layout.shape, 3))
        self.schedule = Schedule(rules, horizon, checks.MAX_STEPS, no_visits)
        self.sync = True  # whether a round of the team's has ended
        self.table = np.zeros((n, len(agents.COLUMNS)), np.int64)
        self.table[:, ACTION], self.table[:, STEP] = NONE, NONE if self.horizon else 0
        self.marks, self.episodes = np.zeros(n, bool), 0
        self.policies = _no_policies(world)

        self.mind: Mind | None = None  # None until it is built again from the history
        try:
            layout = self.recall().layout
        except ValueError as error:
            if terminates is not None:
                raise
            try:  # the prior may be sized for the terminal state too
                self.terminates = True
                layout = self.recall().layout
            except ValueError:
                raise error from None
        self.support = Support(learner, layout)

    def recall(self) -> Mind:
        if self.mind is None:
            self.mind = Mind(self.learner, widened(self.world, self.terminates), self.history)
        return self.mind

    def experience(self) -> Experience:
        S = self.n_states + self.terminates
        terminal = checks.frozen(np.arange(S) == self.n_states) if self.terminates else None
        seen = self.history.experience(S, self.world.n_actions, self.history.length)
        return dataclasses.replace(seen, terminal=terminal)

    def act(self, request: Floats) -> Ints:
        actions = np.empty(request.shape[1], np.int64)
        while status := agents.choose_actions(
            request, self.table, self.marks, self.n_states, self.horizon, self.sync, self.seeds,
            *self.policies, actions,
        ):  # fmt: skip
            if status == agents.FAULTY:
                raise complaint(request, self.table, self.n_states)
            self._plan(request[0].astype(np.int64))
        return actions

    def observe(self, request: Floats) -> None:
        history, n = self.history, request.shape[1]
        history.reserve(n)
        status = agents.stage_outcomes(
            request, self.table, self.marks, self.n_states, self.support.approved, history.steps,
            history.rewards, history.first, history.length,
        )  # fmt: skip
        if status == agents.FAULTY:
            raise complaint(request, self.table, self.n_states)
        if status == agents.NEEDS_TERMINAL:
            self._append_terminal(history.length + n)
        elif status == agents.NEEDS_TRIAL:
            self.support.check(history, history.length + n)
        self.sync |= agents.accept_outcomes(
            request, self.table, self.horizon, self.support.approved, history.steps,
            history.length, self.schedule.clock, self.schedule.quota,
        )  # fmt: skip
        history.length += n

    def _append_terminal(self, length: int) -> None:
        """Learn the history anew with one more state, if the learner can take that."""
        S = self.n_states
        if not self.may_terminate:
            raise ValueError("an episode terminated, but the team was made with terminates=False")
        try:
            trial = Mind(self.learner, widened(self.world, True), self.history)
            trial.rehearse()
        except (ValueError, IndexError) as error:
            raise ValueError(
                f"termination leads to an appended state {S}, but the learner cannot take "
                f"{S + 1} states: size its prior for them ({error})"
            ) from error
        support = Support(self.learner, trial.layout)
        support.check(self.history, length)
        self.terminates, self.support, self.mind = True, support, None

    def _plan(self, acting: Ints) -> None:
        """Plan for those who start an episode and, after a round, for all who are in one."""
        mind, history, table = self.recall(), self.history, self.table
        starting = np.sort(acting[table[acting, STEP] == NONE])
        due = (
            np.union1d(starting, np.flatnonzero(table[:, STEP] != NONE)) if self.sync else starting
        )
        schedule, calls = self.schedule, len(history.calls)
        try:
            mind.learn(history.length)
            if self.sync:
                schedule = _advanced(schedule, mind)
            policies = self._draw(mind, due, schedule.clock[0])
        except BaseException:  # the learner may be half way through an update
            self.mind = None
            del history.calls[calls:]
            raise
        self.policies.masks[due], self.policies.depth[due] = policies
        table[due, PLANS] += 1
        table[starting, EPISODES] += 1
        table[starting, STEP] = 0
        self.schedule, self.sync, self.episodes = schedule, False, self.episodes + len(starting)

    def _draw(self, mind: Mind, due: Ints, clock: Ints) -> Policies:
        """A policy for each of these agents, or one for all."""
        own = self.table[due]
        if self.learner._shared:  # one seed for each n_agents episodes that start
            tick = self.episodes // len(self.table) + clock[ROUNDS]
            seeds = children(self.seeds, PLAN, 0, tick)
        elif mind.player.seeded:
            episode = own[:, EPISODES] + (own[:, STEP] == NONE)
            seeds = children(self.seeds, PLAN, due, episode if self.horizon else clock[EPOCH])
        else:
            seeds = children(self.seeds, PLAN, due, own[:, PLANS])
        masks = np.zeros((len(seeds), *self.policies.masks.shape[1:]), np.uint32)
        policies = Policies(masks, np.empty(len(seeds), np.int64))
        mind.plan(seeds, np.arange(len(seeds)), policies)
        return policies


def _advanced(schedule: Schedule, mind: Mind) -> Schedule:
    """A copy of the schedule, in its next round."""
    schedule = copy.copy(schedule)
    schedule.clock, schedule.quota = schedule.clock.copy(), schedule.quota.copy()
    schedule.moments = mind.evidence.pooled.moments
    schedule.advance()
    return schedule


def _no_policies(world: Task) -> Policies:
    """Room for every agent's policy, with or without a terminal state."""
    one = Policies.empty(1, widened(world, True).layout, world.horizon).masks
    if world.n_agents * one.nbytes > _MOST_POLICY_BYTES:
        raise ValueError(
            f"the team's policies would take {world.n_agents * one.nbytes / 2**30:,.0f} GB of "
            "memory: reduce n_agents or the horizon"
        )
    n = world.n_agents
    return Policies(np.zeros((n, *one.shape[1:]), np.uint32), np.zeros(n, np.int64))
