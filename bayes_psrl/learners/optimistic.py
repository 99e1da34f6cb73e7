"""Optimistic posterior sampling: Algorithm 5 of Chen et al. (2022).

At n = 1 it is the algorithm of Agrawal and Jia (2017). Each epoch draws psi rows for every pair,
and plans on the extended MDP in which choosing an action includes choosing one of its rows.
"""

import dataclasses
import math
from typing import Any

import numpy as np

from .. import _checks as checks
from .._compiled.gamma import gammas
from .._compiled.jit import kernel
from .._compiled.philox import PART, children, derive
from .._compiled.tiles import pack
from .._compiled.variates import Members
from .._types import Floats, Ints, Seeds
from ..models import Normal
from ..models.beliefs import believe
from ..models.protocol import Model, require
from ..planning.batch import Policies
from ..tally import Evidence
from .protocol import BuiltIn, Player, Task

_PRACTICAL = {"psi": 4, "omega": 1.0, "kappa": 1.0, "eta": 10.0}
_MOST_COPIES = 100_000


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class OptimisticPSRL(BuiltIn):
    """Optimistic PSRL, in the continuing setting only. The team shares one extended MDP.

    A pair seen N >= eta times draws its rows from Dirichlet((counts + omega) / kappa). Any other
    takes a lower confidence bound on its row, and puts the missing mass on one random state.

    Args:
        rewards: a model of rewards alone, drawn afresh for each of the psi copies; by default
            ``Normal(0, 1, 1)``. The rows above are no posterior, so transitions have no prior.
        psi, omega, kappa, eta: by default 4, 1, 1 and 10, or the theory's.
        theory: take the constants of the regret bound, which holds with probability 1 - ``rho``;
            ``c`` is the constant in psi = c S log(S A / rho). See ``constants``.
        known_rewards, replan: as in ``PSRL``.
    """

    rewards: Model | None = None
    _: dataclasses.KW_ONLY
    psi: int | None = None
    omega: float | None = None
    kappa: float | None = None
    eta: float | None = None
    theory: bool = False
    rho: float = 0.05
    c: float = 1.0
    known_rewards: bool = False
    _settings = ("continuing",)

    def __post_init__(self) -> None:
        super().__post_init__()
        own = vars(self)
        own["rewards"] = Normal() if self.rewards is None else self.rewards
        require(self.rewards, "condition", "sample", purpose="the model of rewards")
        own.update(rho=checks.number("rho", self.rho, 0, 1, "(]"), c=checks.number("c", self.c, 0))
        if self.psi is not None:
            own["psi"] = checks.integer("psi", self.psi, 1, _MOST_COPIES)
        for name in ("omega", "kappa"):
            own[name] = (
                own[name] if own[name] is None else checks.number(name, own[name], 1e-9, 1e9)
            )
        if self.eta is not None:
            own["eta"] = checks.number("eta", self.eta, 0, ends="[]")

    def constants(
        self, n_states: int, n_actions: int, n_agents: int, steps: int | None
    ) -> dict[str, Any]:
        """psi, omega, kappa and eta for a run of this size; those that were given prevail."""
        given = {name: getattr(self, name) for name in _PRACTICAL}
        given = {name: value for name, value in given.items() if value is not None}
        if not self.theory:
            return _PRACTICAL | given
        if steps is None:
            raise ValueError("the theory's constants need the number of steps, which a Team lacks")
        S, A, total = n_states, n_actions, n_agents * steps
        omega = given.get("omega", 720 * math.log(max(2, total) / self.rho))
        psi = max(1, math.ceil(self.c * S * math.log(S * A / self.rho)))
        eta = math.sqrt(total * S / A) + 12 * omega * S**4
        psi = checks.integer("the theory's psi", psi, 1, _MOST_COPIES)
        return {"psi": psi, "omega": omega, "kappa": omega / 6, "eta": eta} | given

    def sample_rows(self, counts: Floats, constants: dict[str, Any], rng: Any) -> Floats:
        """The psi rows of every pair, ``[psi, S, A, S]``, given ``counts[S, A, S]``."""
        seeds = np.random.default_rng(rng).integers(2**64, size=constants["psi"], dtype=np.uint64)
        who = Members(np.zeros(len(seeds), np.int64), seeds)
        return _rows(checks.finite("counts", counts, "non-negative")[None].copy(), constants, who)

    def _copies(self, task: Task) -> int:
        return self.constants(*task.layout.shape, task.n_agents, task.steps)["psi"]

    def _player(self, task: Task, evidence: Evidence, rewards: Floats | None) -> Player:
        return _Extended(self, task, evidence, rewards)


def _rows(counts: Floats, constants: dict[str, Any], who: Members) -> Floats:
    rows = gammas((counts + constants["omega"]) / constants["kappa"], who, 1, normalise=True)
    _overrule_scarce(counts, constants["eta"], who.rows, who.seeds, rows)
    return rows


@kernel
def _overrule_scarce(counts: Floats, eta: float, rows: Ints, seeds: Seeds, out: Floats) -> None:
    """The simple optimistic branch, for pairs seen fewer than eta times."""
    _, n_states, n_actions, _ = counts.shape
    for i in range(len(rows)):
        for s in range(n_states):
            for a in range(n_actions):
                seen, n = counts[rows[i], s, a], 0.0
                for to in range(n_states):
                    n += seen[to]
                if n >= eta:
                    continue
                missing, slack = 1.0, 3 * np.log(4 * n_states) / max(1.0, n)
                for to in range(n_states):
                    share = seen[to] / max(1.0, n)
                    out[i, s, a, to] = max(0.0, share - np.sqrt(share * slack) - slack)
                    missing -= out[i, s, a, to]
                out[i, s, a, derive(seeds[i], PART, s, a) % np.uint64(n_states)] += missing


class _Extended(Player):
    def __init__(self, learner: OptimisticPSRL, task: Task, evidence: Evidence, rewards: Any):
        self.constants = learner.constants(*task.layout.shape, task.n_agents, task.steps)
        self.data, self.planner, self.rewards = evidence.pooled, task._planner(), rewards
        self.belief = believe(learner.rewards, evidence)

    def update(self, rows: Ints) -> None:
        self.belief.update(rows)

    def plan(self, who: Members, slots: Ints, policies: Policies) -> None:
        psi, m, S = self.constants["psi"], len(slots), self.data.n_states
        seeds = children(who.seeds.repeat(psi), PART, np.arange(psi))
        copies = Members(who.rows.repeat(psi), seeds)
        drawn = self.belief.draw(copies)
        if drawn.keys() != {"rewards"}:
            raise ValueError(
                f"OptimisticPSRL takes a model of rewards alone, but this one draws {list(drawn)}"
            )
        rewards = drawn["rewards"] if self.rewards is None else self.rewards[copies.rows]

        def side_by_side(array: Floats) -> Floats:  # [m * psi, S, A, ...] -> [m, S, psi * A, ...]
            stacked = array.reshape(m, psi, *array.shape[1:]).swapaxes(1, 2)
            return np.ascontiguousarray(stacked).reshape(m, S, -1, *array.shape[3:])

        rows = side_by_side(_rows(self.data.counts, self.constants, copies))
        self.planner.solve(pack(rows), side_by_side(rewards), slots, policies)
