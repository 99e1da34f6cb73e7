"""The laws of Dirichlet and Normal draws: through ``sample``, and as a run makes them."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import betainc, ndtr, ndtri

from bayes_psrl._compiled.philox import PLAN, children
from bayes_psrl._compiled.tiles import unpack
from bayes_psrl._compiled.variates import Members
from bayes_psrl.mdp import Layout
from bayes_psrl.models import Dirichlet, Independent, Normal
from bayes_psrl.models.beliefs import believe
from bayes_psrl.tally import Evidence
from tests.priors.cases import LEVEL, sized

SIZE = 4, 5
# One row for each pair. With 20 pairs, they cross the boundary of a tile.
MIXED = [
    [1e-4, 1, 1e4, 1e9], [1e-4, 1e-4, 1e-4, 1e-4], [1e9, 1e9, 1e9, 1e9], [1e-4, 1e-2, 0.5, 1e9],
    [1, 1, 1, 1], [0.999, 1.001, 2, 3], [0.05, 0.05, 0.1, 0.3], [1e9, 3e8, 1e6, 1e-3],
    [1, 1, 1, 1e5], [7, 30, 200, 0.5], [1, 1, 1, 1], [1e-3, 1e-2, 1e-2, 1], [1e7, 1e7, 1, 0.1],
    [1.5, 1.5, 1.5, 1.5], [0.5, 0.5, 0.5, 0.5], [1e3, 1e3, 1e3, 1], [1, 2, 1, 2], [1e9, 1e9, 1, 1],
    [10, 10, 10, 10], [1e-4, 1e9, 1e9, 0.9],
]  # fmt: skip
ALPHAS = {
    "mixed": np.reshape(MIXED, (*SIZE, 4)),
    "none below 1": np.maximum(np.reshape(MIXED, (*SIZE, 4)), 1),
    "flat": np.ones((*SIZE, 4)),
}
FLOOR = 1e-17  # single precision flushes smaller probabilities to 0


def through_sample(model, n):
    return sized(model, SIZE).sample(n, np.random.default_rng(0))


def through_seeds(model, n):
    return sized(model, SIZE).sample_seeded(np.arange(n))


def through_the_loop(model, n):
    belief = believe(model, Evidence(1, Layout(*SIZE)), thrifty=True)
    belief.update(np.array([0]))
    seeds = children(np.zeros(1, np.uint64), PLAN, np.arange(n))
    draws = belief.draw(Members(np.zeros(n, np.int64), seeds))
    assert draws["transitions"].dtype == np.float32
    return draws | {"transitions": unpack(draws["transitions"], *SIZE)}


def uniforms(rows, alpha):
    """Each cell's quantile in its Beta law; where it cannot be resolved, a random one of those."""
    others = rows @ (1 - np.eye(4))  # 1 - rows, with all its digits
    rest = alpha @ (1 - np.eye(4))
    small = rows < others
    least, own, other = (
        np.where(small, rows, others),
        *np.where(small, [[alpha], [rest]], [[rest], [alpha]]),
    )
    u = betainc(own, other, np.maximum(least, FLOOR))
    u *= np.where(least < FLOOR, np.random.default_rng(1).random(u.shape), 1)
    return np.where(small, u, 1 - u).reshape(len(rows), -1)


def assert_uniform(u):
    """In each cell's bulk and tails, in the far tails of all, and between successive agents."""
    n, cells = u.shape
    assert stats.kstest(u, "uniform").pvalue.min() > LEVEL / cells
    for tail in u, 1 - u:
        for chance in 1e-2, 1e-3, 1e-4:
            hits = (tail < chance).sum(0)
            law = stats.binom(n, chance)
            assert np.minimum(law.cdf(hits), law.sf(hits - 1)).min() > LEVEL / cells
    assert_unrelated(u[:-1:2], u[1::2], np.ones((cells, cells), bool))


def assert_unrelated(u, v, pairs):
    for score in (lambda x: x), (lambda x: np.abs(x - 0.5)):
        z = stats.zscore(score(u)).T @ stats.zscore(score(v)) / np.sqrt(len(u))
        assert np.abs(z[pairs]).max() < -ndtri(LEVEL / pairs.sum())


def assert_laws(draws, alpha, mean, sd):
    rows = draws["transitions"]
    assert np.abs(rows.sum(-1) - 1).max() < 1e-6
    normal = ndtr((draws["rewards"] - mean) / sd).reshape(len(rows), -1)
    u = np.hstack([uniforms(rows, alpha), normal])
    assert_uniform(u)
    unit = np.concatenate([np.arange(20).repeat(4), 20 + np.arange(20)])
    assert_unrelated(u, u, unit[:, None] != unit)
    # Within a row, the share of two cells is independent of how it splits between them.
    full = alpha.min(-1) >= 0.5
    share = rows[:, full, 0] + rows[:, full, 1]
    split = rows[:, full, :2].min(-1) / share
    share = np.minimum(share, rows[:, full, 2:].sum(-1))
    ranks = (stats.rankdata(x, axis=0) / len(x) for x in (share, split))
    assert_unrelated(*ranks, np.eye(full.sum(), dtype=bool))


@pytest.mark.parametrize("n", [4_000, pytest.param(50_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("route", "name"),
    [
        (through_sample, "mixed"),
        (through_seeds, "mixed"),
        *((through_the_loop, name) for name in ALPHAS),
    ],
)
def test_draws_follow_their_laws(route, name, n):
    mean, sd = np.linspace(-1e6, 1e6, 20).reshape(SIZE), np.logspace(-4, 9, 20).reshape(SIZE)
    draws = route(Independent(Dirichlet(ALPHAS[name]), Normal(mean, sd)), n)
    assert_laws(draws, ALPHAS[name], mean, sd)


def numpy_draws(alpha, n=4000, gamma=None):
    rng = np.random.default_rng(0)
    shape = (n, *alpha.shape)
    logs = np.log(rng.standard_gamma(alpha + 1, shape)) - rng.exponential(size=shape) / alpha
    rows = np.exp(logs - logs.max(-1, keepdims=True)) if gamma is None else gamma(alpha, rng, shape)
    return {
        "transitions": rows / rows.sum(-1, keepdims=True),
        "rewards": rng.normal(size=shape[:3]),
    }


def wilson_hilferty(alpha, rng, shape):
    """Marsaglia and Tsang's proposal, never rejected."""
    d = alpha - 1 / 3
    return d * np.abs(1 + rng.normal(size=shape) / np.sqrt(9 * d)) ** 3


def spoiled(name, change):
    draws = numpy_draws(ALPHAS["flat"])
    return draws | {name: change(draws[name])}


WRONG = {
    "underflow": (
        "mixed",
        lambda: numpy_draws(
            ALPHAS["mixed"], gamma=lambda a, rng, shape: rng.standard_gamma(a, shape) + 1e-300
        ),
    ),
    "no rejection": ("flat", lambda: numpy_draws(ALPHAS["flat"], gamma=wilson_hilferty)),
    "short tails": ("flat", lambda: spoiled("rewards", lambda x: x.clip(-2.3, 2.3))),
    "agents in pairs": (
        "flat",
        lambda: spoiled("transitions", lambda x: x[np.arange(len(x)) // 2]),
    ),
    "cells alike": ("flat", lambda: spoiled("rewards", lambda x: x[:, [0, 1, 2, 0]])),
}


def test_numpy_passes_the_same_tests():
    assert_laws(numpy_draws(ALPHAS["mixed"]), ALPHAS["mixed"], 0, 1)


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_sampler_fails_them(name):
    alpha, make = WRONG[name]
    draws = make()
    with pytest.raises(AssertionError):
        assert_laws(draws, ALPHAS[alpha], 0, 1)


@pytest.mark.slow
def test_normal_tails_far_out():
    z = through_sample(Normal(), 1_000_000)["rewards"].ravel()
    for cut in 3, 4, 4.5, 5:
        for tail in z, -z:
            assert stats.binomtest(int((tail > cut).sum()), z.size, ndtr(-cut)).pvalue > LEVEL
