import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import bayes_psrl as bp

FAIR, PAY = np.full((2, 3, 2), 0.5), np.zeros((2, 3))


def changed(array, index, value):
    array = np.array(array)
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"transitions": np.ones((2, 3, 1))}, r"shape \(S, A, S\)"),
        ({"transitions": [[[1], [0.5, 0.5]]]}, "rectangular"),
        ({"transitions": changed(FAIR, (1, 2), 0.9)}, r"sum of a row.*1\.8.*\(1, 2\)"),
        ({"transitions": changed(FAIR, (1, 0), [1.5, -0.5])}, r"negative.*\(1, 0\)"),
        ({"transitions": changed(FAIR, (0, 1, 1), np.nan)}, r"NaN.*\(0, 1\)"),
        ({"rewards": changed(PAY, (1, 1), np.inf)}, r"rewards must be finite.*\(1, 1\)"),
        ({"rewards": PAY.T}, "rewards must have shape"),
        ({"initial": [0.5, 0.6]}, "initial"),
        ({"initial": 0}, "initial must hold a probability for each"),
        ({"reward_sd": -1}, "reward_sd must be non-negative"),
        ({"allowed": [[1, 0, 0], [0, 0, 0]]}, "state 1 has no allowed action"),
        ({"terminal": [1]}, "terminal must be a boolean mask"),
        ({"noise": "bernoulli", "rewards": PAY + 2}, r"Bernoulli mean must lie in \[0, 1\]"),
        ({"noise": "cauchy"}, "noise must be"),
    ],
)
def test_a_bad_mdp_is_refused_with_its_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        bp.MDP(**{"transitions": FAIR, "rewards": PAY} | change)


def test_forbidden_and_terminal_rows_are_exempt():
    transitions = changed(changed(FAIR, (0, 1), np.nan), 1, 0)
    rewards = changed(PAY + 1, (0, 1), np.nan)
    mdp = bp.MDP(transitions, rewards, allowed=[[1, 0, 1], [0, 0, 0]], terminal=[False, True])
    assert_allclose(bp.planning.finite_horizon(mdp, 2).values[0], [1.5, 0])


def test_an_mdp_cannot_be_changed():
    rewards = PAY.copy()
    mdp = bp.MDP(FAIR, rewards)
    rewards += 1
    for copy in (mdp, pickle.loads(pickle.dumps(mdp))):
        assert not copy.rewards.any()
        with pytest.raises(ValueError, match="read-only"):
            copy.transitions[0] = 0
        with pytest.raises(AttributeError):
            copy.rewards = rewards


def experience(rows):
    return bp.Experience.from_arrays(*np.reshape(rows, (-1, 4)).T, n_states=3, n_actions=2)


STEP = st.tuples(st.integers(0, 2), st.integers(0, 1), st.floats(-50, 50), st.integers(0, 2))


@given(st.lists(STEP), st.lists(STEP))
def test_pooling_tallies_the_joined_rows(first, second):
    pooled, rows = experience(first) + experience(second), np.reshape(first + second, (-1, 4))
    assert_array_equal(np.transpose(pooled.rows), rows)
    for s, a in np.ndindex(3, 2):
        own = rows[(rows[:, 0] == s) & (rows[:, 1] == a)]
        mean = own[:, 2].sum() / max(1, len(own))
        assert_array_equal(pooled.counts[s, a], np.bincount(own[:, 3].astype(int), minlength=3))
        assert pooled.visits[s, a] == len(own)
        assert pooled.reward_mean[s, a] == pytest.approx(mean, abs=1e-9)
        assert pooled.reward_ss[s, a] == pytest.approx(((own[:, 2] - mean) ** 2).sum(), abs=1e-8)


def test_fifty_equal_transitions_count_fifty():
    assert experience([(1, 0, 2.0, 2)] * 50).counts[1, 0, 2] == 50


def test_rewards_near_a_million_keep_their_variance():
    noise = np.random.default_rng(0).normal(size=2000)
    rows = [(0, 0, 1e6 + x, 0) for x in noise]
    pooled = experience(rows[:700]) + experience(rows[700:])
    assert pooled.reward_ss[0, 0] / 2000 == pytest.approx(noise.var(), rel=1e-8)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ((3, 0, 0, 0), "state must lie between 0 and 2, but is 3.* at index 1"),
        ((0, -1, 0, 0), "action must lie between"),
        ((0, 0, np.nan, 0), "reward must be finite, but is NaN at index 1"),
        ((0, 0, 0, 0.5), "next_state must be a whole number"),
    ],
)
def test_a_bad_transition_is_refused_with_its_place(row, cause):
    with pytest.raises(ValueError, match=cause):
        experience([(0, 0, 0, 0), row])


def test_experience_of_other_sizes_does_not_pool():
    with pytest.raises(ValueError, match="different sizes"):
        experience([]) + bp.Experience.empty(4, 2)
