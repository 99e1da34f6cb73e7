"""When teams replan, seen from a learner that records the steps of each round."""

import numpy as np
import pytest

import bayes_psrl as bp
from bayes_psrl import envs, learners, models
from tests.learners.cases import run

S, A = 3, 2


class Recorder:
    needs_rows = True

    def __init__(self, replan):
        self.replan, self.pairs, self.plans = replan, [], []

    def start(self, task):
        self.n = task.n_agents
        return "spare" if self.plans else None  # a run spot-checks a learner on spare states

    def update(self, state, experience):
        self.pairs += (experience.rows.state * A + experience.rows.action).tolist()

    def policies(self, state, n, rng):
        if state is None:
            self.plans.append(len(self.pairs) // self.n)
        return rng.random((n, S, A))


def record(replan, setting, n=2, seed=0):
    """The times of plans, and the pairs taken at each step before the last plan."""
    recorder = Recorder(replan)
    results = run(envs.RandomMDP(S, A), recorder, setting, n, 1, seed=seed)
    times = sorted(set(recorder.plans))  # a large team is planned in several calls
    assert results.rounds.item() == len(times)
    return times, np.reshape(recorder.pairs, (-1, n))


@pytest.mark.parametrize(
    ("replan", "setting", "times"),
    [
        (None, bp.Episodic(5, 3), [0, 5, 10]),
        ("episode", bp.Episodic(5, 3), [0, 5, 10]),
        (1, bp.Continuing(4), [0, 1, 2, 3]),
        (7, bp.Continuing(22), [0, 7, 14, 21]),
        (3, bp.Episodic(5, 2), [0, 3, 5, 8]),
        (99, bp.Episodic(5, 2), [0, 5]),
        ("time_doubling", bp.Continuing(40), [0, 1, 2, 4, 8, 16, 32]),
        ("time_doubling", bp.Episodic(6, 3), [0, 1, 2, 4, 6, 8, 12, 16]),
    ],
)
def test_rules_of_the_clock(replan, setting, times):
    assert record(replan, setting)[0] == times


def replay(pairs, is_over, horizon):
    """The times of plans, under a rule of (counts, counts at the plan, length, last length)."""
    times, counts, before, last = [0], np.zeros(S * A), np.zeros(S * A), 1
    for now, taken in enumerate(pairs, start=1):
        counts = counts + np.bincount(taken, minlength=S * A)
        length = now - times[-1]
        if is_over(counts, before, length, last) or (horizon and now % horizon == 0):
            times.append(now)
            before, last = counts, length
    return times


RULES = {
    "count_doubling": lambda counts, before, *_: (counts >= np.maximum(1, 2 * before)).any(),
    "tsde": lambda counts, before, length, last: (counts > 2 * before).any() or length > last,
}


@pytest.mark.parametrize("replan", RULES)
@pytest.mark.parametrize("setting", [bp.Continuing(400), bp.Episodic(50, 8)], ids=str)
@pytest.mark.parametrize("n", [1, 5])
def test_rules_of_counts_match_a_plain_replay(replan, setting, n):
    for seed in range(3):
        times, pairs = record(replan, setting, n, seed)
        assert len(times) > 8
        assert times == replay(pairs, RULES[replan], setting.horizon)


def test_a_long_epoch_is_not_cut_where_the_loop_pauses():
    times, pairs = record(None, bp.Continuing(3000), n=200)
    assert np.diff(times).max() > 2**16 / 200
    assert times == replay(pairs, RULES["count_doubling"], None)


@pytest.mark.parametrize("replan", RULES)
@pytest.mark.parametrize("setting", [bp.Continuing(120), bp.Episodic(40, 3)], ids=str)
@pytest.mark.parametrize("together", [0, 3], ids=["always apart", "at times together"])
def test_a_team_that_is_rolled_in_parts_keeps_to_the_rules(replan, setting, together, monkeypatch):
    monkeypatch.setattr("bayes_psrl.executor.crowd._FEWEST_STEPS", 2001 * together)
    times, pairs = record(replan, setting, n=2001)
    assert len(times) > 6
    assert times == replay(pairs, RULES[replan], setting.horizon)


@pytest.mark.parametrize(("n", "steps"), [(200, 3000), (2000, 300)])
def test_a_learner_takes_in_each_round_at_once(n, steps):
    class Counter:
        def start(self, task):
            return 0, 0

        def update(self, state, experience):
            return state[0] + 1, state[1] + experience.counts.sum()

        def policies(self, state, n, rng):
            states.add(state)
            return rng.random((n, S, A))

    states = set()
    rounds = run(envs.RandomMDP(S, A), Counter(), bp.Continuing(steps), n, 1).rounds.item()
    assert [updates for updates, _ in sorted(states)] == list(range(rounds))
    assert all(seen % n == 0 for _, seen in states)


@pytest.mark.parametrize("name", ["PSRL", "OptimisticPSRL", "UCB", "UCRL2"])
@pytest.mark.parametrize("n", [1, 30])
def test_doubling_epochs_keep_to_their_bound(name, n):
    rounds = run(envs.RandomMDP(4, 3), name, bp.Continuing(1000), n, 20).rounds
    assert np.log2(1000 / 12) < rounds.min() <= rounds.max() <= 12 * np.log2(8 * 1000 * n / 12)


@pytest.mark.parametrize(("kind", "switches"), [(learners.SeedSampling, 0), (learners.PSRL, 0.5)])
def test_seeds_last_one_episode(kind, switches):
    """Rewards so noisy that data changes nothing: only a new seed changes an agent's action."""
    prior = models.Independent(models.Dirichlet(1), models.Normal(0, 1, noise_sd=1e12))
    world = bp.MDP(np.ones((1, 2, 1)), [[0, 1.0]])
    for horizon, expected in (2, switches), (1, 0.5):
        setting = bp.Episodic(horizon, 2 // horizon)
        regret = run(world, kind(prior, replan=1), setting, 1, 1000).regret[:, -1]
        assert abs((regret == 1).mean() - expected) <= 4 * np.sqrt(expected * (1 - expected) / 1000)
