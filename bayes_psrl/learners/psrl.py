"""Learners that plan on a posterior: on draws from it, on seeded draws, or on its mean."""

import dataclasses
from typing import Any

from .. import _checks as checks
from .._compiled.variates import Members
from .._types import Draws, Floats, Ints
from ..models import Dirichlet, Independent, Normal
from ..models.beliefs import believe
from ..models.protocol import Model, require
from ..planning.batch import Planner, Policies
from ..tally import Evidence
from .protocol import BuiltIn, Player, Task
from .schedule import Replan, resolved

DEFAULT_PRIOR = Independent(Dirichlet(1.0), Normal(mean=0, sd=1, noise_sd=1))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _Bayesian(BuiltIn):
    prior: Model | None = None
    known_rewards: bool = dataclasses.field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prior is None:
            vars(self).update(prior=DEFAULT_PRIOR)
        else:
            require(self.prior, "condition", "sample", purpose="a prior")


class _Sampler(Player):
    def __init__(
        self, prior: Any, planner: Planner, evidence: Evidence, rewards: Floats | None
    ) -> None:
        self.prior, self.planner, self.rewards = prior, planner, rewards
        self.belief = believe(prior, evidence, thrifty=True)
        self.whole_team, self.replayable = self.belief.whole_team, self.belief.replayable

    def update(self, rows: Ints) -> None:
        self.belief.update(rows)

    def imagine(self, who: Members) -> Draws:
        return self.belief.draw(who)

    def plan(self, who: Members, slots: Ints, policies: Policies) -> None:
        mdps = self.imagine(who)
        if self.rewards is not None:
            mdps["rewards"] = self.rewards.take(who.rows, axis=0)
        if len(mdps) < 2:
            missing = "rewards" if "transitions" in mdps else "transitions"
            part = "Normal()" if "transitions" in mdps else "Dirichlet()"
            raise ValueError(
                f'the prior {self.prior!r:.80} draws no "{missing}": return them from sample() '
                "under that name, or add a part for them, as in "
                f"models.Independent(prior, models.{part})"
            )
        self.planner.solve(mdps["transitions"], mdps["rewards"], slots, policies)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PSRL(_Bayesian):
    """Concurrent posterior sampling: Algorithms 3 and 4 of Chen et al. (2022).

    Each round, every agent draws an MDP from the pooled posterior and follows its optimal policy.

    Args:
        prior: any model; by default Dirichlet(1) rows and N(0, 1) mean rewards with noise of sd 1.
        draws: "per_agent", or "shared" for one draw that the whole team follows.
        known_rewards: plan with each world's true mean rewards in place of the drawn ones.
        replan: "episode", "count_doubling", "time_doubling", "tsde" or a number of steps. By
            default the first in episodes, and the second otherwise. An episode always starts with
            a new plan.
        discount: plan a stationary policy at this discount, instead of the setting's own optimum.
        tolerance: with a discount, stop value iteration once no value moves by this much. The
            paper uses ``discount=0.99, tolerance=0.01``.
    """

    draws: str = "per_agent"
    discount: float | None = dataclasses.field(default=None, kw_only=True)
    tolerance: float | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.draws not in ("per_agent", "shared"):
            raise ValueError(f'draws must be "per_agent" or "shared", not {self.draws!r}')
        if self.discount is not None:
            vars(self).update(discount=checks.number("discount", self.discount, 0, 1, "[)"))
        if self.tolerance is not None:
            vars(self).update(tolerance=checks.number("tolerance", self.tolerance, 0))
            if self.discount is None:
                raise ValueError("tolerance stops discounted value iteration: give a discount too")

    @property
    def _shared(self) -> bool:  # type: ignore[override]
        return self.draws == "shared"

    def _player(self, task: Task, evidence: Evidence, rewards: Floats | None) -> Player:
        return _Sampler(self.prior, task._planner(self.discount, self.tolerance), evidence, rewards)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class SeedSampling(_Bayesian):
    """Seed sampling (Dimakopoulou and Van Roy 2018): share data early, and stay committed.

    Each agent keeps one seed through an episode or doubling epoch. Whenever the team syncs, it
    maps that seed through the current posterior, so it adapts without dithering.

    Args:
        prior: a closed form, or any model with ``sample_seeded``; by default that of ``PSRL``.
        known_rewards: as in ``PSRL``.
        replan: when to sync within an episode or epoch; "time_doubling" by default, or 1 for
            every step.
    """

    _shared = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.prior, "sample_seeded", purpose="SeedSampling's prior")

    def _rules(self, horizon: int | None) -> tuple[Replan, ...]:
        return resolved(None, horizon), resolved(self.replan or "time_doubling", horizon)

    def _player(self, task: Task, evidence: Evidence, rewards: Floats | None) -> Player:
        player = _Sampler(self.prior, task._planner(), evidence, rewards)
        player.seeded = True
        return player


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Greedy(_Bayesian):
    """A control that never explores on purpose: it plans on the posterior mean.

    The arguments are those of ``PSRL``; the prior needs ``mean``.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.prior, "mean", purpose="Greedy's prior")

    def _player(self, task: Task, evidence: Evidence, rewards: Floats | None) -> Player:
        player = _Exploiter(self.prior, task._planner(), evidence, rewards)
        player.replayable = False  # means are NumPy's work
        return player


class _Exploiter(_Sampler):
    def imagine(self, who: Members) -> Draws:
        return self.belief.mean(who.rows)
