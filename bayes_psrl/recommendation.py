"""``bp.recommend``: from logs and a prior to a policy, with the posterior's doubts about it.

The policy is the optimal one of the posterior mean MDP. Taking each state's most probably optimal
action instead would be no plan: between two uncertain doors, it can prefer to wait for ever.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from . import _checks as checks
from ._compiled.tiles import unpack
from ._legend import Legend
from ._types import Bools, Floats, Ints
from .experience import Experience
from .mdp import Layout
from .models.beliefs import Gate
from .models.protocol import PARTS, Model, condition, offers, require
from .planning.batch import Details, Planner, Policies
from .planning.bellman import WORD

_CHUNK_CELLS = 2**22  # numbers drawn and planned at once
_MOST_DRAWS = 10_000_000

Batch = tuple[Floats, Floats]  # the tiles and rewards of several MDPs


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Recommendation:
    """What ``recommend`` returns, under the labels of the logs and without the terminal state.

    Attributes:
        criterion: what is maximised, in words.
        table: by state, the ``action`` to take (with a horizon, at the first step), its posterior
            ``probability`` of being optimal, its ``visits`` in the logs and the ``state_visits``.
            Given a baseline, also the posterior mean ``improvement`` in value from that state,
            with the equal-tailed interval ``improvement_lb`` to ``improvement_ub``.
        policy: the action by state; with a horizon, a row of them for each step.
        probabilities: by state and action, the probability of being optimal. Tied actions all
            count, so a row may sum to more than 1.
        improvement: given a baseline, the ``mean``, ``lb`` and ``ub`` of the improvement averaged
            over start states, and the ``probability`` that it is positive.
    """

    criterion: str
    table: pd.DataFrame
    policy: pd.Series | pd.DataFrame
    probabilities: pd.DataFrame
    improvement: pd.Series | None

    def __repr__(self) -> str:
        table = self.table.to_string(max_rows=60, float_format="{:.4g}".format)
        text = f"To maximise {self.criterion}:\n{table}"
        if self.improvement is None:
            return text
        overall = "{mean:.4g} ({lb:.4g} to {ub:.4g}), positive with probability {probability:.3f}"
        return f"{text}\nImprovement over the baseline: {overall.format(**self.improvement)}"


def recommend(
    logs: Experience | pd.DataFrame,
    prior: Model,
    *,
    horizon: int | None = None,
    discount: float | None = None,
    baseline: Any = None,
    allowed: Any = None,
    initial: Any = None,
    draws: int = 2000,
    prob: float = 0.95,
    seed: int | None = 0,
) -> Recommendation:
    """Recommend an action for each state: the best policy of the posterior mean MDP.

    It maximises the total reward over a ``horizon``, the reward at a ``discount`` or, given
    neither, the long-run reward a step. Ties go to the baseline, then to the action with the most
    data. A pair that the logs never tried is worth what the prior says.

    Args:
        logs: an ``Experience``, or a table for ``Experience.from_dataframe``.
        prior: any model that has not seen these logs.
        baseline: a policy to compare with, as an action for each state.
        allowed: the actions that may be recommended: a list for each state that is restricted, or
            a mask ``[S, A]``.
        initial: the probability of starting in each state. It weighs the overall improvement, by
            default as the logs' visits do. The long-run reward needs it if episodes terminate.
        draws: the number of posterior draws behind probabilities and intervals.
        prob: the mass of the credible intervals.
    """
    experience = logs if isinstance(logs, Experience) else Experience.from_dataframe(logs)
    require(prior, "condition", "sample", purpose="a prior")
    draws, prob = checks.integer("draws", draws, 2, _MOST_DRAWS), checks.number("prob", prob, 0, 1)
    rng = np.random.default_rng(None if seed is None else checks.integer("seed", seed, 0))
    legend = Legend(experience)
    layout = legend.layout(allowed, initial)
    planner, criterion = _criterion(layout, horizon, discount)
    if planner.restarts and layout.terminals.size and initial is None:
        raise ValueError(
            "episodes terminate in these logs, so say what to maximise: give a horizon or a "
            "discount, or for the long-run reward a step give initial, the law of restarts"
        )
    usual = None if baseline is None else legend.policy(baseline, layout)

    posterior = _Posterior(condition(prior, experience), planner, draws, rng)
    preference = experience.visits.astype(float)
    if usual is not None:
        preference[np.arange(len(usual)), usual] = np.inf
    steps = range(planner.horizon or 1)
    best = _solve(planner, posterior.mean())
    policy = np.array(
        [np.where(_tied(planner, best, h)[0], preference, -1).argmax(1) for h in steps]
    )

    wins, gains = np.zeros(layout.shape), []
    for batch in posterior.batches():
        wins += _tied(planner, _solve(planner, batch), 0).sum(0)
        if usual is not None:
            gains.append(_values(planner, batch, policy) - _values(planner, batch, usual[None]))

    states, visits = np.arange(layout.n_states), experience.visits
    columns = {
        "action": legend.actions[policy[0]].to_numpy(),
        "probability": wins[states, policy[0]] / draws,
        "visits": visits[states, policy[0]],
        "state_visits": visits.sum(1),
    }
    improvement = None
    if gains:
        by_state, ends = np.concatenate(gains), [(1 - prob) / 2, (1 + prob) / 2]
        low, high = np.quantile(by_state, ends, axis=0)
        columns |= {"improvement": by_state.mean(0), "improvement_lb": low, "improvement_ub": high}
        overall = by_state @ layout.initial
        summary = [overall.mean(), *np.quantile(overall, ends), (overall > 0).mean()]
        improvement = pd.Series(summary, ["mean", "lb", "ub", "probability"], name="improvement")
    table = legend.by_state(columns)
    by_step = legend.by_state(legend.actions.to_numpy()[policy.T], pd.Index(steps, name="step")).T
    chances = legend.by_state(wins / draws, legend.actions)
    plan = by_step if planner.horizon else table["action"]
    return Recommendation(criterion, table, plan, chances, improvement)


def _criterion(layout: Layout, horizon: Any, discount: Any) -> tuple[Planner, str]:
    if horizon is not None and discount is not None:
        raise ValueError("give a horizon or a discount, but not both")
    if horizon is not None:
        horizon = checks.integer("horizon", horizon, 1, checks.MAX_HORIZON)
        return Planner(layout, horizon), f"the total reward over a horizon of {horizon}"
    if discount is not None:
        discount = checks.number("discount", discount, 0, 1, "[)")
        return Planner(layout, discount=discount), f"the reward at a discount of {discount}"
    return Planner(layout, restart=True), "the long-run reward a step"


class _Posterior:
    """A model's draws, checked and in batches of bounded size."""

    def __init__(self, model: Any, planner: Planner, draws: int, rng: np.random.Generator) -> None:
        self.model, self.draws, self.rng, self.gate = model, draws, rng, Gate(planner.layout)
        S, A = planner.layout.shape
        self.chunk = max(1, _CHUNK_CELLS // (S * (S * A + planner.horizon)))

    def _admit(self, method: str, drawn: Any, n: int) -> Batch:
        found = self.gate.admit(f"{type(self.model).__name__}.{method}()", iter([(drawn, n)]), n)
        for name in PARTS:
            if name not in found:
                raise ValueError(
                    f'the prior draws no "{name}": add a part for them with models.Independent'
                )
        return found["transitions"], found["rewards"]

    def batches(self) -> Iterator[Batch]:
        for start in range(0, self.draws, self.chunk):
            n = min(self.chunk, self.draws - start)
            yield self._admit("sample", self.model.sample(n, self.rng), n)

    def mean(self) -> Batch:
        """Exact if the model offers it, and otherwise from draws of its own."""
        if offers(self.model, "mean"):
            return self._admit("mean", {k: np.array([x]) for k, x in self.model.mean().items()}, 1)
        tiles = rewards = np.zeros(1)
        for drawn, paid in self.batches():
            tiles, rewards = tiles + drawn.sum(0)[None], rewards + paid.sum(0)[None]
        return tiles / self.draws, rewards / self.draws


def _solve(planner: Planner, batch: Batch, *details: Details) -> Policies:
    m = len(batch[0])
    policies = Policies.empty(m, planner.layout, planner.horizon)
    planner.solve(*batch, np.arange(m), policies, *details)
    return policies


def _tied(planner: Planner, policies: Policies, step: int) -> Bools:
    """``[m, S, A]``: the optimal actions at this step."""
    (masks, depth), layout, stages = policies, planner.layout, planner.horizon or 1
    words = masks[np.arange(len(depth)), np.minimum(stages - step, depth) - 1, :, : layout.n_states]
    word, bit = np.divmod(np.arange(layout.n_actions), WORD)
    return (words.swapaxes(1, 2)[..., word] >> bit & 1).astype(bool)


def _values(planner: Planner, batch: Batch, policy: Ints) -> Floats:
    """``[m, S]``: the value, or the gain, of ``policy[step or 1, S]`` in each MDP."""
    layout, (tiles, rewards) = planner.layout, batch
    if planner.horizon:
        transitions, states = unpack(tiles, *layout.shape), np.arange(layout.n_states)
        values = np.zeros((len(tiles), layout.n_states))
        for action in np.broadcast_to(policy, (planner.horizon, layout.n_states))[::-1]:
            later = np.einsum("mst,mt->ms", transitions[:, states, action], values)
            values = rewards[:, states, action] + later
        return values
    only = policy[0][:, None] == np.arange(layout.n_actions)
    forced = Layout(*layout.shape, layout.initial, only, layout.terminal)
    details = Details.empty(len(tiles), forced, None, gaps=False)
    _solve(Planner(forced, discount=planner.discount, restart=planner.restarts), batch, details)
    return details.gain if planner.restarts else details.values[:, 0]
