"""A user's own learner in ``bp.run``."""

import numpy as np
import pytest

import bayes_psrl as bp
from bayes_psrl import envs, learners
from tests.learners.cases import assert_below, final, run

WORLD, EPISODES = envs.RandomMDP(4, 3).sample(0), bp.Episodic(5, 4)


class Fixed:
    def __init__(self, scores):
        self.scores = scores

    def start(self, task):
        return None

    def update(self, state, experience):
        return state

    def policies(self, state, n, rng):
        return self.scores


class Myopic:
    needs_rows = True

    def start(self, task):
        return np.full((task.n_states, task.n_actions), np.inf)

    def update(self, last_reward, experience):
        last_reward[experience.rows.state, experience.rows.action] = experience.rows.reward
        return last_reward

    def policies(self, last_reward, n, rng):
        return last_reward[None]


@pytest.mark.parametrize("setting", [bp.Episodic(10, 20), bp.Continuing(200)], ids=str)
def test_a_learner_on_raw_rows_learns_and_keeps_replicates_apart(setting):
    env = envs.RandomMDP(4, 3)
    regret = final(env, Myopic(), setting, 3, 20, threads=2)
    assert_below(regret, 0.5 * final(env, "Random", setting, 3, 20))
    np.testing.assert_array_equal(regret[:2], final(env, Myopic(), setting, 3, 2))


def test_rows_come_once_in_order_and_agree_with_the_counts():
    batches = []

    class Keeper(Myopic):
        def update(self, state, experience):
            batches.append(experience)
            return state

    run(WORLD, Keeper(), EPISODES, 7, 1)
    assert len(batches) == 3
    for batch in batches:
        rows = batch.rows
        again = bp.Experience.from_arrays(*rows, n_states=4, n_actions=3)
        np.testing.assert_array_equal(again.counts, batch.counts)
        np.testing.assert_array_equal(rows.reward, WORLD.rewards[rows.state, rows.action])
        paths, following = rows.state.reshape(5, 7), rows.next_state.reshape(5, 7)
        np.testing.assert_array_equal(paths[1:], following[:-1])


def test_scores_by_step_run_forward_in_time():
    river, setting = envs.river_swim(), bp.Episodic(8, 30)
    scores = np.eye(2)[bp.planning.finite_horizon(river, 8).policy]
    assert not final(river, Fixed(scores[None]), setting, 5, 3).any()
    assert final(river, Fixed(scores[None, ::-1]), setting, 5, 3).all()


def test_each_agent_follows_its_own_scores():
    world, scores = bp.MDP(np.ones((1, 2, 1)), [[1.0, 0]]), np.eye(2)[[0, 0, 0, 1], None]
    results = run(world, Fixed(scores), bp.Continuing(8), 4, 1)
    assert (results.regret[0, -1], results.agent_sd[0]) == (2, 4)


@pytest.mark.parametrize("score", [np.nan, np.inf])
def test_the_scores_of_forbidden_actions_are_ignored(score):
    world = bp.MDP(np.ones((1, 3, 1)), [[0, 5.0, 1]], allowed=[[False, True, True]])
    assert not final(world, Fixed([[[score, -1, -np.inf]]]), EPISODES, 2, 2).any()


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (np.zeros((4, 3)), r"shape \(2, 4, 3\) or \(2, 5, 4, 3\), not \(4, 3\)"),
        (np.zeros((3, 4, 3)), r"Fixed.policies\(\) must have shape"),
        (np.zeros((2, 4, 4, 3)), "must have shape"),
        (None, "array of real numbers"),
        ([["a"]], "array of real numbers"),
        (np.where(np.arange(12).reshape(1, 4, 3) == 7, np.nan, 0), r"NaN at .* = \(2, 1\)"),
    ],
)
def test_bad_scores_are_refused(scores, message):
    with pytest.raises(ValueError, match=message):
        run(WORLD, Fixed(scores), EPISODES, 2, 1)


class Forgetful(Myopic):
    def update(self, state, experience):
        pass


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (Forgetful(), r"Forgetful.update\(\) must return the state"),
        (Myopic, r"write Myopic\(\)"),
        (learners.UCB, r"write UCB\(\)"),
        (object(), r"lacks the method start\(\)"),
        (learners.PSRL().prior, r"pass learners.PSRL\(prior\)"),
    ],
)
def test_what_is_no_learner_is_refused(learner, message):
    with pytest.raises(TypeError, match=message):
        run(WORLD, learner, EPISODES, 2, 1)
