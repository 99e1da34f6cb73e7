from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import bayes_psrl as bp
from bayes_psrl import planning
from bayes_psrl.planning.batch import Details, Planner, Policies
from tests.planning import oracles

PLAIN = ("dense", "sparse", "deterministic")
WIDE = oracles.mdps(states=(2, 50), actions=(1, 36), kinds=PLAIN)  # past a tile, a word and _LARGE


@given(oracles.mdps() | WIDE, st.integers(1, 120))
def test_finite_horizon_is_backward_induction(mdp, horizon):
    values, policy = planning.finite_horizon(mdp, horizon)
    assert values.shape == (horizon + 1, mdp.n_states)
    v = np.zeros(mdp.n_states)
    assert_allclose(values[-1], v)
    for h in reversed(range(horizon)):
        q = np.where(mdp.allowed, mdp.mean_rewards + mdp.transitions @ v, -np.inf)
        v = q.max(1)
        assert_allclose(values[h], v, atol=1e-9)
        assert_allclose(q[np.arange(mdp.n_states), policy[h]], v, atol=1e-9)


@given(oracles.mdps(), st.sampled_from([0, 0.5, 0.99, 1 - 1e-6]))
def test_discounted_matches_enumeration(mdp, discount):
    def value(policy):
        exact = oracles.exact_values(mdp.transitions, mdp.mean_rewards, policy, Fraction(discount))
        return np.array(exact, float)

    best = np.max([value(policy) for policy in oracles.policies(mdp)], axis=0)
    solution = planning.discounted(mdp, discount)
    assert_allclose(solution.values, best, atol=1e-11 / (1 - discount))
    assert_allclose(value(solution.policy), best, atol=1e-11 / (1 - discount))


@settings(max_examples=150)
@given(oracles.mdps())
def test_average_reward_matches_enumeration(mdp):
    best = np.max([oracles.exact_gain(mdp, policy) for policy in oracles.policies(mdp)], axis=0)
    solution = planning.average_reward(mdp)
    assert_allclose(solution.gain, best, atol=1e-9)
    assert_allclose(oracles.exact_gain(mdp, solution.policy), best, atol=1e-9)
    assert mdp.allowed[np.arange(mdp.n_states), solution.policy].all()


@settings(max_examples=40)
@given(WIDE | oracles.mdps((30, 60), (1, 2), PLAIN))
def test_planners_match_linear_programs(mdp):
    values = planning.discounted(mdp, 0.99).values
    assert_allclose(values, oracles.discounted_by_lp(mdp, 0.99), atol=1e-5)
    gain, bias, policy = planning.average_reward(mdp)
    assert_allclose(gain, oracles.gain_by_lp(mdp), atol=1e-6)
    taken = np.arange(mdp.n_states), policy
    backed_up = mdp.mean_rewards[taken] + oracles.restarting(mdp)[taken] @ bias
    assert_allclose(gain + bias, backed_up, atol=1e-8)


@pytest.mark.parametrize("stay", [0.9, 0.998, 1 - 1e-7])
def test_a_sticky_world_has_the_gain_of_the_world_that_it_slows(stay):
    world = bp.envs.RandomMDP(70, 3).sample(1)
    sticky = bp.MDP((1 - stay) * world.transitions + stay * np.eye(70)[:, None], world.rewards)
    assert_allclose(planning.average_reward(sticky).gain, oracles.gain_by_lp(world), atol=1e-7)
    values = planning.discounted(sticky, 0.99).values
    assert_allclose(values, (world.rewards + 0.99 * sticky.transitions @ values).max(1), atol=1e-10)


@settings(max_examples=300)
@given(oracles.mdps((1, 45), (1, 3)), st.sampled_from([0.9, 0.999]), st.integers(0, 5))
def test_leaps_change_no_answer(mdp, discount, slowness):
    """Against plain sweeps and policy iteration, on leaks that no linear program resolves."""
    if slowness:
        stay = np.eye(mdp.n_states)[:, None]
        mdp = bp.MDP(stay + 0.1**slowness * (mdp.transitions - stay), mdp.rewards)

    def plain(**criterion):
        policies, details = Policies.empty(1, mdp.layout, None), Details.empty(1, mdp.layout, None)
        planner = Planner(mdp.layout, **criterion)
        planner.solve(mdp._tiles, mdp._rewards[None], np.array([0]), policies, details)
        return details

    values = planning.discounted(mdp, discount).values
    assert_allclose(values, plain(discount=discount).values[0, 0], atol=1e-10 / (1 - discount))
    assert_allclose(planning.average_reward(mdp).gain, plain(restart=True).gain[0], atol=1e-10)


def test_a_later_call_leaves_an_earlier_answer_alone():
    world = bp.envs.river_swim()
    for solve in planning.average_reward, lambda mdp: planning.finite_horizon(mdp, 9):
        first = solve(world)
        kept = [array.copy() for array in first]
        for array in solve(world):
            array[:] = -1
        np.testing.assert_equal([*first], kept)
        np.testing.assert_equal([*solve(world)], kept)


@given(oracles.mdps((2, 6), kinds=PLAIN))
def test_diameter_matches_a_linear_program(mdp):
    assert planning.diameter(mdp) == pytest.approx(oracles.diameter_by_lp(mdp), rel=1e-6)


def test_river_swim_has_its_published_values():
    river = bp.envs.river_swim()
    assert_allclose(planning.average_reward(river).gain, 0.428622, atol=5e-7)
    assert planning.diameter(river) == pytest.approx(14.7223, abs=5e-5)
    assert planning.finite_horizon(river, 20).values[0, 0] == pytest.approx(3.397264, abs=5e-7)


def test_a_cycle_of_two_has_the_mean_of_its_rewards():
    cycle = bp.MDP([[[0, 1]], [[1, 0]]], [[1], [0]])
    assert_allclose(planning.average_reward(cycle).gain, 0.5)
    assert planning.diameter(cycle) == 1


@pytest.mark.parametrize("alpha", [1e-4, 1e-2, 0.1])
def test_draws_with_tiny_alpha_get_the_best_gain(alpha):
    rng = np.random.default_rng(0)
    prior = bp.models.Dirichlet(alpha).condition(bp.Experience.empty(4, 2))
    for p in prior.sample(15, rng)["transitions"]:
        mdp = bp.MDP(np.where(p < 1e-45, 0, p), rng.normal(size=(4, 2)))  # the oracle's reach
        best = np.max([oracles.exact_gain(mdp, policy) for policy in oracles.policies(mdp)], axis=0)
        found = oracles.exact_gain(mdp, planning.average_reward(mdp).policy)
        assert_allclose(found, best, atol=1e-9)


def test_zero_rewards_are_worth_zero():
    mdp = bp.MDP(bp.envs.river_swim().transitions, np.zeros((6, 2)))
    assert not planning.discounted(mdp, 0.99).values.any()


def test_a_large_offset_or_penalty_leaves_the_policy_alone():
    world = bp.envs.RandomMDP(7, 4).sample(0)
    policy = planning.finite_horizon(world, 30).policy
    shifted = bp.MDP(world.transitions, world.rewards + 1e9)
    assert (planning.finite_horizon(shifted, 30).policy == policy).all()
    with_fine = bp.MDP(
        np.concatenate([world.transitions, world.transitions[:, :1]], axis=1),
        np.c_[world.rewards, np.full(7, -1e20)],
    )
    assert (planning.finite_horizon(with_fine, 30).policy == policy).all()


@pytest.mark.parametrize(
    ("planner", "argument", "cause"),
    [
        (planning.discounted, 1.0, "discount"),
        (planning.discounted, np.nan, "discount"),
        (planning.finite_horizon, 0, "horizon"),
        (planning.finite_horizon, 2.5, "horizon"),
    ],
)
def test_bad_arguments_are_named(planner, argument, cause):
    with pytest.raises(ValueError, match=cause):
        planner(bp.envs.river_swim(), argument)
