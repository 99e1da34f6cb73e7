"""The one loop: draw, plan, roll every agent forward until the schedule fires, and condition."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .. import _checks as checks
from .._compiled.jit import index, kernel
from .._compiled.philox import NOISE, PLAN, children, derive, generator, replicate_seeds
from .._compiled.tape import Tape
from .._compiled.tiles import Scratch
from .._compiled.variates import Members
from .._types import Floats, Ints, Seeds
from ..learners.schedule import EPOCH, ROUNDS, TIME, Schedule
from ..planning.batch import Policies
from ..tally import Evidence, Log, Tally
from . import truth
from .crowd import Crowd
from .job import Job, n_points, stride
from .luck import new_luck
from .rollout import Records, roll, settle_rewards

_UNLOGGED = 8  # times longer that a crowd's stretch may be, if no log has to hold it

Outcome = dict[str, Any]  # by variable of the results; the first axis runs over replicates
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


def play(
    job: Job, replicates: range, spread: Mapper = map, tick: Callable[[int], Any] = int
) -> Outcome:
    """Run a block of replicates to the end.

    Args:
        spread: maps a function over the squads or parts of a team, and keeps their order.
        tick: is told the agent-steps taken since its last call. It may raise, to stop the work.
    """
    block = Block(job, replicates, spread, tick)
    schedule, tape = block.schedule, Tape(block.replayable)
    schedule.advance()
    while active := len(schedule.active):
        # Replicates only ever leave, so where all are due, their number says which they are.
        tape.run(block.play_round, key=active if len(schedule.due) == active else None)
        tick(schedule.advance() * job.n_agents)
    return block.outcome()


def rehearse(job: Job) -> None:
    """Plan for one agent, so that a learner that cannot run says so before any other starts."""
    block = Block(job, range(1), map, int)
    block.schedule.advance()
    block.player.update(block.schedule.active)
    block.plan(range(1), Policies.empty(1, job.env.layout, job.setting.horizon), 0)


@kernel
def _enlist(
    seeds: Seeds, clocks: Ints, counter: int, due: Ints, first: int, last: int, base: int,
    per_replicate: int, members: Ints, own_seeds: Seeds,
) -> None:  # fmt: skip
    rows, slots, agents, ticks = members[0], members[1], members[2], members[3]
    turn, agent = 0, first
    for i in range(len(rows)):
        row = index(due[index(turn)])
        rows[i], slots[i] = row, row * per_replicate + agent - base
        own_seeds[i], agents[i], ticks[i] = seeds[row], agent, clocks[row, counter]
        turn, agent = (turn, agent + 1) if agent + 1 < last else (turn + 1, first)
    for i in range(len(rows)):  # by itself, this loop is vectorised
        own_seeds[i] = derive(own_seeds[i], PLAN, agents[i], ticks[i])


@kernel
def _accumulate(sums: Floats, n_agents: int, out: Floats) -> None:
    """Cumulative regret per agent, of both kinds. NumPy is slow along so short an axis."""
    for row in range(len(sums)):
        gaps = realized = 0.0
        for point in range(sums.shape[1]):
            gaps, realized = gaps + sums[row, point, 0], realized + sums[row, point, 1]
            out[0, row, point], out[1, row, point] = gaps / n_agents, realized / n_agents


class Block:
    """Replicates of one job, each on its own clock."""

    def __init__(self, job: Job, replicates: range, spread: Mapper, tick: Any) -> None:
        self.job, self.spread, self.tick, self.scratch = job, spread, tick, Scratch()
        self.size = size = len(replicates)
        layout, n, horizon = job.env.layout, job.n_agents, job.setting.horizon
        self.seeds = replicate_seeds(job.seed, replicates.start, replicates.stop)
        worlds = job.env._for_replicates(self.seeds)
        tables, self.optimum = truth.solve(worlds, layout, job.setting)
        self.noise: Any = worlds.noise if tables.noise == truth.DEFERRED else None

        self.evidence = evidence = Evidence(size, layout)
        self.player = job.learner._start(job.task, evidence, worlds.rewards)
        rules = job.learner._rules(horizon)
        self.schedule = Schedule(rules, horizon, job.setting.steps, evidence.pooled.moments)
        if evidence.keeps_rows or self.noise:
            evidence.log = Log(size, n * job.longest_stretch)

        self.states, self.own_regret = np.empty((size, n), np.uint32), np.zeros((size, n))
        self.regret = np.zeros((size, n_points(job.setting), 2))
        # Policies are kept for the whole team unless each squad can use its own and drop them.
        self.lockstep = job.in_lockstep
        self.kept = self.lockstep or job.learner._shared or self.player.whole_team
        self.policies = Policies.empty(size * job.policies * self.kept, layout, horizon)
        self.planned = job.squads
        if job.learner._shared or self.player.whole_team:
            self.planned = [range(job.policies)]
        self.chunk = n if self.player.whole_team else job.chunk
        log = evidence.log
        self.roll_agents = functools.partial(
            roll, *tables, layout.terminal, horizon or 0, stride(job.setting), self.schedule.clock,
            n, log.steps, log.rewards, log.length,
        )  # fmt: skip
        self.luck = new_luck(self.seeds, self.schedule.clock, 0) if self.lockstep else None
        self.longest = job.longest_stretch
        self.crowd = None
        if job.crowd:
            longest = self.longest * (1 if log.rewards.size else _UNLOGGED)
            self.crowd = Crowd(job.crowd, self.schedule, longest)

    @property
    def replayable(self) -> bool:
        """Whether a round is nothing but a few calls of kernels, all in this thread."""
        small = len(self.job.squads) == 1 and self.job.policies <= self.chunk
        return small and self.player.replayable and not self.noise

    def play_round(self) -> None:
        """Play on to the end of each replicate's round, or to its next pause."""
        schedule, evidence = self.schedule, self.evidence
        # A learner sees a round's data at once, unless the log must be emptied at every pause.
        if len(rows := schedule.active if evidence.keeps_rows else schedule.due):
            self.player.update(rows)
            evidence.forget(rows)
        self._plan_and_roll()
        if evidence.fresh is not evidence.pooled:
            evidence.pool(schedule.active if evidence.keeps_rows else schedule.ending())

    def _plan_and_roll(self) -> None:
        if self.kept and len(self.schedule.due):
            if len(self.planned) == 1:
                self.plan(self.planned[0], self.policies, 0)
            else:
                list(self.spread(lambda squad: self.plan(squad, self.policies, 0), self.planned))
        fresh = self.evidence.fresh
        if self.crowd:
            for records in self.crowd.advance(self._roll_together, self._roll_part, self.spread):
                self._enter(records, fresh)
        elif self.lockstep:
            self._roll_together(self.longest)
        else:
            news = Tally(self.size, *self.job.env.layout.shape)  # held back while squads still draw
            for records in self.spread(self._play_squad, self.job.squads):
                self._enter(records, news)
            fresh.add(news)
        if self.noise:
            self._add_noise()

    def plan(self, agents: range, policies: Policies, base: int) -> None:
        """Plan for these agents of each replicate that is due; slots start at agent ``base``."""
        due, seeded = self.schedule.due, self.player.seeded
        for first in range(agents.start, agents.stop, self.chunk):
            last = min(first + self.chunk, agents.stop)
            m = len(due) * (last - first)
            members, seeds = np.empty((4, m), np.int64), np.empty(m, np.uint64)
            _enlist(
                self.seeds, self.schedule.clock, EPOCH if seeded else ROUNDS, due, first, last,
                base, len(policies.depth) // self.size, members, seeds,
            )  # fmt: skip
            self.player.plan(Members(members[0], seeds, seeded), members[1], policies)
            self.tick(0)

    def _play_squad(self, squad: range) -> Records:
        """A round of fixed length, which a squad can play by itself."""
        slots = self.size * len(squad)
        if not self.kept:
            shape = slots, *self.policies.masks.shape[1:]
            policies = Policies(self.scratch("masks", shape, np.uint32), np.empty(slots, np.int64))
            self.plan(squad, policies, squad.start)
        elif self.job.policies > 1:
            own = np.arange(self.size)[:, None] * self.job.n_agents + np.array(squad)
            policies = Policies(*(array[own.ravel()] for array in self.policies))
        else:
            policies = self.policies
            self.tick(0)
        return self._roll_apart(squad, policies, self.longest, self.schedule.quota)

    def _roll_together(self, steps: int) -> None:
        fresh = self.evidence.fresh
        self.roll_agents(
            self.schedule.active, 0, *self.policies, steps, self.schedule.quota, self.states,
            self.own_regret, fresh.tiles, fresh.moments, self.regret, self.luck,
            np.empty((2, self.job.n_agents), np.uint32),
        )  # fmt: skip

    def _roll_part(self, part: range, steps: int, quota: Ints) -> Records:
        own = slice(part.start, part.stop) if self.job.policies > 1 else slice(1)
        return self._roll_apart(part, Policies(*(x[own] for x in self.policies)), steps, quota)

    def _roll_apart(self, agents: range, policies: Policies, steps: int, quota: Ints) -> Records:
        own = np.s_[:, agents.start : agents.stop]
        states, own_regret = self.states[own].copy(), self.own_regret[own].copy()
        tally, regret = Tally(self.size, *self.job.env.layout.shape), np.zeros(self.regret.shape)
        luck = new_luck(self.seeds, self.schedule.clock, 1 + agents.start)
        self.roll_agents(
            self.schedule.active, agents.start, *policies, steps, quota, states, own_regret,
            tally.tiles, tally.moments, regret, luck, np.empty((2, len(agents)), np.uint32),
        )  # fmt: skip
        return Records(agents, states, own_regret, tally, regret)

    def _enter(self, records: Records, tally: Tally) -> None:
        own = np.s_[:, records.agents.start : records.agents.stop]
        self.states[own], self.own_regret[own] = records.states, records.own_regret
        self.regret += records.regret
        tally.add(records.tally)

    def _add_noise(self) -> None:
        """Rewards from a user's function. No policy changes within a round, so they can wait."""
        log, fresh, active = self.evidence.log, self.evidence.fresh, self.schedule.active
        starts = self.schedule.clock[active, TIME]
        seeds = children(self.seeds[active], NOISE, 0, starts)
        for row, start, seed in zip(active.tolist(), starts, seeds, strict=True):
            state, action, _, _ = log.rows(row)
            if not len(state):
                continue
            rewards = self.noise[row % len(self.noise)](state, action, generator(seed))
            rewards = checks.finite("a reward from the world's noise function", rewards)
            if rewards.shape != state.shape:
                raise ValueError(
                    f"the world's noise function returned shape {rewards.shape} for "
                    f"{len(state)} steps: it must return one reward for each"
                )
            settle_rewards(
                log.steps[row], log.rewards[row, : log.length[row]], rewards, start,
                self.job.n_agents, stride(self.job.setting), fresh.tiles[row], fresh.moments[row],
                self.regret[row],
            )  # fmt: skip

    def outcome(self) -> Outcome:
        n = self.job.n_agents
        regret = np.empty((2, *self.regret.shape[:2]))
        _accumulate(self.regret, n, regret)
        spread = self.own_regret.std(axis=1, ddof=1) if n > 1 else np.full(self.size, np.nan)
        return {
            "regret": regret[0],
            "realized_regret": regret[1],
            "rounds": self.schedule.clock[:, ROUNDS],
            "agent_sd": spread,
            "optimum": self.optimum.repeat(self.size // len(self.optimum)),
        } | {f"diagnostic_{name}": value for name, value in self.evidence.diagnostics.items()}
