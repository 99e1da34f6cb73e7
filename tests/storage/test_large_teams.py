"""A team that is cut into squads plays as one."""

import numpy as np

import bayes_psrl as bp
from bayes_psrl import envs, learners, models
from tests.storage.cases import assert_same_numbers, run


def test_no_squad_sees_what_another_found_in_the_same_episode():
    transitions = np.zeros((2, 2, 2))
    transitions[:, 0, 0] = transitions[:, 1, 1] = 1
    rewards = np.array([[0.0, 0.0], [1.0, 1.0]])
    world, n = bp.MDP(transitions, rewards, initial=[1, 0]), 20_000
    prior = models.Independent(models.Dirichlet(1.0), models.Known(rewards=rewards))
    results = run(learners.PSRL(prior), world, bp.Episodic(2, 1), n_agents=n, replicates=1)
    # A blind agent's first action is a coin flip, and the wrong one costs 1.
    assert abs(results.regret.item() - 0.5) < 4 * 0.5 / np.sqrt(n)


def test_threads_that_share_a_team_change_nothing():
    options = {"env": envs.RandomMDP(20, 10), "n_agents": 1000, "replicates": 1}
    assert_same_numbers(run(learners.PSRL(), threads=2, **options), run(learners.PSRL(), **options))
