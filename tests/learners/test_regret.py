"""How well the learners do. The slow cases are the paper's whole grid."""

import numpy as np
import pytest

import bayes_psrl as bp
from bayes_psrl import envs, learners, models
from tests.learners.cases import (
    BASELINES,
    LEARNING,
    TABLE_1,
    TABLE_2,
    assert_below,
    error,
    final,
    halves,
    pairings,
    run,
    suits,
)

slow = pytest.mark.slow
GRID = [
    pytest.param(name, *row, marks=[] if row in (TABLE_1[0], TABLE_2[0]) else [slow])
    for row in TABLE_1 + TABLE_2
    for name in LEARNING
    if suits(name, row[2])
]


@pytest.mark.parametrize(("name", "S", "A", "setting"), GRID, ids=str)
def test_learners_learn_and_gain_from_a_team(name, S, A, setting):
    env, replicates = envs.RandomMDP(S, A), 400 if (S, A, setting) == TABLE_1[1] else 40
    results = run(env, name, setting, [1, 10, 100], replicates)
    one, ten, hundred = results.regret.isel(step=-1).values
    assert_below(ten, one)
    assert_below(hundred, ten)
    share = 0.5 if name == "UCB" else 0.6
    assert_below(ten, share * final(env, "Random", setting, 10, replicates))
    first, second = halves(results.sel(n_agents=10))
    assert_below(second, 0.7 * first)


def test_optimistic_psrl_all_but_stops_losing():
    env, setting = envs.RandomMDP(10, 5), bp.Continuing(10_000)
    late = [halves(run(env, name, setting, 1, 40))[1] for name in ("OptimisticPSRL", "Random")]
    assert_below(late[0], 0.05 * late[1])


@pytest.mark.parametrize("reward_range", [None, (0, 1)])
@pytest.mark.parametrize(
    ("name", "setting"), pairings(BASELINES, bp.Episodic(20, 400), bp.Continuing(8000)), ids=str
)
def test_baselines_do_not_settle_for_the_near_bank_of_river_swim(name, setting, reward_range):
    learner, river = getattr(learners, name)(reward_range=reward_range), envs.river_swim()
    late = [halves(run(river, each, setting, 1, 200))[1] for each in (learner, "Random")]
    assert_below(late[0], 0.1 * late[1])


@pytest.mark.parametrize("name", ["UCBVI", "RLSVI"])
def test_the_search_for_a_state_that_is_out_of_reach_ends(name):
    def world(rng):
        inner = envs.RandomMDP(4, 2).sample(rng)
        transitions = np.pad(inner.transitions, [(0, 1), (0, 0), (0, 1)])
        transitions[4, :, 4] = 1
        return bp.MDP(transitions, np.pad(inner.rewards, [(0, 1), (0, 0)]), np.eye(5)[0])

    env, setting = envs.Sampled(world), bp.Episodic(20, 60)
    late = [halves(run(env, each, setting, 2, 40))[1] for each in (name, "Random")]
    assert_below(late[0], 0.05 * late[1])


@pytest.mark.parametrize(
    ("rows", "replicates"), [(TABLE_1[:1], 100), pytest.param(TABLE_1, 40, marks=slow)]
)
def test_seed_sampling_lowers_the_floor(rows, replicates):
    team, logs = {"seed": learners.SeedSampling(), "psrl": learners.PSRL()}, []
    for S, A, setting in rows:
        results = run(envs.RandomMDP(S, A), team, setting, 100, replicates)
        seed, psrl = results.regret.isel(step=-1).values
        assert_below(seed, psrl)
        assert (results.rounds[0] <= 2 * results.rounds[1]).all()
        logs.append(np.log(psrl.mean() / seed.mean()))
    assert np.exp(np.mean(logs)) > 4


class Wrapped:
    """A user's model that offers seeded draws."""

    def __init__(self, inner):
        self.inner, self.sample, self.sample_seeded = inner, inner.sample, inner.sample_seeded

    def condition(self, experience):
        return Wrapped(self.inner.condition(experience))


SHIFTS = np.broadcast_to((np.arange(3)[:, None, None] + np.arange(3)) % 3, (3, 4, 3))


@pytest.mark.parametrize(
    "parts",
    [
        (models.Dirichlet(0.1), models.NormalGamma(0, 1, 3, 1)),
        (models.Dirichlet(1), models.Beta(0.5, 0.5)),
        (models.TiedDirichlet(np.ones(3), SHIFTS), models.Normal()),
        (models.Dirichlet(1), models.Mixture([models.Normal(0, 1), models.Normal(1, 2)])),
        (models.Dirichlet(1), Wrapped(models.Normal())),
    ],
)
def test_seed_sampling_gains_with_every_kind_of_seeded_prior(parts):
    prior = models.Independent(*parts)
    env = envs.FromPrior(prior, 3, 4, reward_sd=1 if isinstance(parts[1], Wrapped) else None)
    team = {"seed": learners.SeedSampling(prior), "psrl": learners.PSRL(prior)}
    seed, psrl = final(env, team, bp.Episodic(20, 2), 50, 20)
    assert_below(seed, 0.7 * psrl)


def bipolar_priors(N):
    """The world's own prior, and those that a user might write for it."""
    env = envs.bipolar_chain(N)
    world = env.sample(0)
    mirror = bp.MDP(world.transitions, world.rewards[::-1, ::-1], terminal=world.terminal)
    ends = abs(world.rewards) == N
    moves = models.Known(world.transitions)
    return env, {
        "own": env.prior,
        "candidates": models.Mixture([world, mirror]),
        "gaussian ends": models.Independent(moves, models.Normal(ends - 1.0, N * ends, 1)),
    }


@pytest.mark.parametrize(
    ("prior", "n", "replicates", "share"),
    [
        ("own", 10, 20, 0.7),
        pytest.param("own", 100, 80, 0.7, marks=slow),
        pytest.param("candidates", 10, 30, 0.7, marks=slow),
        pytest.param("gaussian ends", 10, 30, 1, marks=slow),
    ],
)
def test_seed_sampling_commits_where_thompson_resampling_dithers(prior, n, replicates, share):
    env, priors = bipolar_priors(50)
    kinds = learners.SeedSampling, learners.PSRL
    team = {kind.__name__: kind(priors[prior], replan=1) for kind in kinds}
    seed, thompson = final(env, team, bp.Episodic(75, 1), n, replicates)
    assert_below(seed, share * thompson)


@pytest.mark.parametrize("prior", ["own", "one sd", pytest.param("unknown moves", marks=slow)])
def test_seed_sampling_beats_ucrl2_on_parallel_chains(prior):
    env = envs.parallel_chains()
    moves, rewards = env.prior.parts
    prior = {
        "own": env.prior,
        "one sd": models.Independent(moves, models.Normal(0, 10, 1)),
        "unknown moves": models.Independent(models.Dirichlet(1 / env.n_states), rewards),
    }[prior]
    team = {"seed": learners.SeedSampling(prior), "ucrl2": learners.UCRL2()}
    assert_below(*final(env, team, bp.Episodic(5, 5), 10, 100))


@pytest.mark.parametrize(
    ("setting", "published"), [(bp.Episodic(20, 500), 68.8), (bp.Continuing(10_000), 106)], ids=str
)
def test_osbands_river_swim_figures_lie_within_their_sampling_error(setting, published):
    prior = models.Independent(models.Dirichlet(1 / 6), models.NormalGamma(1, 1, 0.5, 0.5))
    regret = run(envs.river_swim(), learners.PSRL(prior), setting, 1, 200).realized_regret[:, -1]
    of_twenty_runs = regret.values.std(ddof=1) / np.sqrt(20)
    assert abs(regret.mean() - published) < 2 * np.hypot(of_twenty_runs, error(regret.values))


@slow
def test_psrl_reaches_the_bottom_of_deep_sea():
    prior = models.Independent(models.Dirichlet(1 / 100), models.Normal())
    results = run(envs.deep_sea(10), learners.PSRL(prior), bp.Episodic(10, 400), 10, 6)
    lost = results.realized_regret.sel(step=4000) - results.realized_regret.sel(step=3600)
    assert_below(lost.values / 40 / 0.99, 0.2)  # a miss loses at least 0.99, and a hit nothing
