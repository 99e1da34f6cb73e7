"""Each standard world against its known optimum."""

import numpy as np
import pytest
from scipy import integrate, stats

import bayes_psrl as bp
from bayes_psrl import envs, learners, planning


def value(mdp, horizon):
    return planning.finite_horizon(mdp, horizon).values[0] @ mdp.initial


def test_river_swim():
    river = envs.river_swim()
    assert planning.average_reward(river).gain == pytest.approx(0.428622, abs=1e-6)
    assert planning.diameter(river) == pytest.approx(14.7223, abs=1e-4)
    assert value(river, 20) == pytest.approx(3.397264, abs=1e-6)


@pytest.mark.parametrize("n", [2, 3, 10, 49])
def test_chain(n):
    chain = envs.chain(n)
    assert value(chain, n) == pytest.approx((1 - 1 / n) ** (n - 1))
    assert np.argwhere(chain.reward_sd == 1).tolist() == [[0, 0], [n - 1, 1]]


@pytest.mark.parametrize(("size", "seed"), [(2, 0), (5, 1), (10, 0), (10, 2)])
def test_deep_sea_has_one_path_to_the_goal(size, seed):
    sea = envs.deep_sea(size, seed)
    assert value(sea, size) == pytest.approx(0.99)
    law, goal = sea.initial, sea.rewards > 0.5
    for _ in range(size - 1):
        law = law @ sea.transitions.mean(axis=1)
    assert law @ goal.mean(axis=1) == pytest.approx(2.0**-size)


def test_deep_sea_hides_which_action_goes_right():
    first, second = (envs.deep_sea(20, seed).rewards[:, 0] != 0 for seed in range(2))
    for coins in first, first == second:
        assert stats.binomtest(int(coins.sum()), 400).pvalue > 1e-4


def test_six_arms():
    arms = envs.six_arms()
    assert planning.average_reward(arms).gain == pytest.approx(6000)
    assert planning.diameter(arms) == pytest.approx(101)
    assert (arms.rewards > 0).sum(axis=1).tolist() == [0, 5, 1, 1, 1, 1, 1]


@pytest.mark.parametrize("n", [4, 50])
def test_bipolar_chain_pays_at_either_end(n):
    results = bp.run(envs.bipolar_chain(n), learners.Random(), bp.Episodic(3 * n // 2, 1))
    optima, counts = np.unique(results.optimum.round(9), return_counts=True)
    assert optima.tolist() == [n / 2 + 1, n / 2 + 2]  # the right end is one move nearer
    assert stats.binomtest(int(counts[0]), 100).pvalue > 1e-4


def test_parallel_chains_are_worth_the_best_of_their_ends():
    env, sd = envs.parallel_chains(), np.sqrt(100 + np.arange(1, 11))
    results = bp.run(env, learners.Random(), bp.Episodic(5, 1), replicates=1000)
    optima = results.optimum.values.ravel()
    for replicate in range(3):
        world = env.world(replicate)
        theta = world.rewards[world.reward_sd == 1]
        assert len(theta) == np.count_nonzero(world.rewards) == 10
        assert optima[replicate] == pytest.approx(theta.max())
        assert value(world, 4) == pytest.approx(0, abs=1e-12)
    expected = integrate.quad(lambda x: 1 - stats.norm.cdf(x / sd).prod(), -60, 90)[0] - 60
    assert abs(optima.mean() - expected) < 4 * stats.sem(optima)


@pytest.mark.parametrize(
    ("make", "size"),
    [
        (envs.river_swim, 1),
        (envs.chain, 2.5),
        (envs.deep_sea, 101),
        (envs.bipolar_chain, 3),
        (envs.parallel_chains, 0),
    ],
)
def test_impossible_sizes_are_refused(make, size):
    with pytest.raises(ValueError, match=r"^(n_states|size|n_chains) "):
        make(size)
