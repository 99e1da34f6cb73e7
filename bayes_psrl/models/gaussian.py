"""The conjugate prior of Gaussian rewards with known noise, and what other reward priors share."""

import dataclasses
from typing import Any

import numpy as np

from .. import _checks as checks
from .._compiled.jit import kernel
from .._compiled.moments import MEAN, VISITS
from .._compiled.variates import Members, normals
from .._types import Draws, Floats, Ints
from .conjugate import Conjugate, Parameters

_LONG_LOOP = 512  # turns, beside which a loop's scalar start and end are nothing
_LARGEST_RATIO = 1e100  # of prior sd to noise sd; it keeps the weight of the data finite


def gaussian_rewards(draw: Draws, sd: Any, state: Ints, action: Ints, rng: Any) -> Floats:
    means = draw["rewards"]
    return rng.normal(means[state, action], np.broadcast_to(sd, means.shape)[state, action])


def per_pair(model: Any, names: tuple[str, ...], shape: tuple[int, int]) -> Parameters:
    """A model's parameters, each spread to [S, A]."""
    kind, words = type(model).__name__, {"loc": "mean"}
    return tuple(
        checks.broadcast(f"the {kind} prior's {words.get(name, name)}", getattr(model, name), shape)
        for name in names
    )


def updated(update: Any, n_fields: int, prior: Parameters, data: Any) -> Parameters:
    """The posterior from a kernel ``update(*prior, moments[N, 3], out[field, N])``.

    The kernel reads the flat prior over and over. A short one is repeated, to fill vectors.
    """
    shape = data.moments.shape[:-1]
    moments = data.moments if len(shape) > 2 else data.moments.copy()  # as writable as a tally's
    out = np.empty((n_fields, *shape))
    times = 1 + min(_LONG_LOOP, out[0].size - 1) // prior[0].size
    flat = [field[None].repeat(times, 0).ravel() for field in prior]
    update(*flat, moments.reshape(-1, 3), out.reshape(n_fields, -1))
    return tuple(out)


@kernel
def _shrink(mean: Floats, sd: Floats, noise_sd: Floats, moments: Floats, out: Floats) -> None:
    for start in range(0, len(moments), len(mean)):
        seen, new_mean, new_sd = moments[start:].flat, out[0, start:], out[1, start:]
        for i in range(min(len(mean), len(new_sd))):
            weight = seen[3 * i + VISITS] * min(sd[i] / noise_sd[i], _LARGEST_RATIO) ** 2
            left = 1 / (1 + weight)  # the prior's share of the posterior precision
            new_mean[i] = left * (mean[i] + weight * seen[3 * i + MEAN])
            new_sd[i] = sd[i] * np.sqrt(left)


@dataclasses.dataclass(frozen=True, eq=False, repr=False, init=False)
class Normal(Conjugate):
    """Each pair's mean reward is Normal(mean, sd), seen through Gaussian noise. Draws "rewards".

    Parameters broadcast to ``[S, A]``; an ``sd`` of 0 marks a reward as known. Every model has a
    method ``mean()``, so the parameter of that name is ``parameters["mean"]``, or ``loc``.
    """

    loc: Floats
    sd: Floats
    noise_sd: Floats
    _names = ("loc", "sd")
    _in_kernels = True

    def __init__(self, mean: Any = 0.0, sd: Any = 1.0, noise_sd: Any = 1.0) -> None:
        self._set(
            loc=checks.finite("mean", mean),
            sd=checks.finite("sd", sd, "non-negative"),
            noise_sd=checks.finite("noise_sd", noise_sd, "positive"),
        )

    def _sized(self, n_states: int, n_actions: int) -> Parameters:
        return per_pair(self, ("loc", "sd", "noise_sd"), (n_states, n_actions))

    def _posterior(self, prior: Parameters, data: Any) -> Parameters:
        return updated(_shrink, 2, prior, data)

    def _draw(self, posterior: Parameters, who: Members, stream: int) -> Draws:
        return {"rewards": normals(posterior[0], posterior[1], who, stream)}

    def _mean(self, posterior: Parameters) -> Draws:
        return {"rewards": posterior[0]}

    def _log_evidence(self, prior: Parameters, data: Any) -> Any:
        mean, sd, noise_sd = prior
        return normal_evidence(mean, sd, noise_sd, data).sum((-2, -1))

    def simulate_rewards(self, draw: Draws, state: Ints, action: Ints, rng: Any) -> Floats:
        """Noisy rewards of these pairs, in the world of one draw."""
        return gaussian_rewards(draw, self.noise_sd, state, action, rng)

    def _noise(self, draws: Draws) -> Any:
        return self.noise_sd


def normal_evidence(mean: Floats, sd: Any, noise_sd: Floats, data: Any) -> Floats:
    """The log density of each pair's rewards, with its mean integrated out."""
    n, noise = data.visits, noise_sd**2
    widening = 1 + n * sd**2 / noise
    squares = data.reward_ss + n * (data.reward_mean - mean) ** 2 / widening
    return -(n * np.log(2 * np.pi * noise) + np.log(widening) + squares / noise) / 2
