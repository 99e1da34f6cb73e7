"""What must hold under every built-in learner."""

import dataclasses

import numpy as np
import pytest

import bayes_psrl as bp
from bayes_psrl import envs, learners, models
from tests.learners.cases import (
    BASELINES,
    EVERY,
    LEARNING,
    assert_alike,
    assert_below,
    final,
    halves,
    pairings,
    run,
)

SETTINGS = bp.Episodic(6, 20), bp.Continuing(120)


def over(names):
    return pytest.mark.parametrize(("name", "setting"), pairings(names, *SETTINGS), ids=str)


@over(EVERY)
def test_forbidden_actions_are_never_taken_and_terminal_states_yield_no_data(name, setting):
    rng, taken = np.random.default_rng(0), np.zeros((5, 3), bool)
    allowed = np.array([[1, 0, 1], [0, 1, 0], [0, 1, 1], [1, 1, 1], [0, 0, 0]], bool)
    rewards = rng.normal(-5, 1, (5, 3))  # a forbidden pair's stored 0 would be the best

    def noise(state, action, rng):
        taken[state, action] = True
        return rng.normal(rewards[state, action])

    transitions, terminal = rng.dirichlet(np.ones(5), (5, 3)), np.arange(5) == 4
    world = bp.MDP(transitions, rewards, allowed=allowed, terminal=terminal, noise=noise)
    assert np.isfinite(final(world, name, setting, 3, 4)).all()
    np.testing.assert_array_equal(taken, allowed)


@over(LEARNING)
@pytest.mark.parametrize("pay", [-1, 1])
def test_a_terminal_state_is_worth_nothing(name, setting, pay):
    """Action 0 stays for ``pay``; action 1 ends for 1.2 times that, which is best if it costs."""
    transitions = np.array([np.eye(2), np.eye(2)])
    world = bp.MDP(transitions, [[pay, 1.2 * pay], [9, 9]], [1, 0], terminal=[False, True])
    late = [halves(run(world, each, setting, 10, 100))[1] for each in (name, "Random")]
    assert_below(late[0], 0.1 * late[1])


@over([*LEARNING, "Greedy"])
def test_actions_past_the_first_word_of_a_policy_are_found(name, setting):
    rewards = np.full((1, 70), -3.0)
    rewards[0, 67] = 3
    world = bp.MDP(np.ones((1, 70, 1)), rewards)
    late = [halves(run(world, each, setting, 100, 4))[1] for each in (name, "Random")]
    assert_below(late[0], 0.1 * late[1])


@pytest.mark.parametrize("name", ["Random", "Greedy", "UCB", "UCRL2", "UCBVI"])
def test_each_agent_breaks_ties_by_itself(name):
    rewards = -np.arange(40.0)[None]
    results = run(bp.MDP(np.ones((1, 40, 1)), rewards), name, bp.Episodic(1, 1), 400, 30)
    assert_alike(results.regret.values[:, -1], 19.5)
    assert_alike(results.agent_sd.values**2, rewards.var())


@over(EVERY)
def test_relabelling_actions_changes_no_expected_regret(name, setting):
    river = envs.river_swim(3)
    swapped = bp.MDP(river.transitions[:, ::-1], river.rewards[:, ::-1], river.initial)
    assert_alike(*(final(world, name, setting, 2, 300) for world in (river, swapped)))


def worlds(scale, shift):
    prior = models.Independent(models.Dirichlet(1), models.Normal(shift, scale, scale / 2))
    return envs.FromPrior(prior, 4, 3)


@over([*LEARNING, "Greedy"])
@pytest.mark.parametrize(("scale", "shift"), [(1000, -5e4), (1e-3, 7)])
def test_scaling_and_shifting_rewards_only_rescales_regret(name, setting, scale, shift):
    def regret(scale, shift):
        env, kind = worlds(scale, shift), getattr(learners, name)
        if name in BASELINES:
            learner = kind(reward_range=(shift - 3 * scale, shift + 3 * scale))
        else:
            learner = kind(env.prior.parts[1] if name == "OptimisticPSRL" else env.prior)
        return final(env, learner, setting, 3, 100) / scale

    assert_alike(regret(scale, shift), regret(1, 0))


@over(BASELINES)
def test_an_estimated_range_follows_the_rewards_too(name, setting):
    assert_alike(
        final(worlds(1000, -5e4), name, setting, 3) / 1000, final(worlds(1, 0), name, setting, 3)
    )


@over([*LEARNING, "Greedy"])
def test_known_rewards_help(name, setting):
    env, kind = envs.RandomMDP(5, 4, reward_sd=2), getattr(learners, name)
    assert_below(*(final(env, kind(known_rewards=known), setting) for known in (True, False)))


@over([*BASELINES, "OptimisticPSRL"])
def test_theory_presets_explore_far_longer(name, setting):
    env, theory = envs.RandomMDP(3, 2), getattr(learners, name)(theory=True)
    assert_below(final(env, name, setting, 10), final(env, theory, setting, 10))


@over(EVERY)
def test_a_replicate_does_not_depend_on_its_company(name, setting):
    env = envs.RandomMDP(4, 3, reward_sd=1)
    few, many = final(env, name, setting, 3, 2), final(env, name, setting, 3, 9, threads=2)
    np.testing.assert_array_equal(few, many[:2])


@over(EVERY)
def test_the_smallest_world_has_no_regret(name, setting):
    assert not final(bp.MDP(np.ones((1, 1, 1)), [[0.0]]), name, setting, 2, 2).any()


@pytest.mark.parametrize(
    ("learner", "setting", "message"),
    [
        (learners.UCBVI(), SETTINGS[1], "UCBVI is defined for the episodic setting only"),
        (learners.RLSVI(), SETTINGS[1], "RLSVI is defined for the episodic setting only"),
        (learners.OptimisticPSRL(), SETTINGS[0], "for the continuing setting only"),
        (learners.PSRL(replan="episode"), SETTINGS[1], "needs episodes"),
        (learners.PSRL(models.Dirichlet(1)), SETTINGS[0], 'draws no "rewards"'),
        (learners.OptimisticPSRL(learners.PSRL().prior), SETTINGS[1], "a model of rewards alone"),
    ],
)
def test_a_learner_out_of_place_is_refused(learner, setting, message):
    with pytest.raises(ValueError, match=message):
        run(envs.RandomMDP(3, 2), learner, setting)


@pytest.mark.parametrize(
    ("name", "keyword", "value"),
    [
        ("UCB", "discount", 1),
        ("UCB", "decay", 0),
        ("UCB", "theory", "yes"),
        ("UCB", "scale", np.nan),
        ("UCRL2", "scale", -1),
        ("UCRL2", "delta", 1),
        ("UCRL2", "reward_range", (1, 1)),
        ("UCBVI", "reward_range", 1),
        ("UCBVI", "delta", 0),
        ("RLSVI", "reward_range", (0, np.inf)),
        ("RLSVI", "headroom", -1),
        ("OptimisticPSRL", "psi", 0.5),
        ("OptimisticPSRL", "omega", 0),
        ("OptimisticPSRL", "kappa", -1),
        ("OptimisticPSRL", "eta", -1),
        ("OptimisticPSRL", "rho", 2),
        ("PSRL", "draws", "each"),
        ("PSRL", "replan", "often"),
        ("PSRL", "replan", 0),
        ("SeedSampling", "replan", True),
    ],
)
def test_a_bad_argument_is_named(name, keyword, value):
    with pytest.raises((ValueError, TypeError), match=keyword):
        getattr(learners, name)(**{keyword: value})


@pytest.mark.parametrize(
    ("name", "method"), [("SeedSampling", "sample_seeded"), ("Greedy", "mean")]
)
def test_a_prior_that_lacks_a_method_is_told_which(name, method):
    class Bare:
        condition = sample = print

    with pytest.raises(TypeError, match=method):
        getattr(learners, name)(Bare())


def test_learners_are_immutable_and_print_what_was_changed():
    assert repr(learners.UCB(scale=1, theory=True)) == "UCB(scale=1.0, theory=True)"
    with pytest.raises(dataclasses.FrozenInstanceError):
        learners.UCB().scale = 1
