"""Each compiled piece against a linear program, enumeration or a closed form."""

import itertools

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from bayes_psrl import learners, models
from bayes_psrl.mdp import Layout
from tests.learners.cases import Bench

seeds = st.integers(0, 2**32)


def examples(n):
    return settings(max_examples=n, derandomize=True, deadline=None, phases=[Phase.generate])


def random_data(rng, S, A, most=30, has_terminal=None):
    """A layout with masks, counts with some untried pairs, and mean rewards in (-1, 2)."""
    allowed = rng.random((S, A)) < 0.85
    allowed[np.arange(S), rng.integers(A, size=S)] = True
    has_terminal = rng.random() < 0.5 if has_terminal is None else has_terminal
    terminal = (np.arange(S) == S - 1) & has_terminal
    layout = Layout(S, A, rng.dirichlet(np.ones(S)), allowed, terminal)
    visits = rng.integers(1, most, (S, A)) * (rng.random((S, A)) < 0.93) * layout.live
    counts = rng.multinomial(visits, rng.dirichlet(np.full(S, 0.5), (S, A)))
    return layout, counts.astype(float), rng.uniform(-1, 2, (S, A))


def assert_greedy(chosen, q, layout):
    q = np.where(layout.allowed, q, -np.inf)
    best = q >= q.max(-1, keepdims=True) - 1e-7
    np.testing.assert_array_equal(chosen[~layout.terminal], best[~layout.terminal])


def best_in_ball(row, radius, values):
    """Maximise p . values over |p - row| <= radius, as p = row + up - down."""
    S = len(row)
    ones, bounds = np.ones(S), [(0, None)] * S + [(0, share) for share in row]
    solved = optimize.linprog(
        np.r_[-values, values], [np.r_[ones, ones]], [radius], [np.r_[ones, -ones]], [0], bounds
    )
    return row @ values - solved.fun


def confidence_sets(learner, layout, counts, means):
    visits = counts.sum(-1)
    radius, bonus = learner.widths(visits)
    rows = np.where(visits[..., None], counts, 1)
    rewards = np.where(visits, np.minimum(means + 3 * bonus, 2), 2) * layout.live
    return rows / rows.sum(-1, keepdims=True), np.where(visits, radius, 2), rewards


@examples(6)
@given(seeds)
def test_extended_backward_induction_matches_linear_programs(seed):
    layout, counts, means = random_data(np.random.default_rng(seed), 6, 3)
    learner = learners.UCRL2(reward_range=(-1, 2), scale=0.08)
    rows, radius, rewards = confidence_sets(learner, layout, counts, means)
    values = np.zeros(6)
    for chosen in Bench(learner, layout, horizon=4).feed(counts, means).choices():
        q = np.where(layout.allowed, rewards, -np.inf)
        for s, a in np.argwhere(layout.live):
            q[s, a] += best_in_ball(rows[s, a], radius[s, a], values)
        assert_greedy(chosen, q, layout)
        values = q.max(-1)


def corners(row, radius):
    """For each ranking of the states, the best row within the ball."""
    for order in itertools.permutations(range(len(row))):
        corner = row[list(order)]
        corner[-1] += radius / 2
        corner = np.diff(np.maximum(0, corner.cumsum() - radius / 2), prepend=0)
        yield corner[np.argsort(order)]


def best_gain(options):
    """The least g with g + h[s] >= reward + row . h, for every (s, reward, row)."""
    S = len(options[0][2])
    sides = [np.r_[-1, row - np.eye(S)[s]] for s, _, row in options]
    limits = [-reward for _, reward, _ in options]
    return optimize.linprog(np.eye(S + 1)[0], sides, limits, bounds=(None, None)).fun


@examples(25)
@given(seeds)
def test_extended_value_iteration_attains_the_gain_of_a_linear_program(seed):
    layout, counts, means = random_data(np.random.default_rng(seed), 4, 3, most=100_000)
    counts[layout.live & ~counts.any(-1)] = 5000  # an untried pair would decide the whole policy
    learner = learners.UCRL2(reward_range=(-1, 2), scale=2)
    rows, radius, rewards = confidence_sets(learner, layout, counts, means)
    (chosen,) = Bench(learner, layout).feed(counts, means).choices()

    def gain(pairs):
        options = [(s, 0, layout.initial) for s in layout.terminals]
        for s, a in np.argwhere(pairs & layout.live):
            options += [(s, rewards[s, a], row) for row in corners(rows[s, a], radius[s, a])]
        return best_gain(options)

    assert not (chosen & ~layout.allowed).any()
    first = np.eye(3, dtype=bool)[chosen.argmax(-1)]
    assert gain(first) >= gain(layout.live) - 3 / np.sqrt(counts.sum())


def test_extended_value_iteration_ends_on_a_periodic_chain():
    counts = np.zeros((2, 2, 2))
    counts[0, 0, 1] = counts[1, :, 0] = counts[0, 1, 0] = 1e6
    bench = Bench(learners.UCRL2(scale=0), Layout(2, 2))
    (chosen,) = bench.feed(counts, np.array([[0, 0.4], [1, 0]])).choices()
    assert chosen.tolist() == [[True, False], [True, False]]


@examples(40)
@given(seeds, st.integers(2, 19), st.sampled_from([2, 3, 35]))
def test_capped_induction_matches_plain_numpy(seed, S, A):
    layout, counts, means = random_data(np.random.default_rng(seed), S, A)
    bench = Bench(learners.UCBVI(reward_range=(-1, 2), scale=0.1), layout, horizon=6)
    n, values = np.maximum(1, counts.sum(-1)), np.zeros(S)
    for k, chosen in enumerate(bench.feed(counts, means).choices(), start=1):
        q = means + counts @ values / n + 0.1 * 3 * (1 / np.sqrt(n) + k / n)
        q = np.where(counts.any(-1), np.minimum(q, 2 * k), 2 * k)
        assert_greedy(chosen, q, layout)
        values = np.where(layout.live, q, -np.inf).max(-1)
        values[layout.terminal] = 0


@examples(10)
@given(seeds)
def test_rlsvi_without_noise_plans_on_the_empirical_mdp(seed):
    layout, counts, means = random_data(np.random.default_rng(seed), 5, 3)
    bench = Bench(learners.RLSVI(reward_range=(-1, 2), scale=0), layout, horizon=5)
    tried, values = counts.any(-1), np.zeros(5)
    rows = np.where(tried[..., None], counts, 1)
    for chosen in bench.feed(counts, means).choices():
        q = np.where(tried, means, 0.5) + rows @ values / rows.sum(-1)
        assert_greedy(chosen, q, layout)
        values = np.where(layout.allowed, q, -np.inf).max(-1) * ~layout.terminal


def test_rlsvi_noise_has_the_stated_variance():
    counts, means = np.array([[[3.0], [8.0]]]), np.array([[0, 0.3]])
    bench = Bench(learners.RLSVI(reward_range=(0, 2), scale=0.25), Layout(1, 2), horizon=1)
    bench.feed(counts, means)
    wins = sum(bench.choices(seed)[0, 0, 0] for seed in range(3000))
    chance = stats.norm.cdf(-0.3 / (0.5 * np.sqrt(1 / 4 + 1 / 9)))
    assert stats.binomtest(int(wins), 3000, chance).pvalue > 1e-4


def test_td_updates_of_single_steps_match_q_learning_by_hand():
    layout = Layout(3, 1, terminal=[False, False, True])
    learner = learners.UCB(reward_range=(0, 1), scale=0, discount=0.5, decay=0.7)
    bench, q, n = Bench(learner, layout, horizon=2), np.zeros(3), np.zeros(3)
    for s, reward, to in [(1, 0.8, 2), (0, 0.1, 1), (1, 0.2, 2), (0, 0.6, 2), (0, 0.3, 1)]:
        counts = np.zeros((3, 1, 3))
        counts[s, 0, to], n[s] = 1, n[s] + 1
        q[s] += n[s] ** -0.7 * (reward + 0.5 * q[to] - q[s])
        np.testing.assert_allclose(bench.feed(counts, reward).player.q[0, :, 0], q)


@examples(30)
@given(seeds, st.sampled_from([None, 5]))
def test_a_batch_of_td_updates_solves_its_equation(seed, horizon):
    rng = np.random.default_rng(seed)
    layout, counts, _ = random_data(rng, 7, 3)
    learner = learners.UCB(reward_range=(-1, 2), scale=0.2, discount=0.8, decay=0.6)
    bench, visits, old = Bench(learner, layout, horizon), 0, np.zeros((7, 3))
    for _ in range(3):
        batch, means = rng.binomial(counts.astype(int), 0.3), rng.uniform(-1, 2, (7, 3))
        new, q = batch.sum(-1), bench.feed(batch, means).player.q[0].copy()
        visits = visits + new
        n = np.maximum(1, visits)
        scores = q + 0.6 * np.sqrt(np.log(np.maximum(1, visits.sum(-1, keepdims=True))) / n)
        values = np.where(layout.live, np.where(visits, scores, 2), -np.inf).max(-1)
        values[layout.terminal] = 0
        if not (horizon and layout.terminal.any()):
            values -= values[visits.any(-1)].min()
            restart = 0.8 * layout.initial * layout.terminal.any()
            values[-1] = (values[-1] + restart[:-1] @ values[:-1]) / (1 - restart[-1])
        target = means + 0.8 * batch @ values / np.maximum(1, new)
        np.testing.assert_allclose(q, old + (new / n) ** 0.6 * (target - old), atol=1e-3)
        assert_greedy(bench.choices()[0], np.where(visits, scores, 1e9), layout)
        old = q


def test_optimistic_rows_take_both_branches():
    counts, psi = np.array([[[0, 0, 0], [150, 45, 5]], *[[[150, 45, 6]] * 2] * 2]), 4000
    constants = {"psi": psi, "omega": 3.0, "kappa": 2.0, "eta": 201}
    rows = learners.OptimisticPSRL().sample_rows(counts, constants, 0)
    np.testing.assert_allclose(rows.sum(-1), 1, rtol=1e-6)

    share = counts[0, 1] / 200
    bound = np.maximum(0, share - np.sqrt(3 * share * np.log(12) / 200) - 3 * np.log(12) / 200)
    assert bound[1] > bound[2] == 0
    for drawn, lowest in (rows[:, 0, 0], np.zeros(3)), (rows[:, 0, 1], bound):
        lucky = (drawn - lowest).argmax(-1)
        np.testing.assert_allclose(drawn, lowest + (1 - lowest.sum()) * np.eye(3)[lucky], atol=1e-9)
        assert stats.chisquare(np.bincount(lucky)).pvalue > 1e-4

    alpha = (counts[1, 0] + 3) / 2
    for drawn, own in zip(rows[:, 1, 0].T, alpha, strict=True):
        assert stats.kstest(drawn, stats.beta(own, alpha.sum() - own).cdf).pvalue > 1e-4


@pytest.mark.parametrize(("psi", "eta"), [(1, np.inf), (3, np.inf), (3, 0)])
def test_the_extended_mdp_takes_the_best_of_psi_rows(psi, eta):
    """In state 0, action 0 stays for 0.6 a step. The untried action 1 pays 0, and reaches with
    chance p the state 1, which pays 2 and returns. It wins if its best 2 p / (1 + p) > 0.6."""
    counts = np.zeros((2, 2, 2))
    counts[0, 0, 0] = counts[1, :, 0] = 1e9
    rewards = models.Known(rewards=[[0.6, 0], [2, 2]])
    bench = Bench(learners.OptimisticPSRL(rewards, psi=psi, eta=eta), Layout(2, 2))
    bench.feed(counts, rewards.rewards)
    wins = sum(bench.choices(seed)[0, 0, 1] for seed in range(1500))
    losing = 1 / 2 if eta else 3 / 7  # p is 0 or 1 in the simple branch, and uniform in the other
    assert stats.binomtest(int(wins), 1500, 1 - losing**psi).pvalue > 1e-4


def test_theory_presets_follow_their_formulas():
    visits, log, sqrt = np.array([[0, 4.0], [9, 16], [25, 46]]), np.log, np.sqrt
    n, S, A, H, T = np.maximum(1, visits), 3, 2, 5, 100
    radius, bonus = learners.UCRL2(theory=True, delta=0.1).widths(visits)
    np.testing.assert_allclose(radius, sqrt(14 * S * log(2 * A * T / 0.1) / n))
    np.testing.assert_allclose(bonus, sqrt(7 * log(2 * S * A * T / 0.1) / (2 * n)))
    fixed, growing = learners.UCBVI(theory=True, delta=0.1).bonus(visits, H, 700)
    np.testing.assert_allclose(fixed, 7 * H * log(5 * S * A * 700 / 0.1) / sqrt(n))
    assert not growing.any()
    beta = learners.RLSVI(theory=True).beta(S, A, H, 7)
    assert beta == pytest.approx(S * H**3 * log(2 * H * S * A * 7) / 2)
    bonus = learners.UCB(theory=True).bonus(visits)
    np.testing.assert_allclose(bonus, sqrt(2 * log([[4], [25], [71]]) / n))

    omega = 720 * log(4 * T / 0.1)
    expected = {"psi": np.ceil(2 * S * log(S * A / 0.1)), "omega": omega, "kappa": omega / 6}
    expected["eta"] = sqrt(4 * T * S / A) + 12 * omega * S**4
    learner = learners.OptimisticPSRL(theory=True, rho=0.1, c=2)
    assert learner.constants(S, A, 4, T) == pytest.approx(expected)
    assert learners.OptimisticPSRL(theory=True, psi=2).constants(S, A, 4, T)["psi"] == 2
