"""Nominal 95% intervals must cover at least 92% of the time.

A pool of simulated replicates stands for the population, so the truth is known exactly, and each
experiment draws from it with replacement. Experiments are laid side by side as separate learners.
"""

import numpy as np
import pytest

import bayes_psrl as bp
from bayes_psrl import envs, learners
from bayes_psrl.analysis import compare, scaling, summary

SIZES = [1, 3, 10, 30]


def coverage(table, name, truth):
    return ((table[f"{name}_lb"] <= truth) & (truth <= table[f"{name}_ub"])).mean()


def experiments(pool, count, replicates):
    """Draw [experiment, ..., replicate] from a pool [..., replicate]."""
    picks = np.random.default_rng(0).integers(pool.shape[-1], size=(count, replicates))
    return np.moveaxis(pool[..., picks], -2, 0)


def names(count):
    return [str(i) for i in range(count)]


def final_regret(*arguments, **options):
    return bp.run(*arguments, seed=0, progress=False, **options).regret.isel(step=-1).to_numpy()


@pytest.fixture(scope="module")
def episodic():
    pair = {"own": learners.PSRL(), "shared": learners.PSRL(draws="shared")}
    setting = bp.Episodic(horizon=10, episodes=20)
    return final_regret(envs.RandomMDP(5, 5), pair, setting, n_agents=SIZES, replicates=1000)


# 1,000 experiments put 92% four standard errors below the nominal level.
@pytest.fixture(params=[1000, pytest.param(5000, marks=pytest.mark.slow)])
def count(request):
    return request.param


def test_means(planted, episodic, count):
    pool = episodic[0, 2:3]
    table = summary(planted(experiments(pool, count, 50), names(count)))
    assert 0.92 <= coverage(table, "mean", pool.mean()) <= 0.98


def test_paired_differences_and_ratios(planted, episodic, count):
    own, shared = pool = episodic[:, 2]
    side_by_side = experiments(pool, count, 50).swapaxes(0, 1)
    table = compare(planted(side_by_side, n_agents=range(1, count + 1)))
    assert 0.92 <= coverage(table, "difference", (own - shared).mean()) <= 0.98
    assert 0.92 <= coverage(table, "ratio", own.mean() / shared.mean()) <= 0.98
    assert coverage(table, "p_better", (own < shared).mean()) >= 0.92


@pytest.mark.slow
def test_exponents_and_speedups(planted, episodic):
    means = episodic[0].mean(axis=-1)
    table = scaling(planted(experiments(episodic[0], 3000, 50), names(3000), SIZES))
    slope = np.polyfit(np.log(SIZES), np.log(means), 1)[0]
    assert 0.92 <= coverage(table, "exponent", slope) <= 0.98
    assert 0.92 <= coverage(table, "speedup", means[0] / means[-1]) <= 0.98


@pytest.mark.slow
def test_planted_floors(planted):
    rng, n = np.random.default_rng(0), 4.0 ** np.arange(5)
    noise = rng.gamma(10, 0.1, (1000, 1, 50)) * rng.gamma(25, 0.04, (1000, 5, 50))
    table = scaling(planted((10 + 100 / np.sqrt(n))[:, None] * noise, names(1000)))
    assert coverage(table, "floor", 10) >= 0.92
    assert coverage(table, "excess_exponent", -0.5) >= 0.92
    no_floor = scaling(planted((100 / np.sqrt(n))[:, None] * noise, names(1000)))
    assert no_floor["floor"].notna().mean() <= 0.05


@pytest.mark.slow
def test_means_of_heavy_tailed_regret(planted):
    learner, setting = learners.PSRL(draws="shared"), bp.Continuing(1000)
    pool = final_regret(envs.RandomMDP(10, 5), learner, setting, n_agents=100, replicates=10_000)[0]
    table = summary(planted(experiments(pool, 5000, 100), names(5000)))
    assert coverage(table, "mean", pool.mean()) >= 0.92
