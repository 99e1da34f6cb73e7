"""The prior that is certain."""

import dataclasses
from typing import Any

import numpy as np

from .. import _checks as checks
from .._compiled.variates import Members
from .._types import Draws, Floats, Ints
from ..tally import Evidence
from .beliefs import Belief, Gate
from .conjugate import Conjugate, ConjugateBelief, Parameters, refuse_data
from .gaussian import gaussian_rewards, normal_evidence


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Known(Conjugate):
    """Transitions, mean rewards or both are given, and data does not change them.

    Args:
        transitions: ``[S, A, S]``. The row of a forbidden pair may be all zeros.
        rewards: mean rewards that broadcast to ``[S, A]``.
        noise_sd: the sd of Gaussian reward noise, which may be 0. It weighs candidates in a
            ``Mixture`` and sets the noise of worlds from ``FromPrior``.
    """

    transitions: Any = None
    rewards: Any = None
    noise_sd: Any = 1.0
    _names = ()

    def __post_init__(self) -> None:
        if self.transitions is None and self.rewards is None:
            raise ValueError("Known needs transitions, rewards or both")
        self._set(noise_sd=checks.finite("noise_sd", self.noise_sd, "non-negative"))
        if self.rewards is not None:
            self._set(rewards=checks.finite("rewards", self.rewards))
        if self.transitions is not None:
            p = checks.floats("transitions", self.transitions)
            if p.ndim != 3 or p.shape[0] != p.shape[2]:
                raise ValueError(f"transitions must have shape (S, A, S), not {p.shape}")
            unused = ~p.any(-1)
            checks.probabilities("transitions", p, exempt=unused)[unused] = 0
            self._set(transitions=checks.frozen(p), _shape=p.shape[:2])
            if self.rewards is not None and self.rewards.shape == p.shape:
                self._set(rewards=checks.frozen((p * self.rewards).sum(-1)))
            self._sized(*p.shape[:2])

    def _sized(self, n_states: int, n_actions: int) -> Parameters:
        if self.rewards is None:
            return ()
        return tuple(
            checks.broadcast(
                f"the Known prior's {name}", getattr(self, name), (n_states, n_actions)
            )
            for name in ("rewards", "noise_sd")
        )

    def _values(self, shape: Any) -> Draws:
        rewards = self._sized(*shape)[0] if self.rewards is not None else None
        values = {"transitions": self.transitions, "rewards": rewards}
        return {name: value for name, value in values.items() if value is not None}

    def _check(self, prior: Parameters, data: Any) -> None:
        if self.transitions is not None:
            refuse_data(self, (self.transitions == 0) & (data.counts > 0), "next state {}")

    def _posterior(self, prior: Parameters, data: Any) -> Parameters:
        return ()

    def _draw(self, posterior: Parameters, who: Members, stream: int) -> Draws:
        return {name: x[None].repeat(len(who.rows), 0) for name, x in self.mean().items()}

    def _mean(self, posterior: Parameters) -> Draws:
        return self._values(self._shape)

    def _log_evidence(self, prior: Parameters, data: Any) -> Any:
        from scipy.special import xlogy

        pairs = np.zeros(data.visits.shape)
        if self.transitions is not None:
            pairs += xlogy(data.counts, self.transitions).sum(-1)
        if self.rewards is not None:
            mean, sd = prior
            matches = np.isclose(data.reward_mean, mean, 1e-9, 1e-12) & (data.reward_ss < 1e-18)
            exact = np.where(matches | (data.visits == 0), 0, -np.inf)
            pairs += np.where(
                sd > 0, normal_evidence(mean, 0, np.where(sd > 0, sd, 1), data), exact
            )
        return pairs.sum((-2, -1))

    def simulate_rewards(self, draw: Draws, state: Ints, action: Ints, rng: Any) -> Floats:
        """Noisy rewards of these pairs."""
        return gaussian_rewards(draw, self.noise_sd, state, action, rng)

    def _atoms(self, data: Any) -> Any:
        exact = self.rewards is not None and self.noise_sd == 0
        return (data.visits * exact).sum((-2, -1))

    def _noise(self, draws: Draws) -> Any:
        return self.noise_sd

    def _belief(self, evidence: Evidence, stream: int, thrifty: bool) -> Belief:
        return _FixedBelief(self, evidence, stream)


class _FixedBelief(ConjugateBelief):
    def __init__(self, model: Known, evidence: Evidence, stream: int) -> None:
        super().__init__(model, evidence, stream)
        values = {name: np.array([x]) for name, x in model._values(evidence.layout.shape).items()}
        self.values = Gate(evidence.layout).admit("Known", iter([(values, 1)]), 1)
        self.replayable = model.transitions is None  # which the data must be checked against

    def draw(self, who: Members) -> Draws:
        return self.mean(who.rows)

    def mean(self, rows: Ints) -> Draws:
        return {name: value.repeat(len(rows), 0) for name, value in self.values.items()}
