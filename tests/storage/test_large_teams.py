"""A team that is cut into squads or parts plays as one."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bayes_psrl as bp
from bayes_psrl import envs, learners, models
from bayes_psrl.executor.threads import share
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


@pytest.mark.parametrize("learner", [learners.PSRL(), learners.UCB()], ids=["psrl", "ucb"])
def test_threads_that_share_a_continuing_team_change_nothing(learner):
    job = learner, envs.RandomMDP(4, 3, 1.0), bp.Continuing(300)
    one, two = (run(*job, n_agents=9000, replicates=1, threads=k) for k in (1, 2))
    assert_same_numbers(one, two)


def test_steps_that_are_taken_again_count_once():
    """On a ring, every path and its regret are known, wherever the rounds are cut."""
    size, steps = 7, 200
    ring = np.roll(np.eye(size), 1, axis=1)[:, None].repeat(2, axis=1)
    world = bp.MDP(ring, np.stack([np.arange(size), np.full(size, 9)], 1), initial=np.eye(size)[0])

    class Stubborn:
        def start(self, task):
            return None

        def update(self, state, experience):
            return None

        def policies(self, state, n, rng):
            return np.broadcast_to([1, 0], (1, size, 2))

    results = run(Stubborn(), world, bp.Continuing(steps), n_agents=2500, replicates=1).squeeze()
    expected = np.cumsum(9 - np.arange(steps) % size)
    np.testing.assert_allclose(results.regret, expected)
    np.testing.assert_allclose(results.realized_regret, expected)
    assert results.agent_sd < 1e-9


def test_parts_change_no_law(monkeypatch):
    job = learners.PSRL(), envs.RandomMDP(3, 2, 1.0), bp.Continuing(40)
    monkeypatch.setattr("bayes_psrl.executor.crowd._FEWEST_STEPS", 0)
    parted = run(*job, n_agents=2000, replicates=60).squeeze()
    monkeypatch.setattr("bayes_psrl.executor.job._MANY", 10**9)
    whole = run(*job, n_agents=2000, replicates=60).squeeze()
    for name in ("regret", "rounds"):
        difference = (parted[name] - whole[name]).values.reshape(60, -1)[:, -1]
        assert abs(difference).max() > 0
        assert abs(difference.mean()) < 4 * difference.std(ddof=1) / np.sqrt(60)


def test_shared_work_comes_back_in_order():
    def slowly(i):
        time.sleep(0.002 * (i % 3))
        return i

    with ThreadPoolExecutor(3) as pool:
        assert list(share(pool, 3, slowly, range(40))) == list(range(40))


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_in_any_thread_stops_shared_work(in_caller):
    caller, both, started = threading.current_thread(), threading.Barrier(2), []

    def work(i):
        started.append(i)
        if i < 2:
            both.wait(30)
        if (threading.current_thread() is caller) == in_caller:
            raise KeyError(i)
        time.sleep(0.01)

    with ThreadPoolExecutor(2) as pool, pytest.raises(KeyError):
        list(share(pool, 2, work, range(1000)))
    assert len(started) < 1000
