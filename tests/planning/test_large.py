"""One large MDP, whose sweeps leave out zeros and skip hopeless pairs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import bayes_psrl as bp
from bayes_psrl import planning
from tests.planning import oracles


@st.composite
def worlds(draw):
    """From one next state a row to all of them, and from restless to nearly still."""
    S, A = draw(st.integers(32, 140)), draw(st.integers(1, 4))
    alpha, stay = draw(st.sampled_from([1e-3, 1 / S, 1])), draw(st.sampled_from([0, 0.5, 0.97]))
    seed = draw(st.integers(0, 10**9))
    masks, rng = oracles.awkward_mdp(seed, S, A, "dense", seed % 5 > 1), np.random.default_rng(seed)
    staying = stay * rng.random((S, A, 1)) ** 0.1
    p = (1 - staying) * rng.dirichlet(np.full(S, alpha), (S, A)) + staying * np.eye(S)[:, None]
    return bp.MDP(p, masks.rewards, masks.initial, 0, masks.allowed, masks.terminal)


def backed_up(mdp, transitions, values):
    return np.where(mdp.allowed, mdp.mean_rewards + transitions @ values, -np.inf)


@given(worlds(), st.integers(1, 60))
def test_every_step_obeys_bellmans_equation(mdp, horizon):
    values, policy = planning.finite_horizon(mdp, horizon)
    assert not values[-1].any()
    for h in range(horizon):
        q = backed_up(mdp, mdp.transitions, values[h + 1])
        assert_allclose([q.max(1), q[range(mdp.n_states), policy[h]]], [values[h]] * 2, atol=1e-11)


@given(worlds())
def test_stationary_solutions_obey_bellmans_equation(mdp):
    values, policy = planning.discounted(mdp, 0.99)
    q = backed_up(mdp, mdp.transitions, 0.99 * values)
    assert_allclose([q.max(1), q[range(mdp.n_states), policy]], [values] * 2, atol=1e-11)
    gain, bias, _ = planning.average_reward(mdp)
    if not np.ptp(gain):
        q = backed_up(mdp, oracles.restarting(mdp), bias)
        assert_allclose(q.max(1), gain + bias, atol=1e-10 * (1 + np.ptp(bias)))


@pytest.mark.parametrize(("wage", "fine"), [(0, 1), (1, 1e30), (-1, 1e30)])
def test_a_rare_disaster_still_counts(wage, fine):
    """Both actions pay the same. The first risks the last state, which is never left."""
    S, risk = 64, 1e-25
    p = np.eye(S)[:, None].repeat(2, axis=1)
    p[:-1, 0, -1] = risk
    rewards = np.full((S, 2), float(wage))
    rewards[-1] = -fine
    assert (planning.finite_horizon(bp.MDP(p, rewards), 2).policy[0, :-1] == 1).all()
    forced = bp.MDP(p[:, :1], rewards[:, :1])
    assert_allclose(planning.finite_horizon(forced, 2).values[0, :-1], 2 * wage - risk * fine)


def test_a_long_river_has_the_gain_of_its_stationary_law():
    river = bp.envs.river_swim(300)
    upstream = river.transitions[:, 1]
    law = np.cumprod(np.r_[1, upstream.diagonal(1) / upstream.diagonal(-1)])  # detailed balance
    gain, _, policy = planning.average_reward(river)
    assert (policy == 1).all()
    assert_allclose(gain, law @ river.mean_rewards[:, 1] / law.sum(), rtol=1e-11)
