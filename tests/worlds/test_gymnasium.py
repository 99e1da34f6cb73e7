"""Worlds from transition tables."""

from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import bayes_psrl as bp
from bayes_psrl import envs, learners, planning


def table(*states, **more):
    P = {s: dict(enumerate(actions)) for s, actions in enumerate(states)}
    return SimpleNamespace(**{"P": P, "initial_state_distrib": np.eye(len(P))[0]} | more)


@pytest.mark.parametrize(
    ("name", "horizon", "optimum"),
    [("FrozenLake-v1", 100, 0.744190), ("Taxi-v4", 50, 7.93), ("CliffWalking-v1", 20, -13)],
)
def test_toy_text_optima(name, horizon, optimum):
    mdp = envs.from_gymnasium(gymnasium.make(name))
    values = planning.finite_horizon(mdp, horizon).values
    assert values[0] @ mdp.initial == pytest.approx(optimum, abs=1e-6)


def test_a_next_state_listed_twice_adds_up_and_pays_the_mean():
    twice = [(0.1, 1, 10, False), (0.6, 0, 0, False), (0.3, 1, 2, False)]
    mdp = envs.from_gymnasium(table([twice], [[(1, 1, 0, False)]]))
    assert mdp.transitions[0, 0] == pytest.approx([0.6, 0.4, 0])
    assert mdp.rewards[0, 0] == pytest.approx([0, 4, 0])


def test_no_reward_accrues_after_termination():
    """The table goes on paying in state 1, but only a step that did not terminate gets there."""
    mdp = envs.from_gymnasium(table([[(0.75, 1, 1, True), (0.25, 1, 1, False)]], [[(1, 1, 5, 0)]]))
    assert mdp.terminal.tolist() == [False, False, True]
    assert planning.finite_horizon(mdp, 3).values[0, 0] == pytest.approx(1 + 0.25 * 10)
    results = bp.run(mdp, learners.Random(), bp.Episodic(3, 1))
    assert set((3.5 - results.realized_regret).values.round(9).flat) == {1, 11}


def test_the_start_can_be_given():
    env = table([[(1, 1, 0, False)]], [[(1, 0, 0, False)]], initial_state_distrib=None)
    assert envs.from_gymnasium(env, initial=[0, 1]).initial.tolist() == [0, 1, 0]
    with pytest.raises(ValueError, match="pass initial="):
        envs.from_gymnasium(env)
    with pytest.raises(ValueError, match="each of the environment's 2 states"):
        envs.from_gymnasium(env, initial=[0, 1, 0])


STAY = [(1, 0, 0, False)]


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (table([[(1, 1, 0, False)]]), r"P\[0\]\[0\]'s next state"),
        (table([[(1, -1, 0, False)]]), r"P\[0\]\[0\]'s next state"),
        (table([STAY, [(0.5, 0, 0, False)]]), r"must be 1, but is 0.5 at .* \(0, 1\)"),
        (table([[(1, 0, np.nan, False)]]), "rewards must be finite"),
        (table([[(1, 0, 0)]]), r"P\[0\]\[0\] must list"),
        (table([STAY], [STAY, STAY]), r"P\[1\] lists 2 actions"),
        (table([STAY, STAY], [STAY]), r"P\[1\] lists 1 actions"),
        (table([STAY], fickle_passenger=True), "fickle"),
    ],
)
def test_a_bad_table_is_refused(env, message):
    with pytest.raises(ValueError, match=message):
        envs.from_gymnasium(env)


def test_an_environment_without_a_table_is_refused():
    with pytest.raises(TypeError, match="no transition table"):
        envs.from_gymnasium(gymnasium.make("CartPole-v1"))
