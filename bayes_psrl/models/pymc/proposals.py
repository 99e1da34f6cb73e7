"""What PyMC's gradient-free samplers need in order to cross between modes safely."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import logsumexp

SPLITS = 3  # a population is halved at most this many times
SEPARATED = 0.74  # the share of variance between two halves; a Gaussian's best is 0.64


class GaussianMixture:
    """An independence proposal with one component for each cluster of a population.

    A single Gaussian all but never reaches a small mode, whose particles then stop moving and die
    out. So small clusters get more than their share here, and borrow shape from the others.
    """

    def __init__(self, population: np.ndarray) -> None:
        clusters = _clusters(population, SPLITS)
        self._means = np.array([cluster.mean(axis=0) for cluster in clusters])
        scatter = np.array(
            [(c - m).T @ (c - m) for c, m in zip(clusters, self._means, strict=True)]
        )
        sizes = np.array([len(cluster) for cluster in clusters])
        pooled = scatter.sum(axis=0) / sizes.sum()
        pooled += np.diag(1e-9 * pooled.diagonal() + 1e-20)
        borrowed = len(pooled) ** 2
        covariances = (scatter + borrowed * pooled) / (sizes + borrowed)[:, None, None]
        self._factors = np.linalg.cholesky(covariances)
        self._weights = np.sqrt(sizes) / np.sqrt(sizes).sum()

    def rvs(self, size: int, random_state: np.random.Generator) -> np.ndarray:
        """Draw points."""
        which = random_state.choice(len(self._weights), size, p=self._weights)
        points = random_state.standard_normal((size, self._means.shape[1]))
        for component, factor in enumerate(self._factors):
            points[which == component] @= factor.T
        return points + self._means[which]

    def logpdf(self, points: np.ndarray) -> np.ndarray:
        """The log density at points, up to a constant."""
        scores = np.linalg.solve(self._factors, points.T - self._means[:, :, None])
        heights = np.log(self._weights) - np.linalg.slogdet(self._factors).logabsdet
        return logsumexp(heights[:, None] - (scores**2).sum(axis=1) / 2, axis=0)


def _clusters(points: np.ndarray, splits: int) -> list[np.ndarray]:
    """Cut at the threshold, on any coordinate, that best separates two groups; then recur."""
    n = len(points)
    if splits == 0 or n < 8:
        return [points]
    ordered = np.sort(points, axis=0)
    left = np.arange(1, n)[:, None]
    between = (ordered - points.mean(axis=0)).cumsum(axis=0)[:-1] ** 2 / (left * (n - left))
    share = np.where(ordered[1:] > ordered[:-1], between / points.var(axis=0), 0)
    last, axis = np.unravel_index(share.argmax(), share.shape)
    if share[last, axis] < SEPARATED:
        return [points]
    below = points[:, axis] <= ordered[last, axis]
    return _clusters(points[below], splits - 1) + _clusters(points[~below], splits - 1)


class Differences:
    """A symmetric proposal: the difference of two members of a population [member, coordinate].

    Members of one mode give a step of that mode's size, and members of two a jump from one to
    the other (ter Braak 2006). Half of the steps are shrunk, by up to `10**decades`.
    """

    def __init__(self, population: np.ndarray, decades: float) -> None:
        self._population, self._decades = population, decades

    def __call__(self, num_draws: int | None = None, *, rng: np.random.Generator) -> np.ndarray:
        """Propose one step, or `num_draws` of them."""
        first, second = (rng.integers(len(self._population), size=num_draws) for _ in range(2))
        shrink = 10 ** np.minimum(0, rng.uniform(-self._decades, self._decades, num_draws))
        return (self._population[first] - self._population[second]) * np.expand_dims(shrink, -1)


def guarded(logp: Callable[..., Any]) -> Callable[..., float]:
    """Reject proposals that give NaN, or that take a discrete index out of its range."""

    def call(*points: np.ndarray) -> float:
        try:
            value = float(logp(*points))
        except IndexError:
            return -np.inf
        return value if value < np.inf else -np.inf

    return call
