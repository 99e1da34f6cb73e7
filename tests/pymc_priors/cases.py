"""Models that several test files share, so that each compiles once, and ways to judge draws."""

import numpy as np
import pymc as pm
from scipy import stats

from bayes_psrl.experience import Experience
from bayes_psrl.models.pymc import PyMC

S, A = 3, 2
LEVEL = 1e-5  # of each statistical test, so that a right sampler fails the suite 1 time in 500
EMPTY = Experience.empty(S, A)


def experience(*groups, size=(S, A)):
    """Pool groups of (state, action, rewards, next_states), whose members broadcast."""
    columns = zip(
        *(np.broadcast_arrays(*map(np.atleast_1d, group)) for group in groups), strict=True
    )
    return Experience.from_arrays(
        *map(np.concatenate, columns), n_states=size[0], n_actions=size[1]
    )


def lopsided():
    """Pairs with 100,000, 7, 1 and no observations; state 0 never leads to state 2."""
    rng = np.random.default_rng(0)
    return experience(
        (0, 0, rng.normal(0.7, 2, 100_000), rng.choice(2, 100_000, p=[0.3, 0.7])),
        (1, 1, rng.normal(-1, 2, 7), [0, 0, 2, 2, 2, 2, 2]),
        (2, 0, 3.0, 1),
    )


def assert_follows(draws, cdf):
    """Kolmogorov–Smirnov, which assumes independent draws and so tests that too."""
    assert stats.kstest(draws, cdf).pvalue > LEVEL


def assert_frequency(hits, probability):
    assert stats.binomtest(int(hits.sum()), hits.size, probability).pvalue > LEVEL


def quadrature(grid, log_density):
    """The distribution function of an unnormalised density on an even grid."""
    mass = np.exp(log_density - log_density.max())
    return lambda x: np.interp(x, grid, (mass.cumsum() - mass / 2) / mass.sum())


SUPPORT = np.ones((S, A, S))
SUPPORT[0, :, 2] = 0
SUPPORT[2, 1] = 0  # a forbidden pair


def conjugate(n_states, n_actions):
    pm.modelcontext(None).add_coords({"place": ["a", "b", "c"], "move": [0, 1], "to": [0, 1, 2]})
    alpha = pm.Data("alpha", 0.5 * SUPPORT)
    rows = pm.Dirichlet("rows", alpha, dims=("place", "move", "to"))
    pm.Deterministic("transitions", rows)
    pm.Deterministic("returns", rows[..., 0].sum())
    pm.Normal("rewards", 1, 3, shape=(n_states, n_actions))


def disguised(n_states, n_actions):
    """A conjugate prior written so that it must go to NUTS. Each row has two outcomes."""
    first = pm.Beta("first", 0.5, 0.5, shape=(n_states, n_actions, 1))
    other = np.eye(n_states)[[1, 2, 1]][:, None]
    rows = first * (np.eye(n_states)[0] - other) + other
    pm.Deterministic("transitions", rows + np.where(SUPPORT.any(-1, keepdims=True), 0, np.nan))
    pm.Deterministic("rewards", 1 + 3 * pm.Normal("z", shape=(n_states, n_actions)))


def square(n_states, n_actions):
    """The data see only θ², so the posterior has two modes, which the prior weighs unequally."""
    theta = pm.Normal("theta", 0.5, 1)
    pm.Deterministic("rewards", theta**2 * np.ones((n_states, n_actions)))


CONJUGATE = PyMC(conjugate, noise_sd=2)
DISGUISED = PyMC(disguised, noise_sd=2)
SQUARE = PyMC(square)
