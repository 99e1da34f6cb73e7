"""Posteriors with several modes keep them all, at their weights, or fail aloud."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

from bayes_psrl.models.pymc import PyMC, convergence, nuts, smc
from bayes_psrl.models.pymc.proposals import GaussianMixture
from tests.pymc_priors.cases import (
    DISGUISED,
    LEVEL,
    SQUARE,
    assert_follows,
    assert_frequency,
    experience,
    lopsided,
    quadrature,
)


@pytest.mark.parametrize("count", [3, 30, 100_000])
def test_two_modes_match_quadrature(count):
    posterior = SQUARE.condition(experience((0, 0, np.ones(count), 0)))
    draws, diagnostics = posterior.sample_with_diagnostics(400, np.random.default_rng(0))
    grid = np.linspace(-3, 3, 200_001)
    logp = -((grid - 0.5) ** 2) / 2 - count * (grid**2 - 1) ** 2 / 2
    assert_follows(draws["theta"], quadrature(grid, logp))
    assert diagnostics["fallbacks"] == (count > 3)


def test_a_mode_that_smc_drops_is_noticed(monkeypatch):
    run = smc.SMC._run

    def one_sided(*arguments):
        result = run(*arguments)
        return result._replace(particles=abs(result.particles))

    monkeypatch.setattr(smc.SMC, "_run", one_sided)
    monkeypatch.setattr(smc, "EFFORTS", smc.EFFORTS[:1])
    posterior = SQUARE.condition(experience((0, 0, np.ones(1000), 0)))
    theta = posterior.sample(200, np.random.default_rng(0))["theta"]
    assert_frequency(theta > 0, 1 / (1 + np.exp(-1)))


@pytest.mark.parametrize("count", [15, 1000])
def test_chains_that_all_leap_to_one_mode_are_noticed(monkeypatch, count):
    run = nuts.NUTS._run

    def one_sided(*arguments):
        trace = run(*arguments)
        return convergence.of_chains(abs(trace.points), -abs(trace.points[..., 0]))

    monkeypatch.setattr(nuts.NUTS, "_run", one_sided)
    posterior = SQUARE.condition(experience((0, 0, np.ones(count), 0)))
    grid = np.linspace(-3, 3, 200_001)
    logp = -((grid - 0.5) ** 2) / 2 - count * (grid**2 - 1) ** 2 / 2
    assert_follows(posterior.sample(200, np.random.default_rng(0))["theta"], quadrature(grid, logp))


class OwnVariable(type(pt.random.normal)):
    """A user's family may hide a spike within a slab, whatever it is called."""


class Own(pm.Normal):
    rv_op = OwnVariable()


def own_family(n_states, n_actions):
    pm.Deterministic("rewards", pt.ones((n_states, n_actions)) * Own("level", 0, 1))


@pytest.mark.parametrize(
    ("prior", "data", "chains"),
    [
        (DISGUISED, lopsided(), nuts.FEW_CHAINS),
        (PyMC(own_family), experience((0, 0, 0.3, 0)), nuts.CHAINS),
        (SQUARE, experience((0, 0, np.full(50, -1.0), 0)), nuts.FEW_CHAINS),
        *[(SQUARE, experience((0, 0, np.ones(n), 0)), nuts.CHAINS) for n in (3, 30, 100_000)],
    ],
)
def test_only_a_posterior_with_one_hill_gets_few_chains(monkeypatch, prior, data, chains):
    class Started(Exception):
        pass

    def note(_, compiled, starts, *rest):
        raise Started(starts)

    monkeypatch.setattr(nuts.NUTS, "_run", note)
    with pytest.raises(Started) as started:
        prior.condition(data).sample(10, np.random.default_rng(0))
    (starts,) = started.value.args
    assert len(starts) == chains


def test_diagnostics_refuse_one_stray_chain_and_sticky_chains():
    points = np.random.default_rng(0).standard_normal((8, 200, 3))
    logp = -(points**2).sum(axis=-1) / 2
    good = convergence.of_chains(points, logp)
    assert good.passes(400)
    assert not replace(good, divergences=20).passes(400)
    assert not convergence.of_chains(points[:, :10].repeat(20, axis=1), logp).passes(400)
    points[3, :, 1] += 10
    stray = convergence.of_chains(points, logp)
    assert not stray.passes(100)
    assert stray.worst == 1


def test_the_mixture_proposal_reports_the_density_that_it_draws_from():
    rng = np.random.default_rng(0)
    population = rng.standard_normal((600, 2)) @ [[1, 0.5], [0, 1]]
    population[:40] = 2 * population[:40] + [30, 0]
    proposal = GaussianMixture(population)
    points = proposal.rvs(100_000, rng)
    # Under the right density, a box's importance weights add up to its area, wherever it is.
    boxes = [(abs(points - centre) < 1).all(axis=1) for centre in ([0, 0], [30, 1])]
    near, far = (box * np.exp(-proposal.logpdf(points)) for box in boxes)
    assert far.any()
    assert stats.ttest_rel(near, far).pvalue > LEVEL


def every_pair(count, mean, size):
    groups = [(*pair, np.full(count, mean), 0) for pair in np.ndindex(size)]
    return experience(*groups, size=size)


@pytest.mark.slow
@pytest.mark.parametrize("count", [8, 15, 1000])
def test_no_update_loses_a_mode(count):
    posterior = SQUARE.condition(experience((0, 0, np.ones(count), 0)))
    rng = np.random.default_rng(0)
    teams = np.array([posterior.sample(100, rng)["theta"] > 0 for _ in range(40)])
    grid = np.linspace(-3, 3, 200_001)
    logp = -((grid - 0.5) ** 2) / 2 - count * (grid**2 - 1) ** 2 / 2
    weight = 1 - quadrature(grid, logp)(0)
    assert_frequency(teams, weight)
    assert stats.binom(100, weight).sf(teams.sum(axis=1).max() - 1) > LEVEL / len(teams)


@pytest.mark.slow
@pytest.mark.parametrize("sampler", ["auto", "smc"])
def test_a_small_mode_among_many_variables(sampler):
    def build(n_states, n_actions):
        x = pm.NormalMixture("x", w=[0.05, 0.95], mu=[-3, 3], sigma=0.2)
        pm.Deterministic("rewards", x**2 / 9 + pm.Normal("z", shape=(n_states, n_actions)))

    posterior = PyMC(build, sampler=sampler).condition(every_pair(20, 1.0, (5, 3)))
    rng = np.random.default_rng(0)
    assert_frequency(np.array([posterior.sample(200, rng)["x"] < 0 for _ in range(8)]), 0.05)


@pytest.mark.slow
def test_modes_that_differ_in_every_variable():
    def build(n_states, n_actions):
        x = pm.NormalMixture("x", w=[0.3, 0.7], mu=[-3, 3], sigma=0.2)
        pm.Deterministic("rewards", x + pm.Normal("z", 0, 3, shape=(n_states, n_actions)))

    x = PyMC(build).condition(every_pair(10, -0.5, (2, 2))).sample(1000, np.random.default_rng(0))
    left, right = stats.norm([-3, 3], (0.04 + 9.1 / 4) ** 0.5).pdf(-0.5) * [0.3, 0.7]
    assert_frequency(x["x"] < 0, left / (left + right))


@pytest.mark.slow
def test_a_spike_within_a_slab_keeps_both():
    def build(n_states, n_actions):
        parts = [pm.MvNormal.dist(np.zeros(10), chol=sd * np.eye(10)) for sd in (0.1, 1)]
        pm.Deterministic("rewards", pm.Mixture("x", [0.5, 0.5], parts).reshape((1, 10)))

    posterior = PyMC(build).condition(experience((0, 0, 0.3, 0), size=(1, 10)))
    x = posterior.sample(300, np.random.default_rng(0))["x"]
    spike, slab = stats.norm(0, np.hypot(1, [0.1, 1])).pdf(0.3)
    assert_frequency((x**2).mean(axis=1) > 0.25**2, slab / (spike + slab))


@pytest.mark.slow
def test_two_modes_for_every_pair():
    def build(n_states, n_actions):
        pm.NormalMixture(
            "rewards", w=[0.3, 0.7], mu=[-3, 3], sigma=0.3, shape=(n_states, n_actions)
        )

    data = experience((0, 0, np.full(50, 3.0), 0), size=(5, 3))
    high = PyMC(build).condition(data).sample(100, np.random.default_rng(0))["rewards"] > 0
    assert high[:, 0, 0].all()
    assert_frequency(high[:, 1:], 0.7)


@pytest.mark.slow
def test_modes_written_as_a_potential_on_a_flat_variable():
    def build(n_states, n_actions):
        x = pm.Flat("x")
        pm.Potential("prior", pt.logaddexp(-8 * (x + 4) ** 2, np.log(3) - 8 * (x - 4) ** 2))
        pm.Deterministic("rewards", x**2 * np.ones((n_states, n_actions)))

    posterior = PyMC(build).condition(experience((0, 0, 16.0, 0)))
    assert_frequency(posterior.sample(500, np.random.default_rng(0))["x"] > 0, 0.75)


@pytest.mark.slow
def test_an_improper_posterior_is_an_error_that_names_the_variable():
    prior = PyMC(lambda n_states, n_actions: pm.Flat("rewards", shape=(n_states, n_actions)))
    with pytest.raises(RuntimeError, match=r'(?s)worst in "rewards".*make it proper'):
        prior.condition(experience((0, 0, 1.0, 0))).sample(10, np.random.default_rng(0))
