"""Variables that leave the graph: integrated out for the sampler, then drawn exactly.

This is exact when the variable is itself "transitions" or "rewards" and nothing else in the
density depends on it. The sampler then sees only its parameters, if they are random at all.
"""

from collections.abc import Sequence
from typing import ClassVar, Protocol

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ...experience import Experience
from .graph import Graph, depends, original
from .likelihood import Data, sample_mean_logp, where_seen
from .runtime import Tensor

_STIRLING = 1e6  # the base from which the series is the more exact


class Conjugate(Protocol):
    """A prior family whose posterior and marginal likelihood are closed forms."""

    distribution: ClassVar[type]

    def log_marginal(self, parameters: Sequence[Tensor], data: Data) -> Tensor:
        """The likelihood with the variable integrated out, up to a constant."""

    def draw(
        self, parameters: Sequence[np.ndarray], experience: Experience, rng: np.random.Generator
    ) -> np.ndarray:
        """One posterior draw for each draw of the parameters."""


def log_rising(base: Tensor, count: Tensor) -> Tensor:
    """log Γ(base + count) - log Γ(base).

    At a vast base that difference rounds to 0, a false mode that traps chains, so Stirling's
    series serves there.
    """
    large = pt.maximum(base, _STIRLING)
    series = (large - 0.5) * pt.log1p(count / large) + count * (pt.log(large + count) - 1)
    return pt.switch(base > _STIRLING, series, pt.gammaln(base + count) - pt.gammaln(base))


class DirichletRows:
    """Transitions with parameters (α,)."""

    distribution: ClassVar[type] = pm.Dirichlet

    def log_marginal(self, parameters: Sequence[Tensor], data: Data) -> Tensor:
        """The Dirichlet-multinomial density."""
        (alpha,) = parameters
        logp = log_rising(alpha.ravel()[data["seen"]], data["counts"]).sum()
        logp -= log_rising(where_seen(data["visits"], alpha.sum(axis=-1)), data["visits"]).sum()
        return pt.switch(pt.any(alpha < 0), -np.inf, logp)

    def draw(
        self, parameters: Sequence[np.ndarray], experience: Experience, rng: np.random.Generator
    ) -> np.ndarray:
        """Normalised gammas, in log space as G(α) = G(α + 1) U^(1/α). A blank row stays so."""
        _refuse_negative(parameters[0], 'the concentration of "transitions"')
        alpha = parameters[0] + experience.counts
        logs = np.log(rng.standard_gamma(alpha + 1)) - rng.standard_exponential(alpha.shape) / alpha
        weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
        return np.nan_to_num(weights / weights.sum(axis=-1, keepdims=True), copy=False)


class NormalMeans:
    """Mean rewards with parameters (mean, sd, noise_sd)."""

    distribution: ClassVar[type] = pm.Normal

    def log_marginal(self, parameters: Sequence[Tensor], data: Data) -> Tensor:
        """Each sample mean is normal, with the prior's variance plus its own."""
        mean, sd, noise_sd = parameters
        return pt.switch(pt.any(sd < 0), -np.inf, sample_mean_logp(mean, sd, noise_sd, data))

    def draw(
        self, parameters: Sequence[np.ndarray], experience: Experience, rng: np.random.Generator
    ) -> np.ndarray:
        """Shrink each sample mean towards the prior's."""
        mean, sd, noise_sd = parameters
        _refuse_negative(sd, 'the sigma of "rewards"')
        ratio = np.where(experience.visits > 0, experience.visits * (sd / noise_sd) ** 2, 0)
        centre = mean + (experience.reward_mean - mean) * ratio / (1 + ratio)
        return centre + sd / np.sqrt(1 + ratio) * rng.standard_normal(centre.shape)


def _refuse_negative(draws: np.ndarray, name: str) -> None:
    if (draws < 0).any():
        state, action = np.argwhere(draws < 0)[0, 1:3]
        raise ValueError(f"{name} is negative at (s, a) = ({state}, {action})")


class Leaf:
    """A free variable of a conjugate family, with its parameters at its own shape."""

    def __init__(self, family: Conjugate, rv: Tensor, shape: Sequence[int], *more: Tensor) -> None:
        self.family, self.rv = family, rv
        self.parameters = {
            f"{rv.name}[{position}]": pt.broadcast_to(pt.cast(parameter, "float64"), shape)
            for position, parameter in enumerate([*rv.owner.op.dist_params(rv.owner), *more])
        }


def find_leaf(
    graph: Graph, name: str, family: Conjugate, others: Sequence[Tensor], *more: Tensor
) -> Leaf | None:
    """Take `name` out if it is a free variable of `family` that no term and no `others` use."""
    rv = original(graph.variables[name])
    if rv not in graph.model.free_RVs or not isinstance(rv.owner.op, family.distribution):
        return None
    terms = [term for term in graph.terms if term is not rv]
    if depends([*terms, *others, *more], [rv]) or not graph.has_plain_transform(rv):
        return None
    return Leaf(family, rv, graph.shapes[name], *more)
