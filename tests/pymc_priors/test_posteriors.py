"""Every route against a closed form or quadrature."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytensor.compile.ops import wrap_py
from scipy import stats

from bayes_psrl.models.pymc import PyMC
from tests.pymc_priors.cases import (
    CONJUGATE,
    DISGUISED,
    EMPTY,
    LEVEL,
    SUPPORT,
    A,
    S,
    assert_follows,
    assert_frequency,
    experience,
    lopsided,
    quadrature,
)

N = 2000


def draw(prior, data, n=N):
    return prior.condition(data).sample(n, np.random.default_rng(0))


def assert_normal_rewards(rewards, data):
    """The posterior of N(1, 3²) means under noise of sd 2."""
    precision = 1 / 9 + data.visits / 4
    mean = (1 / 9 + data.visits * data.reward_mean / 4) / precision
    for pair in np.ndindex(S, A):
        assert_follows(rewards[:, *pair], stats.norm(mean[pair], precision[pair] ** -0.5).cdf)


def assert_dirichlet_rows(transitions, alpha):
    for index in np.ndindex(alpha.shape):
        if alpha[index] > 0:
            rest = alpha[index[:2]].sum() - alpha[index]
            assert_follows(transitions[:, *index], stats.beta(alpha[index], rest).cdf)
        elif alpha[index[:2]].any():
            assert not transitions[:, *index].any()


@pytest.mark.parametrize("data", [EMPTY, lopsided()], ids=["prior", "posterior"])
def test_closed_forms(data):
    draws = draw(CONJUGATE, data)
    assert_dirichlet_rows(draws["transitions"], 0.5 * SUPPORT + data.counts)
    assert_normal_rewards(draws["rewards"], data)
    assert not draws["transitions"][:, 2, 1].any()
    np.testing.assert_allclose(draws["returns"], draws["rows"][..., 0].sum(axis=(1, 2)))


@pytest.mark.parametrize("data", [EMPTY, lopsided()], ids=["prior", "posterior"])
def test_nuts_with_empty_and_huge_rows_and_structural_zeros(data):
    draws = draw(DISGUISED, data)
    support = (np.eye(S)[0] + np.eye(S)[[1, 2, 1]][:, None]) * SUPPORT.any(-1, keepdims=True)
    assert DISGUISED.condition(data).routes["first"] == "NUTS"
    assert_dirichlet_rows(draws["transitions"], 0.5 * support + data.counts)
    assert_normal_rewards(draws["rewards"], data)


def test_single_draws_follow_the_posterior():
    posterior, rng = DISGUISED.condition(lopsided()), np.random.default_rng(0)
    rewards = np.concatenate([posterior.sample(1, rng)["rewards"] for _ in range(100)])
    assert_normal_rewards(rewards, lopsided())


def test_agents_of_one_team_get_independent_draws():
    # Correlated draws would spread a team's mean by more than sd / √n.
    posterior, rng = DISGUISED.condition(lopsided()), np.random.default_rng(0)
    teams = np.array([posterior.sample(50, rng)["first"].reshape(50, -1) for _ in range(60)])
    means = (teams.mean(axis=1) - teams.mean(axis=(0, 1))) / teams.std(axis=(0, 1))
    assert 50 * (means**2).sum() < stats.chi2(59 * means.shape[1]).isf(LEVEL)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.floats(-1e6, 1e6), st.integers(1, 3000), st.integers(0, 3000))
def test_any_location_and_count(mean, count, other):
    data = experience((0, 1, np.full(count, mean), 0), (1, 0, np.zeros(other), 2))
    assert_normal_rewards(draw(CONJUGATE, data, 300)["rewards"], data)


def test_tiny_concentrations_give_each_vertex_equally_often():
    prior = PyMC(lambda s, a: pm.Dirichlet("transitions", np.full((s, a, s), 1e-4)))
    rows = draw(prior, experience((0, 0, 0.0, [0, 1, 2])))["transitions"][:, 1:]
    np.testing.assert_allclose(rows.sum(axis=-1), 1)
    assert_frequency(rows.argmax(axis=-1) == 0, 1 / 3)


def test_discrete_choice_matches_enumeration():
    levels, weights = np.array([0.0, 0.4, 1.0]), np.array([0.2, 0.3, 0.5])

    def which(n_states, n_actions):
        k = pm.Categorical("k", weights)
        pm.Deterministic("rewards", pt.as_tensor(levels)[k] * np.ones((n_states, n_actions)))

    posterior = PyMC(which).condition(experience((0, 0, [0.1, 0.6, 0.2], 0)))
    k = posterior.sample(N, np.random.default_rng(0))["k"]
    exact = weights * np.exp(-3 * (levels - 0.3) ** 2 / 2)
    assert posterior.routes["k"] == "SMC"
    for value in range(3):
        assert_frequency(k == value, exact[value] / exact.sum())


@pytest.mark.slow
def test_inferred_noise_under_a_collapsed_hierarchy():
    def build(n_states, n_actions):
        pm.Normal("rewards", 0, pm.HalfNormal("spread"), shape=(n_states, n_actions))
        pm.HalfNormal("noise_sd", 3)

    groups = [(0, 0, [1.0, 4.0, -1.0, 2.5], 0), (1, 1, [-2.0, 0.5], 0), (2, 0, [0.3], 0)]
    posterior = PyMC(build).condition(experience(*groups))
    draws = posterior.sample(N, np.random.default_rng(0))
    spread, noise = np.linspace(0.005, 5, 500), np.linspace(0.01, 12, 600)
    logp = -(spread[:, None] ** 2) / 2 - noise**2 / 18
    for _, _, y, _ in groups:
        cov = spread[:, None, None, None] ** 2 + noise[:, None, None] ** 2 * np.eye(len(y))
        logp -= (np.linalg.slogdet(cov).logabsdet + np.linalg.inv(cov) @ y @ y) / 2
    assert posterior.routes == {"rewards": "collapsed", "noise_sd": "NUTS", "spread": "NUTS"}
    assert_follows(draws["spread"], quadrature(spread, np.log(np.exp(logp).sum(axis=1) + 1e-300)))
    assert_follows(draws["noise_sd"], quadrature(noise, np.log(np.exp(logp).sum(axis=0) + 1e-300)))


@pytest.mark.slow
@pytest.mark.parametrize("data", [EMPTY, lopsided()], ids=["prior", "posterior"])
def test_a_potential_on_a_dirichlet_counts(data):
    alpha = np.ones((S, A, S)) + np.array([3, 0, 0]) + data.counts
    assert_dirichlet_rows(draw(TILTED, data, 200)["transitions"], alpha)


def tilted(n_states, n_actions):
    rows = pm.Dirichlet("transitions", np.ones((n_states, n_actions, n_states)))
    pm.Potential("tilt", 3 * pt.log(rows[..., 0]))


TILTED = PyMC(tilted)


@pytest.mark.slow
def test_rewards_inform_the_transitions_that_they_depend_on():
    def coupled(n_states, n_actions):
        rows = pm.Dirichlet("transitions", np.ones((n_states, n_actions, n_states)))
        pm.Normal("rewards", 5 * rows[..., 0], 0.5)

    grid = np.linspace(0.0005, 0.9995, 1000)
    logp = stats.beta(1, 4).logpdf(grid) + stats.norm(5 * grid, 0.75**0.5).logpdf(4)
    draws = draw(PyMC(coupled), experience((0, 0, [4.0, 4.0], [1, 2])))
    assert_follows(draws["transitions"][:, 0, 0, 0], quadrature(grid, logp))


@pytest.mark.slow
def test_the_users_own_observations_count_without_experience():
    def build(n_states, n_actions):
        level = pm.Normal("level")
        pm.Normal("survey", level, observed=pm.Data("answers", [2.0, 3.0, 4.0]))
        pm.Normal("rewards", level, 1, shape=(n_states, n_actions))

    draws = draw(PyMC(build), EMPTY)
    assert set(draws) == {"level", "rewards"}
    assert_follows(draws["rewards"][:, 0, 0], stats.norm(9 / 4, 1.25**0.5).cdf)


@pytest.mark.slow
def test_an_ordered_transform_is_part_of_the_prior():
    def build(n_states, n_actions):
        ordered = pm.distributions.transforms.ordered
        levels = pm.Normal("levels", shape=2, transform=ordered, initval=[-1, 1])
        pm.Deterministic("rewards", levels * np.ones((n_states, n_actions)))

    assert_follows(draw(PyMC(build), EMPTY)["levels"][:, 1], lambda x: stats.norm.cdf(x) ** 2)


@pytest.mark.slow
def test_a_function_without_a_gradient():
    @wrap_py(itypes=[pt.dscalar], otypes=[pt.dscalar])
    def double(x):
        return np.asarray(2 * x)

    def build(n_states, n_actions):
        pm.Deterministic("rewards", double(pm.Normal("x")) * np.ones((n_states, n_actions)))

    posterior = PyMC(build).condition(experience((0, 0, 1.0, 0)))
    assert posterior.routes["x"] == "SMC"
    x = posterior.sample(200, np.random.default_rng(0))["x"]
    assert_follows(x, stats.norm(0.4, 0.2**0.5).cdf)


@pytest.mark.slow
def test_many_discrete_variables():
    def sparse(n_states, n_actions):
        pays = pm.Bernoulli("pays", 0.2, shape=(n_states, n_actions))
        pm.Deterministic("rewards", pays * pm.Normal("size", 0, 3, shape=(n_states, n_actions)))

    data = lopsided()
    posterior = PyMC(sparse, noise_sd=2).condition(data)
    pays = posterior.sample(500, np.random.default_rng(0))["pays"]
    variance = 4 / np.maximum(data.visits, 1e-12)
    evidence = [stats.norm(0, (v + variance) ** 0.5).logpdf(data.reward_mean) for v in (0, 9)]
    exact = 1 / (1 + 4 * np.exp(evidence[0] - evidence[1]))
    assert posterior.routes["pays"] == "Metropolis"
    for pair in np.ndindex(S, A):
        assert_frequency(pays[:, *pair] == 1, exact[pair])
