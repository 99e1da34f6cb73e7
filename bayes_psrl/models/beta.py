"""The conjugate prior of rewards that are 0 or 1."""

import dataclasses
from typing import Any

import numpy as np

from .._compiled.variates import Members, gammas
from .._types import Draws, Floats, Ints
from .conjugate import Conjugate, Parameters, refuse_data
from .dirichlet import concentration, dirichlet_evidence
from .gaussian import per_pair


def _outcomes(data: Any) -> tuple[Floats, Any]:
    """The numbers of ones and of zeros, and whether the moments show any other reward."""
    n, mean = data.visits, data.reward_mean
    ones = np.clip(np.rint(n * mean), 0, n)
    slack = 1e-9 * (1 + n)
    other = (np.abs(n * mean - ones) > slack) | (np.abs(data.reward_ss - ones * (1 - mean)) > slack)
    return np.stack([ones, n - ones], axis=-1), other


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Beta(Conjugate):
    """Each pair pays 1, with a probability that is Beta(a, b), or else 0. Draws "rewards".

    Parameters broadcast to ``[S, A]``. It suits worlds with ``noise="bernoulli"``.
    """

    a: Any = 1.0
    b: Any = 1.0
    _names = ("a", "b")

    def __post_init__(self) -> None:
        self._set(a=concentration("a", self.a), b=concentration("b", self.b))

    def _sized(self, n_states: int, n_actions: int) -> Parameters:
        return per_pair(self, self._names, (n_states, n_actions))

    def _check(self, prior: Parameters, data: Any) -> None:
        refuse_data(self, _outcomes(data)[1][..., None], "a reward other than 0 or 1")

    def _posterior(self, prior: Parameters, data: Any) -> Parameters:
        outcomes, _ = _outcomes(data)
        return prior[0] + outcomes[..., 0], prior[1] + outcomes[..., 1]

    def _draw(self, posterior: Parameters, who: Members, stream: int) -> Draws:
        laws = gammas(np.stack(posterior, axis=-1), who, stream, normalise=True)
        return {"rewards": laws[..., 0].copy()}

    def _mean(self, posterior: Parameters) -> Draws:
        return {"rewards": posterior[0] / (posterior[0] + posterior[1])}

    def _log_evidence(self, prior: Parameters, data: Any) -> Any:
        outcomes, other = _outcomes(data)
        return np.where(other, -np.inf, dirichlet_evidence(np.stack(prior, -1), outcomes)).sum(
            (-2, -1)
        )

    def simulate_rewards(self, draw: Draws, state: Ints, action: Ints, rng: Any) -> Floats:
        """Rewards of 0 or 1 for these pairs, in the world of one draw."""
        return rng.binomial(1, draw["rewards"][state, action]).astype(float)

    def _atoms(self, data: Any) -> Any:
        return data.visits.sum((-2, -1))

    def _noise(self, draws: Draws) -> Any:
        return "bernoulli"
