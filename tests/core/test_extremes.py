"""Worlds and priors at the edge of what floating point and a finite run can resolve."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayes_psrl as bp
from bayes_psrl import envs, learners, models


def run(*job, **options):
    return bp.run(*job, progress=False, threads=1, **options).isel(learner=0, n_agents=0)


@pytest.mark.parametrize("leak", [1e-9, 1e-30])
def test_an_agent_stuck_far_from_the_reward_has_regret(leak):
    world = bp.MDP([[[1 - leak, leak]], [[0, 1]]], [[0], [1]], initial=[1, 0])
    results = run(world, learners.PSRL(), bp.Continuing(100), replicates=3)
    assert_allclose(results.regret[:, -1], 100)


def test_regret_in_sparse_worlds_is_the_realized_regret_in_the_mean():
    prior = models.Independent(models.Dirichlet(0.01), models.Normal())
    job = envs.FromPrior(prior, 4, 2), learners.PSRL(prior), bp.Continuing(300)
    results = run(*job, replicates=200)
    difference = (results.regret - results.realized_regret)[:, -1]
    assert abs(difference).max() < 300 * 20  # rewards span less than 10
    assert abs(difference.mean()) < 4.5 * difference.std() / 200**0.5


@pytest.mark.parametrize("setting", [bp.Episodic(1, 9), bp.Episodic(7, 3), bp.Continuing(30)])
@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("n_actions", [3, 35])
def test_a_vast_reward_out_of_reach_changes_nothing(setting, closed, n_actions):
    inner = envs.RandomMDP(5, n_actions).sample(0)
    transitions = np.zeros((6, n_actions, 6))
    transitions[:5, :, :5], transitions[5, :, 5 * closed] = inner.transitions, 1
    rewards = np.vstack([inner.rewards, np.zeros(n_actions)])
    world = bp.MDP(transitions, rewards, initial=[0.2] * 5 + [0])

    def regret(jackpot):
        rewards[5] = jackpot
        learner = learners.PSRL(models.Known(transitions, rewards))
        return run(world, learner, setting, replicates=10).regret

    assert_allclose(regret(1e20), regret(0), atol=1e-9)


def test_a_vague_prior_learns_a_bandit_beside_a_state_it_never_sees():
    world = bp.MDP([[[1, 0]] * 2] * 2, [[0, 1], [0, 0]], initial=[1, 0])
    prior = models.Independent(models.Dirichlet(), models.Normal(sd=1e9, noise_sd=0.01))
    results = run(world, learners.PSRL(prior), bp.Episodic(1, 50), replicates=10)
    assert (results.regret[:, -1] == results.regret[:, 29]).sum() >= 5  # chance: 2**-20 each


def test_value_iteration_ends_under_a_tolerance_finer_than_rounding():
    prior = models.Independent(models.Dirichlet(1e-3), models.Normal())
    learner = learners.PSRL(prior, discount=0.99, tolerance=1e-9)
    results = run(envs.RandomMDP(5, 2), learner, bp.Continuing(50), n_agents=10, replicates=20)
    assert np.isfinite(results.regret).all()


def test_all_but_noiseless_rewards_are_learnt_from_one_look():
    seen = bp.Experience.from_arrays([0], [0], [3.0], [0], n_states=1, n_actions=2)
    posterior = models.Normal(noise_sd=1e-300).condition(seen)
    assert_allclose(posterior.loc, [[3, 0]])
    assert_allclose(posterior.sd, [[0, 1]], atol=1e-50)


def test_the_vaguest_prior_draws_rewards_that_single_precision_holds():
    prior = models.NormalGamma(0, 1e-30, 1e-3, 1e30).condition(bp.Experience.empty(3, 2))
    assert abs(prior.sample(100, 0)["rewards"]).max() <= 1e30
