"""Recommendations against closed forms and enumeration."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import bayes_psrl as bp
from bayes_psrl import models, recommendation

PRIOR = models.Independent(models.Dirichlet(), models.Normal())
DRAWS = 4000
SLACK = 4.5 * 0.5 / DRAWS**0.5  # standard errors of a probability


def table(rows):
    columns = ["state", "action", "reward", "next_state", "terminated"]
    return pd.DataFrame(rows, columns=columns[: len(rows[0])])


BANDIT = table([("shop", "new", 1.0, "shop")] * 3 + [("shop", "old", 0.5, "shop")] * 8)


class Plain:
    """A prior with no exact mean."""

    def __init__(self, model):
        self.model, self.sizes = model, []

    def condition(self, experience):
        self.model = self.model.condition(experience)
        return self

    def sample(self, n, rng):
        self.sizes.append(n)
        return self.model.sample(n, rng)


@pytest.mark.parametrize(
    ("criterion", "steps"), [({}, 1), ({"horizon": 5}, 5), ({"discount": 0.9}, 10)]
)
@pytest.mark.parametrize("wrap", [lambda prior: prior, Plain])
def test_a_bandit_has_a_closed_form(criterion, steps, wrap):
    advice = bp.recommend(BANDIT, wrap(PRIOR), baseline={"shop": "old"}, draws=DRAWS, **criterion)
    lead, sd, row = 3 / 4 - 4 / 9, (1 / 4 + 1 / 9) ** 0.5, advice.table.loc["shop"]
    assert (row.action, row.visits, row.state_visits) == ("new", 3, 11)
    assert row.probability == pytest.approx(ndtr(lead / sd), abs=SLACK)
    assert advice.improvement.probability == pytest.approx(row.probability)
    error = 4.5 * sd / DRAWS**0.5
    assert row.improvement / steps == pytest.approx(lead, abs=error)
    ends = [row.improvement_lb / steps, row.improvement_ub / steps]
    assert ends == pytest.approx([lead - 1.96 * sd, lead + 1.96 * sd], abs=2.7 * error)
    assert advice.criterion in repr(advice)


def value(p, r, policy, horizon=None, discount=None):
    """Of ``policy[step or 1, S]``, by plain linear algebra."""
    states, v = np.arange(len(r)), np.zeros(len(r))
    if horizon:
        for action in np.broadcast_to(policy, (horizon, len(r)))[::-1]:
            v = r[states, action] + p[states, action] @ v
        return v
    chain, paid = p[states, policy[0]], r[states, policy[0]]
    if discount:
        return np.linalg.solve(np.eye(len(r)) - discount * chain, paid)
    return np.linalg.matrix_power(chain, 4096) @ paid


@pytest.mark.parametrize("criterion", [{}, {"horizon": 3}, {"discount": 0.8}])
@pytest.mark.parametrize("seed", range(4))
def test_two_candidate_worlds_match_enumeration(criterion, seed):
    rng, weights = np.random.default_rng(seed), np.array([0.3, 0.7])
    p, r = rng.dirichlet([0.5] * 3, (2, 3, 2)), rng.normal(size=(2, 3, 2))
    prior = models.Mixture(map(models.Known, p, r), weights)
    nothing, usual = bp.Experience.empty(3, 2), np.array([[0, 1, 0]])
    advice = bp.recommend(nothing, prior, baseline=usual[0], draws=DRAWS, **criterion)
    cells = 3 * criterion.get("horizon", 1)
    policies = np.array(list(itertools.product([0, 1], repeat=cells))).reshape(2**cells, -1, 3)

    def best(p, r):
        return max(policies, key=lambda policy: value(p, r, policy, **criterion).sum())

    policy = best(np.tensordot(weights, p, 1), np.tensordot(weights, r, 1))
    np.testing.assert_array_equal(np.atleast_2d(advice.policy), policy)
    chances = sum(weights[i] * np.eye(2)[best(p[i], r[i])[0]] for i in range(2))
    np.testing.assert_allclose(advice.probabilities, chances, atol=SLACK)
    gains = [
        value(*w, policy, **criterion) - value(*w, usual, **criterion)
        for w in zip(p, r, strict=True)
    ]
    np.testing.assert_allclose(advice.table.improvement_lb, np.min(gains, axis=0), atol=1e-9)
    np.testing.assert_allclose(advice.table.improvement_ub, np.max(gains, axis=0), atol=1e-9)


def test_it_does_not_wait_for_ever_between_uncertain_doors():
    doors = table([("hall", a, 0, "hall", a != "wait") for a in ("wait", "x", "y", "z")])
    p = np.eye(2)[[[0, 1, 1, 1], [1, 1, 1, 1]]]
    prior = models.Independent(models.Known(p), models.Normal([0, 2, 1.9, 1.9], [0, 1, 1, 1]))
    assert bp.recommend(doors, prior, discount=0.99).policy.to_dict() == {"hall": "x"}


def test_ties_go_to_the_baseline_and_then_to_the_data():
    logs = bp.Experience.from_dataframe(BANDIT, actions=["untried", "new", "old"])
    equal = models.Independent(models.Dirichlet(), models.Known(rewards=1.0))
    advice = bp.recommend(logs, equal)
    assert advice.policy["shop"] == "old"
    assert advice.probabilities.loc["shop"].tolist() == [1, 1, 1]
    advice = bp.recommend(logs, equal, baseline=["new"])
    assert (advice.policy["shop"], advice.improvement.ub) == ("new", 0)


def test_an_unseen_state_shows_no_data_and_even_odds():
    logs = bp.Experience.from_dataframe(BANDIT, states=["attic", "shop"])
    row = bp.recommend(logs, PRIOR, baseline=["old"] * 2, draws=DRAWS).table.loc["attic"]
    assert (row.action, row.state_visits) == ("old", 0)
    assert row.probability == pytest.approx(0.5, abs=SLACK)


@pytest.mark.parametrize(
    "allowed",
    [
        {"shop": ["old"]},
        {"shop": "old"},
        [[0, 1]],
        pd.DataFrame({"old": [1], "new": [0]}, ["shop"]),
    ],
)
def test_masks(allowed):
    advice = bp.recommend(BANDIT, PRIOR, allowed=allowed)
    assert advice.policy["shop"] == "old"
    assert advice.probabilities.loc["shop"].to_dict() == {"new": 0, "old": 1}


def test_nothing_is_earned_after_termination():
    logs = table([(5, "cash in", 3, None, True), (5, "hold", 1, 5, False)])
    known = models.Known(np.eye(2)[[[1, 0], [1, 1]]], [[3, 1], [100, 100]])
    advice = bp.recommend(logs, known, horizon=4, baseline={5: "cash in"})
    assert advice.policy[5].tolist() == ["hold", "hold", "hold", "cash in"]
    assert advice.table.improvement.to_dict() == {5: 3}
    assert bp.recommend(logs, known, discount=0.5).policy[5] == "cash in"
    assert bp.recommend(logs, known, discount=0.9).policy[5] == "hold"
    restarting = bp.recommend(logs, known, initial={5: 1}, baseline={5: "hold"})
    assert restarting.improvement["mean"] == pytest.approx(3 / 2 - 1)
    with pytest.raises(ValueError, match="give a horizon or a discount"):
        bp.recommend(logs, known)


def test_draws_come_in_bounded_batches(monkeypatch):
    monkeypatch.setattr(recommendation, "_CHUNK_CELLS", 60)
    prior = Plain(PRIOR)
    advice = bp.recommend(BANDIT, prior, draws=100)
    assert prior.sizes == [30, 30, 30, 10] * 2
    assert advice.probabilities.to_numpy().sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 2, "discount": 0.5}, "not both"),
        ({"baseline": {}}, "no action for state 'shop'"),
        ({"baseline": {"shop": "odd"}}, "names the action 'odd'"),
        ({"baseline": ["new", "old"]}, "2 entries"),
        ({"baseline": ["new"], "allowed": {"shop": ["old"]}}, "not allowed"),
        ({"allowed": {"shop": []}}, "'shop' has no allowed action"),
        ({"initial": {"shed": 1}}, "names the state 'shed'"),
        ({"prior": models.Dirichlet()}, 'draws no "rewards"'),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(ValueError, match=message):
        bp.recommend(BANDIT, **{"prior": PRIOR} | options)
