"""A team is unchanged by a call that it rejects, and by being saved and loaded."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_psrl as bp
from bayes_psrl import learners, models

S, A, N = 3, 2, 4


def script(team, seed, steps=40, ends=0.1):
    """Random subsets act and observe in random order. Agent 0 is left waiting for an outcome."""
    rng, taken = np.random.default_rng(seed), []
    for _ in range(steps):
        agents = rng.permutation(N)[: rng.integers(N + 1)]
        actions = team.act(agents, rng.integers(S, size=len(agents)))
        taken.extend(actions.tolist())
        draws = rng.random((3, len(agents)))
        team.observe(agents, draws[0] < 0.5, actions, draws[1] < ends, draws[2] < 0.1)
    return [*taken, team.act(0, 1)]


class Forgetful:
    """Its state depends on how steps were grouped, and on how often it was asked."""

    needs_rows, replan = True, 2

    def __init__(self, rate=0.5):
        self.rate = rate

    def start(self, task):
        return np.zeros((task.n_states, task.n_actions))

    def update(self, state, experience):
        state *= self.rate
        np.add.at(state, experience.rows[:2], experience.rows.reward)
        return state

    def policies(self, state, n, rng):
        state += rng.normal(size=state.shape)
        return state + rng.normal(size=(n, *state.shape))


class Tempered:
    """A prior that depends on how steps were grouped."""

    def __init__(self, mean=0.0):
        self.centre = mean

    def condition(self, experience):
        return Tempered(0.9 * self.centre + experience.reward_mean)

    def sample(self, n, rng):
        return {"rewards": rng.normal(self.centre, 0.3, (n, *self.centre.shape))}


def psrl(*parts, **options):
    return learners.PSRL(models.Independent(*parts), **options)


BOTH = [
    learners.PSRL,
    learners.SeedSampling,
    learners.Greedy,
    learners.UCB,
    learners.UCRL2,
    learners.Random,
    Forgetful,
    lambda: learners.PSRL(draws="shared", replan="tsde"),
    lambda: psrl(models.Dirichlet(), Tempered()),
    lambda: psrl(models.Dirichlet(), models.Mixture([models.Beta(), models.Beta(3, 1)])),
]
LEARNERS = [(make, horizon) for make in BOTH for horizon in (5, None)]
LEARNERS += [(learners.UCBVI, 5), (learners.RLSVI, 5), (learners.OptimisticPSRL, None)]


@pytest.mark.parametrize(("make", "horizon"), LEARNERS)
def test_a_loaded_team_carries_on_exactly(make, horizon, tmp_path):
    saved, twin = (bp.Team(make(), S, A, N, horizon=horizon, seed=2**80) for _ in range(2))
    for seed, (steps, ends) in enumerate([(6, 0), (30, 0.1), (30, 0.1)]):
        assert script(saved, seed, steps, ends) == script(twin, seed, steps, ends)
        if seed < 2:
            saved.save(tmp_path / "team.nc")
            saved = bp.Team.load(tmp_path / "team.nc", make())
        for team in (saved, twin):
            team.observe(0, 1, 2)
    np.testing.assert_array_equal(saved.experience.rows, twin.experience.rows)


def test_a_new_team_can_be_saved_and_seeds_matter(tmp_path):
    team = bp.Team(learners.UCB(), S, A, N, seed=None)
    team.save(tmp_path / "team.nc")
    taken = script(team, 0)
    assert script(bp.Team.load(tmp_path / "team.nc", learners.UCB()), 0) == taken
    first, second = (script(bp.Team(learners.PSRL(), S, A, N, seed=seed), 0) for seed in (0, 1))
    assert first != second


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (learners.PSRL(), learners.UCB()),
        (learners.PSRL(), learners.Greedy()),
        (learners.PSRL(), learners.PSRL(replan=3)),
        (learners.PSRL(), psrl(models.Dirichlet(0.5), models.Normal())),
        (learners.PSRL(), learners.OptimisticPSRL()),
        (learners.PSRL(), Forgetful()),
        (Forgetful(), Forgetful(0.6)),
        (psrl(models.Dirichlet(), Tempered()), psrl(models.Dirichlet(), Tempered(1.0))),
    ],
)
def test_another_learner_is_refused(one, other, tmp_path):
    team = bp.Team(one, S, A, N, horizon=5)
    script(team, 0, 5)
    team.save(tmp_path / "team.nc")
    with pytest.raises(ValueError, match="saved with another learner"):
        bp.Team.load(tmp_path / "team.nc", other)


VERSION_1 = Path(__file__).with_name("team_version_1.nc")
ITS_LEARNER = psrl(models.Dirichlet(1), models.Normal(0, 1, 1), replan="count_doubling")


def test_a_file_of_version_1_still_loads():
    team, plain = bp.Team.load(VERSION_1, ITS_LEARNER), xr.load_dataset(VERSION_1)
    own = plain.isel(agent=0)  # it awaits the outcome of an action in state 1
    stage = min(5 - own.agent_step.item(), own.policy_depth.item()) - 1
    assert [1 << team.act(0, s) for s in range(S)] == own.policy[stage, 0].to_numpy().tolist()
    team = bp.Team.load(VERSION_1, ITS_LEARNER)
    team.observe(0, 0.25, 2)
    rows = team.experience.rows
    for name, last in zip(rows._fields, (1, own.agent_action, 0.25, 2), strict=True):
        np.testing.assert_array_equal(getattr(rows, name), np.append(plain[name], last))
    assert set(script(team, 1)) == {0, 1}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda saved: saved.assign_attrs(bayes_psrl_team_format="2"), "format version 2"),
        (lambda saved: saved.drop_attrs(), "holds no saved Team"),
        (lambda saved: saved.assign(action=saved.action + 1), "damaged: action"),
    ],
)
def test_other_files_are_refused(change, message, tmp_path):
    bp.save(change(bp.load(VERSION_1)), tmp_path / "team.nc")
    with pytest.raises(ValueError, match=message):
        bp.Team.load(tmp_path / "team.nc", ITS_LEARNER)


NO_STATE_2 = psrl(models.Dirichlet([1, 1, 0]), models.Beta(), replan="count_doubling")
REJECTED = [
    ("act", ([1, 4], 0), "agents must lie between 0 and 3"),
    ("act", (-1, 0), "agents must lie between"),
    ("act", (1.5, 0), "agents must be a whole number"),
    ("act", ([1, 1], 0), "agent 1 more than once"),
    ("act", ([True, False], 0), "not a mask"),
    ("act", ([1, 2], [0, 3]), "states must be a whole number from 0 to 2, but is 3 for agent 2"),
    ("act", ([1, 2], [0]), "one value for each of the 2 agents"),
    ("act", (1, "0"), "states must be indices"),
    ("act", (1, (0, {})), "states must be"),
    ("observe", ([0, 0], 1, 1), "agent 0 more than once"),
    ("observe", ([0, 3], 1, 1), "agent 3 has no action to observe"),
    ("observe", ([0, 1], [1, np.nan], 1), "rewards must be finite.*NaN for agent 1"),
    ("observe", ([0, 1], [1, None], 1), "rewards must be finite.*NaN for agent 1"),
    ("observe", ([0, 1], 1, [1, 3]), "next_states must be.*3 for agent 1"),
    ("observe", ([0, 1], 1, [9, -1], [True, False]), "next_states must be.*-1 for agent 1"),
    ("observe", ([0, 1], 1, 1, [0, 0.5]), "terminated must be True or False"),
    ("observe", ([0, 1], 1, 1, False, "no"), "truncated must be True or False"),
    ("observe", ([0, 1], 1, [1, 2]), "Dirichlet prior forbids next state 2"),
    ("observe", ([0, 1], [1, 0.5], 1), "Beta prior forbids a reward"),
    ("observe", ([0, 1], 1, 1, [False, True]), "cannot take 4 states"),
]


@pytest.mark.parametrize(("method", "arguments", "message"), REJECTED)
@settings(derandomize=True, max_examples=3, deadline=None)
@given(seed=st.integers(0, 2**32), horizon=st.sampled_from([3, None]))
def test_a_rejected_call_changes_nothing(method, arguments, message, seed, horizon):
    team, twin = teams = [bp.Team(NO_STATE_2, S, A, N, horizon=horizon) for _ in range(2)]
    for each in teams:
        script(each, seed, 5, ends=0)
        each.act(1, 0)
    with pytest.raises((ValueError, TypeError), match=message):
        getattr(team, method)(*arguments)
    for each in teams:
        each.observe([1, 0], 0, 1)
    assert script(team, 1, 15, ends=0) == script(twin, 1, 15, ends=0)
    np.testing.assert_array_equal(team.experience.rows, twin.experience.rows)


def test_a_mixture_refuses_only_what_all_its_parts_forbid():
    stay, swap = (models.Known(np.eye(2)[order][:, None], 0) for order in ([0, 1], [1, 0]))
    team = bp.Team(learners.PSRL(models.Mixture([stay, swap])), 2, 1, 1)
    team.act(0, 0)
    team.observe(0, 0, 1)
    team.act(0, 1)
    with pytest.raises(ValueError, match="every component"):
        team.observe(0, 0, 1)
    team.observe(0, 0, 0)
    assert team.experience.rows.next_state.tolist() == [1, 0]


@pytest.mark.parametrize("method", ["update", "policies"])
def test_an_interrupted_learner_leaves_no_trace(method, monkeypatch):
    team, twin = teams = [bp.Team(Forgetful(), S, A, N, horizon=5) for _ in range(2)]
    for each in teams:
        script(each, 0)
        each.observe(0, 1, 1, truncated=True)
    whole = getattr(Forgetful, method)

    def interrupted(*arguments):
        whole(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Forgetful, method, interrupted)
        team.act(0, 0)
    assert script(team, 1) == script(twin, 1)


def pooled_rewards(n_states, n_actions):
    import pymc as pm

    pm.Normal("rewards", pm.Normal("centre"), 1, shape=(n_states, n_actions))


@pytest.mark.slow
def test_a_pymc_prior_goes_from_logs_to_a_saved_team(tmp_path):
    df = pd.DataFrame({"state": list("abc"), "action": list("xyx"), "reward": 1, "next_state": "a"})
    logs = bp.Experience.from_dataframe(df.assign(terminated=False))

    def make():
        prior = models.Independent(models.Dirichlet(), models.PyMC(pooled_rewards))
        return learners.PSRL(prior.condition(logs))

    team = bp.Team(make(), S, A, N, horizon=5)
    script(team, 0, 3)
    team.save(tmp_path / "team.nc")
    assert script(bp.Team.load(tmp_path / "team.nc", make()), 1, 4) == script(team, 1, 4)
    advice = bp.recommend(team.experience, make().prior, horizon=3, draws=100)
    np.testing.assert_allclose(advice.probabilities.sum(axis=1), 1)
