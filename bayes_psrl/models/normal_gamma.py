"""The conjugate prior of Gaussian rewards with unknown noise."""

import dataclasses
from typing import Any

import numpy as np

from .. import _checks as checks
from .._checks import LARGEST_REWARD
from .._compiled.gamma import gammas
from .._compiled.jit import kernel
from .._compiled.moments import MEAN, SS, VISITS
from .._compiled.variates import Members, normals
from .._types import Draws, Floats, Ints
from .conjugate import Conjugate, Parameters
from .dirichlet import concentration
from .gaussian import gaussian_rewards, per_pair, updated

_LEAST_PRECISION = 1e-40  # keeps draws finite under a shape so small that the gamma underflows


@kernel
def _update(
    mean: Floats, count: Floats, shape: Floats, rate: Floats, moments: Floats, out: Floats
) -> None:
    for i in range(len(moments)):
        pair, n = i % len(mean), moments[i, VISITS]
        surprise, share = moments[i, MEAN] - mean[pair], n / (count[pair] + n)
        squares = moments[i, SS] + count[pair] * share * surprise**2
        out[0, i], out[1, i] = mean[pair] + share * surprise, count[pair] + n
        out[2, i], out[3, i] = shape[pair] + n / 2, rate[pair] + squares / 2


@kernel
def _rescale(
    mean: Floats, count: Floats, rate: Floats, rows: Ints, noise_sd: Floats, rewards: Floats
) -> None:
    """Turn gamma variates into ``noise_sd``, and standard normals into ``rewards``."""
    for i, row in enumerate(rows):
        for s in range(mean.shape[1]):
            for a in range(mean.shape[2]):
                sd = np.sqrt(rate[row, s, a] / max(noise_sd[i, s, a], _LEAST_PRECISION))
                reward = mean[row, s, a] + sd / np.sqrt(count[row, s, a]) * rewards[i, s, a]
                noise_sd[i, s, a] = sd
                rewards[i, s, a] = max(-LARGEST_REWARD, min(reward, LARGEST_REWARD))


@dataclasses.dataclass(frozen=True, eq=False, repr=False, init=False)
class NormalGamma(Conjugate):
    """Gaussian rewards of unknown mean and noise. Draws "rewards" and "noise_sd".

    Each pair's precision is Gamma(shape, rate), and its mean reward is Normal(mean, variance
    1 / (pseudo_count * precision)). Parameters broadcast to ``[S, A]``.
    """

    loc: Floats
    pseudo_count: Floats
    shape: Floats
    rate: Floats
    _names = ("loc", "pseudo_count", "shape", "rate")
    _in_kernels = True

    def __init__(
        self, mean: Any = 0.0, pseudo_count: Any = 1.0, shape: Any = 1.0, rate: Any = 1.0
    ) -> None:
        self._set(
            loc=checks.finite("mean", mean),
            pseudo_count=checks.finite("pseudo_count", pseudo_count, "positive"),
            shape=concentration("shape", shape),
            rate=checks.finite("rate", rate, "positive"),
        )

    def _sized(self, n_states: int, n_actions: int) -> Parameters:
        return per_pair(self, self._names, (n_states, n_actions))

    def _posterior(self, prior: Parameters, data: Any) -> Parameters:
        return updated(_update, 4, prior, data)

    def _draw(self, posterior: Parameters, who: Members, stream: int) -> Draws:
        mean, count, shape, rate = posterior
        noise_sd = gammas(shape[..., None], who, stream, normalise=False)[..., 0]
        rewards = normals(np.zeros(mean.shape), np.ones(mean.shape), who, stream)
        _rescale(mean, count, rate, who.rows, noise_sd, rewards)
        return {"rewards": rewards, "noise_sd": noise_sd}

    def _mean(self, posterior: Parameters) -> Draws:
        from scipy.special import poch

        mean, _, shape, rate = posterior  # up to a shape of 1/2, ``mean`` is only the centre
        return {
            "rewards": mean,
            "noise_sd": np.where(shape > 0.5, rate**0.5 * poch(shape, -0.5), np.inf),
        }

    def _log_evidence(self, prior: Parameters, data: Any) -> Any:
        from scipy.special import gammaln

        def log_constant(_: Floats, count: Floats, shape: Floats, rate: Floats) -> Floats:
            return gammaln(shape) - shape * np.log(rate) - np.log(count) / 2

        change = log_constant(*self._posterior(prior, data)) - log_constant(*prior)
        return (change - data.visits * np.log(2 * np.pi) / 2).sum((-2, -1))

    def simulate_rewards(self, draw: Draws, state: Ints, action: Ints, rng: Any) -> Floats:
        """Noisy rewards of these pairs, in the world of one draw."""
        return gaussian_rewards(draw, draw["noise_sd"], state, action, rng)

    def _noise(self, draws: Draws) -> Any:
        return draws["noise_sd"]
