"""What a team does with its calls, and that it learns as ``bp.run`` does."""

import timeit
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest

import bayes_psrl as bp
from bayes_psrl import learners, models

WORLD = bp.envs.RandomMDP(4, 3).world(1)


def ending(mdp, chance):
    """``mdp``, with an appended terminal state that action 0 may lead to."""
    S, A = mdp.n_states, mdp.n_actions
    p = np.pad(mdp.transitions, [(0, 1), (0, 0), (0, 1)])
    p[:, 0] *= 1 - chance
    p[:, 0, S] = chance
    rewards = np.vstack([mdp.mean_rewards, np.zeros(A)])
    return bp.MDP(p, rewards, np.append(mdp.initial, 0), terminal=np.arange(S + 1) == S)


def move(mdp, states, actions, rng):
    return (mdp.transitions[states, actions].cumsum(1) < rng.random((len(states), 1))).sum(1)


def regret_of_team(learner, mdp, setting, n, seed):
    """The sum of optimality gaps, by plain NumPy."""
    S, H, rng = (~mdp.terminal).sum(), setting.horizon, np.random.default_rng(seed)
    team = bp.Team(learner, S, 3, n, horizon=H, seed=seed, terminates=bool(mdp.terminal.any()))
    values = bp.planning.finite_horizon(mdp, H).values if H else None
    regret, gain = 0, 0 if H else bp.planning.average_reward(mdp).gain[0]
    for t in range(setting.steps):
        if t % (H or setting.steps) == 0:
            agents, states = np.arange(n), rng.choice(mdp.n_states, n, p=mdp.initial)
        actions = team.act(agents, states)
        rewards, to = mdp.rewards[states, actions], move(mdp, states, actions, rng)
        team.observe(agents, rewards, to, to == S)
        regret += (gain - rewards).sum()
        if H:
            now, later = values[t % H], values[t % H + 1]
            regret += (now[states] - mdp.transitions[states, actions] @ later).sum()
        agents, states = agents[to < S], to[to < S]
    return regret / n


EPISODES, STEPS = bp.Episodic(5, 5), bp.Continuing(30)
CASES = [
    (learners.PSRL(), WORLD, EPISODES),
    (learners.PSRL(), ending(WORLD, 0.5), EPISODES),
    (learners.PSRL(), WORLD, STEPS),
    (learners.PSRL(draws="shared"), WORLD, EPISODES),
    (learners.SeedSampling(), WORLD, EPISODES),
    (learners.UCB(), WORLD, EPISODES),
]
MORE_CASES = [
    (learners.PSRL(replan="count_doubling"), WORLD, EPISODES),
    (learners.PSRL(replan="tsde"), WORLD, STEPS),
    (learners.SeedSampling(replan=1), WORLD, STEPS),
    (learners.OptimisticPSRL(), WORLD, STEPS),
    (learners.UCRL2(), WORLD, STEPS),
    (learners.UCB(), WORLD, STEPS),
    (learners.UCBVI(), ending(WORLD, 0.5), EPISODES),
    (learners.RLSVI(), WORLD, EPISODES),
    (learners.Greedy(), WORLD, EPISODES),
    (learners.Random(), WORLD, EPISODES),
]


@pytest.mark.parametrize(
    ("learner", "mdp", "setting", "replicates"),
    [(*case, 120) for case in CASES]
    + [pytest.param(*case, 1000, marks=pytest.mark.slow) for case in CASES + MORE_CASES],
)
def test_the_mean_regret_is_that_of_run(learner, mdp, setting, replicates):
    own = np.array([regret_of_team(learner, mdp, setting, 4, seed) for seed in range(replicates)])
    results = bp.run(mdp, learner, setting, n_agents=4, replicates=8000, threads=1, progress=False)
    run = results.regret.isel(step=-1).to_numpy()
    error = np.sqrt(own.var() / own.size + run.var() / run.size)
    assert abs(own.mean() - run.mean()) < 4 * error < 0.3 * run.mean()


def test_it_learns_frozen_lake_through_the_vector_api():
    n, mode = 16, {"autoreset_mode": gymnasium.vector.AutoresetMode.SAME_STEP}
    lakes = gymnasium.make_vec("FrozenLake-v1", n, "sync", mode)
    prior = models.Independent(models.Dirichlet(0.05), models.Normal(0, 0.1, 0.1))
    team = bp.Team(learners.PSRL(prior), 16, 4, n, horizon=100)
    (states, _), agents, wins = lakes.reset(seed=0), np.arange(n), []
    for _ in range(4000):
        states, rewards, terminated, truncated, info = lakes.step(team.act(agents, states))
        reached = np.where(truncated, info.get("final_obs", states), states)
        team.observe(agents, rewards, reached, terminated, truncated)
        wins.extend(rewards[terminated | truncated])
    assert np.mean(wins[-300:]) > 0.5  # the optimum is 0.744, and random play has 0.014


class Recorder:
    """Agents take the action ``steps known % 3``."""

    def __init__(self, replan=None):
        self.replan, self.calls = replan, []

    def start(self, task):
        return task, 0

    def update(self, state, experience):
        return state[0], state[1] + experience.counts.sum()

    def policies(self, state, n, rng):
        task, known = state
        self.calls.append((known, n))
        self.initial = task.layout.initial
        return np.tile(np.eye(3)[known % 3], (n, task.n_states, 1))


def test_an_agent_draws_when_its_own_episode_starts():
    learner = Recorder()
    team = bp.Team(learner, 2, 3, 3, horizon=3, terminates=True)
    assert team.act([2, 0], [0, 1]).tolist() == [0, 0]
    team.observe(2, 1.0, None, terminated=True)
    assert team.act(2, 0) == 1
    team.observe([0, 2], 0.0, 1, truncated=[False, True])
    team.observe(0, 0.0, team.act(0, 1))
    assert team.act([1, 0, 2], 0).tolist() == [1, 0, 1]  # agent 0 keeps its first plan
    team.observe(0, 0.0, 0)
    assert team.act(0, 0) == 2  # until the horizon
    assert learner.calls == [(0, 2), (1, 1), (4, 2), (5, 1)]
    assert team.experience.rows.next_state.tolist() == [2, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("horizon", "replan", "times"),
    [
        (None, 3, [0, 3, 6, 9]),
        (None, "time_doubling", [0, 1, 2, 4, 8]),
        (5, 3, [0, 3, 5, 8]),
        (5, None, [0, 5]),
    ],
)
def test_rules_run_on_the_teams_clock(horizon, replan, times):
    learner = Recorder(replan)
    team = bp.Team(learner, 2, 3, 2, horizon=horizon)
    for _ in range(10):
        team.act([0, 1], 0)
        team.observe(1, 0, 0)
        team.observe(0, 0, 0)
    assert learner.calls == [(2 * t, 2) for t in times]


def test_plans_follow_the_starts_seen():
    """Ending pays 1 in two steps, unless restarts could lead to the trap, state 1."""
    transitions = np.zeros((3, 2, 3))
    transitions[0, 0, 0] = transitions[0, 1, 2] = transitions[1, :, 1] = transitions[2, :, 2] = 1
    rewards = np.array([[0.3, 1], [0, 0], [0, 0]])
    learner = learners.PSRL(models.Known(transitions, rewards), replan=1)
    team, actions = bp.Team(learner, 2, 2, 1, terminates=True), []
    for _ in range(6):
        actions.append(action := team.act(0, 0))
        team.observe(0, rewards[0, action], 0, terminated=action == 1)
    assert actions[1:] == [1] * 5


def test_restarts_follow_the_starts_seen():
    learner = Recorder(1)
    team = bp.Team(learner, 3, 3, 1)
    for state, ends in [(0, False), (1, True), (2, True), (0, True)]:
        team.act(0, state)
        team.observe(0, 0, 1, ends)
    team.act(0, 0)
    np.testing.assert_allclose(learner.initial, [2 / 3, 0, 1 / 3, 0])


class Seeded:
    def __init__(self):
        self.seeds = []

    def condition(self, experience):
        return self

    def sample(self, n, rng):
        return {"transitions": np.ones((n, 1, 2, 1)), "rewards": np.zeros((n, 1, 2))}

    def sample_seeded(self, seeds):
        self.seeds.append(seeds.tolist())
        return self.sample(len(seeds), None)


def test_seed_sampling_keeps_a_seed_through_the_agents_own_episode():
    prior = Seeded()
    team = bp.Team(learners.SeedSampling(prior, replan=1), 1, 2, 2, horizon=9)
    for truncated in ([0, 0], [0, 1], [0, 0], [0, 0]):
        team.act([0, 1], 0)
        team.observe([0, 1], 0, 0, truncated=truncated)
    first, second = np.transpose(prior.seeds)
    assert len(first) == 4
    assert len(set(first)) == 1
    assert first[0] != second[0] == second[1] != second[2] == second[3]


@pytest.mark.parametrize(("draws", "distinct"), [("shared", 1), ("per_agent", 3)])
def test_shared_draws_hold_across_calls(draws, distinct):
    team = bp.Team(learners.PSRL(draws=draws), 1, 3, 60, horizon=1)
    assert len({team.act(agent, 0) for agent in range(60)}) == distinct


def test_ties_are_broken_at_random_among_the_allowed():
    allowed, n = np.isin(np.arange(40), [1, 5, 37])[None], 3000
    actions = bp.Team(learners.Random(), 1, 40, n, allowed=allowed).act(range(n), 0)
    found, counts = np.unique(actions, return_counts=True)
    assert found.tolist() == [1, 5, 37]
    assert np.abs(counts - n / 3).max() < 4 * np.sqrt(n * 2 / 9)


@pytest.mark.parametrize("size", [None, 2, 3, 4])
def test_priors_with_and_without_the_terminal_state(size):
    alpha = 1.0 if size is None else np.ones((size, 2, size))
    learner = learners.PSRL(models.Independent(models.Dirichlet(alpha), models.Normal()))
    if size == 4:
        with pytest.raises(ValueError, match=r"\(4, 2\).*\(2, 2\)"):
            bp.Team(learner, 2, 2, 1)
        return
    team = bp.Team(learner, 2, 2, 1, horizon=4)
    assert team.experience.n_states == (size or 2)
    team.observe(0, 1, team.act(0, 0))
    action = team.act(0, 1)
    if size == 2:
        with pytest.raises(ValueError, match="cannot take 3 states"):
            team.observe(0, 1, 0, terminated=True)
        assert team.experience.counts.sum() == 1
    else:
        team.observe(0, 1, 0, terminated=True)
        assert team.experience.counts[1, action, 2] == team.experience.terminal[2] == 1
    assert team.act(0, 0) in (0, 1)


def test_agents_in_threads_lose_nothing():
    team = bp.Team(learners.PSRL(), 2, 2, 4, horizon=7)

    def live(agent):
        for _ in range(300):
            team.observe(agent, agent, team.act(agent, agent % 2))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(live, range(4)))
    rows = team.experience.rows
    assert np.bincount(rows.reward.astype(int)).tolist() == [300] * 4
    np.testing.assert_array_equal(rows.action, rows.next_state)


@pytest.mark.slow
def test_a_step_costs_under_five_of_frozen_lake():
    lake, team = gymnasium.make("FrozenLake-v1"), bp.Team(learners.PSRL(), 16, 4, 1, horizon=10**5)
    lake.reset(seed=0)
    steps = lambda: lake.step(0), lambda: team.observe(0, 0.0, team.act(0, 3), False, False)
    theirs, ours = np.min([[timeit.timeit(f, number=500) for f in steps] for _ in range(20)], 0)
    print(f"{2e3 * ours:.1f} µs against {2e3 * theirs:.1f} µs")
    assert ours < 5 * theirs
