"""Regret against exact answers. Statistical checks allow 4.5 standard errors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayes_psrl as bp
from bayes_psrl import envs, learners, models
from benchmarks import numpy_baseline
from tests.planning import oracles

SETTINGS = [bp.Episodic(6, 4), bp.Continuing(40)]


def run(*job, **options):
    return bp.run(*job, progress=False, **options).isel(learner=0, n_agents=0)


def assert_mean(sample, expected):
    sample = np.asarray(sample)
    assert abs(sample.mean() - expected) <= 4.5 * sample.std(ddof=1) / len(sample) ** 0.5 + 1e-9


def uniform_regret(mdp, setting):
    """The regret of random play, by pushing the law of the state forward."""
    choice = mdp.allowed / mdp.allowed.sum(1, keepdims=True)
    rows = mdp.transitions if setting.horizon else oracles.restarting(mdp)
    chain, law, paid = np.einsum("sa,sat->st", choice, rows), mdp.initial, 0
    for _ in range(setting.horizon or setting.steps):
        paid, law = paid + law @ (choice * mdp.mean_rewards).sum(1), law @ chain
    if not setting.horizon:
        return setting.steps * oracles.gain_by_lp(mdp)[0] - paid
    best = mdp.initial @ bp.planning.finite_horizon(mdp, setting.horizon).values[0]
    return setting.episodes * (best - paid)


def heavy_noise(means):
    return lambda state, action, rng: means[state, action] + rng.standard_t(5, len(state))


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("noise", ["none", "gaussian", "bernoulli", "function", "by next state"])
@pytest.mark.parametrize("n", [3, 2500])  # one squad, and several
def test_random_play_has_its_exact_regret(setting, noise, n):
    base = oracles.awkward_mdp(7, 19, 3, "dense", masked=True)
    assert base.terminal.any()
    means = np.random.default_rng(0).random((19, 3, 19))
    means = means if noise == "by next state" else means[..., 0]
    kind = {"bernoulli": "bernoulli", "function": heavy_noise(means)}.get(noise)
    masks = base.allowed, base.terminal
    mdp = bp.MDP(base.transitions, means, base.initial, noise == "gaussian", *masks, noise=kind)
    results = run(mdp, learners.Random(), setting, n_agents=n, replicates=40 if n > 3 else 2000)
    for variable in ("regret", "realized_regret"):
        assert_mean(results[variable][:, -1], uniform_regret(mdp, setting))


@pytest.mark.parametrize("setting", SETTINGS)
def test_both_regrets_agree_in_the_mean(setting):
    results = run(envs.RandomMDP(4, 3, 1.0), learners.PSRL(), setting, n_agents=5, replicates=3000)
    for step in (0, -1):
        assert_mean((results.regret - results.realized_regret)[:, step], 0)


@pytest.mark.parametrize("n", [1, 7, 2500])
def test_psrl_agrees_with_the_numpy_baseline(n):
    R, env = 1500 if n < 100 else 25, envs.RandomMDP(6, 2, 1.0)
    for setting, theirs in [
        (bp.Episodic(4, 5), numpy_baseline.episodic(6, 2, 5, 4, n, R, noise=1)),
        (bp.Continuing(30), numpy_baseline.continuing(6, 2, 30, n, R, noise=1)),
    ]:
        ours = run(env, learners.PSRL(), setting, n_agents=n, replicates=R).regret[:, -1]
        assert_mean(ours - theirs, 0)


def test_optimal_play_under_noise_has_no_regret():
    world = envs.RandomMDP(8, 4, reward_sd=3).sample(0)
    oracle = learners.PSRL(models.Known(world.transitions, world.rewards))
    results = run(world, oracle, bp.Episodic(40, 5), n_agents=4, replicates=20)
    assert not results.regret.any()
    assert (results.realized_regret < 0).any()


def test_known_rewards_leave_nothing_to_learn_in_a_bandit():
    job = envs.RandomMDP(1, 5, 1.0), learners.PSRL(known_rewards=True), bp.Continuing(50)
    assert not run(*job).regret.any()


def test_a_row_of_ten_tenths_reaches_ten_states_equally():
    seen = []

    class Watcher:
        def condition(self, experience):
            seen.append(experience.counts.sum((0, 1)))
            return self

        def sample(self, n, rng):
            return {"transitions": np.full((n, 10, 1, 10), 0.1), "rewards": np.zeros((n, 10, 1))}

    mdp = bp.MDP(np.full((10, 1, 10), 0.1), np.zeros((10, 1)))
    run(mdp, learners.PSRL(Watcher()), bp.Episodic(1000, 2), n_agents=500, replicates=1)
    assert sum(seen).sum() == 500_000
    assert_allclose(sum(seen), 50_000, atol=4.5 * (500_000 * 0.09) ** 0.5)


def test_the_papers_value_iteration_is_stationary_and_stops_at_its_tolerance():
    # Action 1 pays nothing now and leads to 1 a step for ever; action 0 pays 0.5 and stays.
    world = bp.MDP([[[1, 0], [0, 1]], [[0, 1], [0, 1]]], [[0.5, 0], [1, 1]], initial=[1, 0])

    def regret(horizon, **planner):
        learner = learners.PSRL(models.Known(world.transitions, world.rewards), **planner)
        return run(world, learner, bp.Episodic(horizon, 1), replicates=1).regret.item()

    assert regret(1) == regret(10) == 0
    assert regret(1, discount=0.99, tolerance=0.01) == pytest.approx(0.5)
    assert regret(10, discount=0.99, tolerance=0.01) == 0
    assert regret(10, discount=0.99, tolerance=5) == regret(10, discount=0.3) == pytest.approx(4)


def test_the_spread_between_agents_is_that_of_their_own_regrets():
    bandit = bp.MDP(np.ones((1, 2, 1)), [[0, 1]])
    results = run(bandit, learners.Random(), bp.Episodic(4, 9), n_agents=10, replicates=500)
    assert_mean(results.agent_sd**2, 36 / 4)
    assert (results.rounds == 9).all()
