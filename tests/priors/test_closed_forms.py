"""Each closed form against quadrature, enumeration or SciPy."""

import dataclasses
import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import bayes_psrl as bp
from bayes_psrl.models import (
    Beta,
    Dirichlet,
    Independent,
    Known,
    Mixture,
    Normal,
    NormalGamma,
    TiedDirichlet,
)
from tests.priors.cases import (
    BUILT_IN,
    FLAT,
    LEFT,
    LEVEL,
    MEANS,
    ROWS,
    SIZE,
    SUPPORT,
    TIED,
    experience,
    sized,
)

REWARDS = np.array([0.3, 2.5, -0.4, 1.9])
DATA = experience((1, 0, REWARDS, [0, 2, 2, 1]))
EVERY = pytest.mark.parametrize("model", BUILT_IN.values(), ids=BUILT_IN)


def draws(model, n=4000):
    return model.sample(n, np.random.default_rng(0))


def assert_follows(values, grid, density):
    cdf = integrate.cumulative_trapezoid(density, grid, initial=0)
    assert stats.kstest(values, lambda x: np.interp(x, grid, cdf / cdf[-1])).pvalue > LEVEL


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.floats(-20, 15), min_size=3, max_size=3), st.lists(st.integers(0, 2), min_size=1)
)
def test_dirichlet_evidence_is_polyas_urn(exponents, sequence):
    alpha = 10.0 ** np.array(exponents)
    urn, expected = alpha.copy(), 0.0
    for to in sequence:
        expected += math.log(urn[to] / urn.sum())
        urn[to] += 1
    data = experience((1, 0, 0.0, sequence))
    assert Dirichlet(alpha).log_evidence(data) == pytest.approx(expected, abs=1e-6)
    assert Dirichlet(alpha).condition(data).mean()["transitions"][1, 0] == pytest.approx(
        urn / urn.sum()
    )


def test_normal_against_quadrature():
    grid = np.linspace(-8, 9, 4001)
    joint = stats.norm.pdf(grid, 0.5, 2) * stats.norm.pdf(REWARDS[:, None], grid, 1.5).prod(0)
    prior = Normal(0.5, 2, 1.5)
    posterior = prior.condition(DATA)
    assert prior.log_evidence(DATA) == pytest.approx(np.log(np.trapezoid(joint, grid)))
    assert posterior.mean()["rewards"][1, 0] == pytest.approx(np.average(grid, weights=joint))
    assert_follows(draws(posterior)["rewards"][:, 1, 0], grid, joint)
    assert stats.kstest(draws(posterior)["rewards"][:, 0, 0], stats.norm(0.5, 2).cdf).pvalue > LEVEL


def test_normal_gamma_against_quadrature():
    mean, precision = np.linspace(-14, 16, 1201), np.linspace(1e-6, 8, 1601)
    sd = precision[:, None] ** -0.5
    joint = stats.gamma.pdf(sd**-2, 2, scale=1 / 3) * stats.norm.pdf(mean, 0.5, sd / 0.7**0.5)
    for reward in REWARDS:
        joint *= stats.norm.pdf(reward, mean, sd)
    prior = NormalGamma(0.5, 0.7, 2, 3)
    posterior = prior.condition(DATA)
    evidence = np.trapezoid(np.trapezoid(joint, mean), precision)
    assert prior.log_evidence(DATA) == pytest.approx(np.log(evidence), abs=1e-4)
    for name, values in ("rewards", mean), ("noise_sd", sd):
        expected = (values * joint).sum() / joint.sum()
        assert posterior.mean()[name][1, 0] == pytest.approx(expected, rel=1e-4)
    assert_follows(draws(posterior)["rewards"][:, 1, 0], mean, joint.sum(0))
    assert_follows(draws(posterior)["noise_sd"][:, 1, 0] ** -2, precision, joint.sum(1))


def test_rewards_near_a_million_keep_their_variance():
    rewards = np.random.default_rng(0).normal(size=10_000)
    near, far = (
        NormalGamma(shift).condition(experience((0, 0, rewards + shift, 0))) for shift in (0, 1e6)
    )
    assert far.rate[0, 0] == pytest.approx(near.rate[0, 0], rel=1e-8)
    drawn = draws(far)["rewards"][:, 0, 0] - 1e6
    assert drawn == pytest.approx(draws(near)["rewards"][:, 0, 0], abs=1e-7)


def test_beta_against_quadrature():
    grid, data = np.linspace(0, 1, 4001), experience((1, 0, [1, 0, 1, 1], 0))
    joint = stats.beta.pdf(grid, 2, 3.5) * grid**3 * (1 - grid)
    posterior = Beta(2, 3.5).condition(data)
    assert Beta(2, 3.5).log_evidence(data) == pytest.approx(np.log(np.trapezoid(joint, grid)))
    assert posterior.mean()["rewards"][1, 0] == pytest.approx(np.average(grid, weights=joint))
    assert_follows(draws(posterior)["rewards"][:, 1, 0], grid, joint)


def test_censored_demand_against_quadrature():
    # With 1 on the shelf, an empty shelf means a demand of 1 or 2. With 0, it means nothing.
    data = experience((1, 0, 1, [0] * 4), (1, 0, 0.5, 1), (2, 0, [0, 0.5], [2, 1]), (0, 0, 1, 0))
    u, v = np.meshgrid(*[(np.arange(600) + 0.5) / 600] * 2, indexing="ij")
    law = np.array([u, (1 - u) * v, (1 - u) * (1 - v)])
    density = stats.dirichlet.pdf(law.reshape(3, -1), [1, 2, 3]).reshape(u.shape) * (1 - u)
    joint = density * (law[1] + law[2]) ** 4 * law[0] ** 2 * law[1]
    prior = TiedDirichlet([1, 2, 3], LEFT, 1 - LEFT / 2)
    posterior, mean = prior.condition(data), (law * joint).sum((1, 2)) / joint.sum()
    assert prior.log_evidence(data) == pytest.approx(np.log(joint.mean()), abs=1e-4)
    assert posterior.mean()["law"] == pytest.approx(mean, rel=1e-4)
    assert posterior.mean()["transitions"][1, 0] == pytest.approx([1 - mean[0], mean[0], 0], 1e-4)
    assert posterior.mean()["rewards"][2, 0] == pytest.approx(mean @ [0, 0.5, 1], rel=1e-4)
    assert_follows(draws(posterior)["law"][:, 0], u[:, 0], joint.sum(1))


@pytest.mark.parametrize(
    "model",
    [
        Dirichlet(SUPPORT),
        TiedDirichlet([1, 2, 3], LEFT),
        Known(ROWS[0]),
        BUILT_IN["nested"].parts[0],
    ],
    ids=repr,
)
def test_the_evidence_of_all_sequences_sums_to_one(model):
    sequences = itertools.product(range(3), repeat=3)
    evidence = [model.log_evidence(experience(([1, 0, 1], 0, 0.0, to))) for to in sequences]
    assert np.exp(evidence).sum() == pytest.approx(1)


def test_candidates_are_weighed_by_their_likelihoods_however_nested():
    known = [Known(p, r, 3) for p, r in zip(ROWS, MEANS, strict=True)]
    joint = np.array([0.2, 0.2, 0.6]) * ROWS[:, 1, 0, [0, 2, 2, 1]].prod(1)
    joint *= stats.norm.pdf(REWARDS, MEANS[:, 1, 0, None], 3).prod(1)
    weights = joint / joint.sum()
    flat = Mixture(known, [1, 1, 3])
    assert flat.condition(DATA).weights == pytest.approx(weights)
    for prior in flat, Mixture([known[0], Mixture(known[1:], [1, 3])], [1, 4]):
        posterior = prior.condition(DATA)
        assert prior.log_evidence(DATA) == pytest.approx(np.log(joint.sum()))
        assert posterior.mean()["rewards"] == pytest.approx(np.tensordot(weights, MEANS, 1))
        chosen = (draws(posterior)["rewards"][:, None] == MEANS).all((2, 3)).sum(0)
        assert stats.chisquare(chosen, 4000 * weights).pvalue > LEVEL


def test_a_component_that_the_data_rules_out_gets_no_weight():
    data = experience((0, 0, 0.0, 2))
    assert Mixture([Dirichlet(SUPPORT), Dirichlet()]).condition(data).weights.tolist() == [0, 1]
    with pytest.raises(ValueError, match="every component"):
        Mixture([Dirichlet(SUPPORT)]).condition(data)


@pytest.mark.parametrize(
    "exact", [Beta(), Known(rewards=1, noise_sd=0), Mixture([Normal(), Beta()])], ids=repr
)
def test_an_exact_reward_outweighs_any_density(exact):
    prior = Mixture([Normal(1, 0.01, 0.01), exact])
    assert prior.condition(experience((0, 0, 1.0, 0))).weights.tolist() == [0, 1]
    assert prior.condition(experience((0, 0, 1.001, 0))).weights[0] > 0.99


def test_a_tied_law_must_explain_its_rewards_in_a_mixture():
    prior = Mixture([TIED, TiedDirichlet(1, LEFT, LEFT)])
    assert prior.condition(experience((2, 0, [0, 1], [2, 0]))).weights.tolist() == [1, 0]
    assert prior.condition(experience((2, 0, [2, 0], [2, 0]))).weights.tolist() == [0, 1]


def test_two_mixtures_side_by_side_choose_independently():
    drawn = draws(sized(BUILT_IN["nested"]))
    table = stats.contingency.crosstab(drawn["component"], drawn["component_of_part_1"]).count
    assert stats.chi2_contingency(table).pvalue > LEVEL


def test_a_tiny_alpha_gives_each_vertex_equally_often():
    rows = draws(sized(Dirichlet(1e-4)))["transitions"].reshape(-1, 3)
    assert rows.sum(1) == pytest.approx(1)
    assert np.mean(rows.max(1) > 0.99) > 0.99
    assert stats.chisquare(np.bincount(rows.argmax(1))).pvalue > LEVEL


def test_zeros_stay_exact_and_repeated_transitions_all_count():
    posterior = Dirichlet(SUPPORT).condition(experience((0, 1, 0.0, [1] * 50)))
    assert posterior.alpha[0, 1].tolist() == [1, 51, 0]
    assert ((draws(posterior)["transitions"] == 0) == (SUPPORT == 0)).all()


@pytest.mark.parametrize(
    "act",
    [
        lambda: Dirichlet(np.ones((3, 2, 3)) * [[[1], [1]], [[1], [1]], [[1], [0]]]),
        lambda: Dirichlet(SUPPORT).condition(experience((2, 1, 0.0, 0))),
        lambda: Known(SUPPORT / SUPPORT.sum(-1, keepdims=True)).condition(experience((2, 1, 0, 0))),
        lambda: TiedDirichlet(1, LEFT[..., :2]).condition(experience((2, 1, 0.0, 0))),
        lambda: Beta().condition(experience((2, 1, [0.5, 0.5], 0))),
        lambda: Normal(sd=[[1, 1], [1, 1], [1, -1]]),
        lambda: NormalGamma(rate=[[1, 1], [1, 1], [1, np.nan]]),
        lambda: Known(ROWS[0] * [[[1], [1]], [[1], [1]], [[1], [1.8]]]),
        lambda: TiedDirichlet(1, [[[0, 1, 2]] * 2] * 2 + [[[0, 1, 2], [0, 1, 0]]]),
    ],
)
def test_errors_name_the_pair(act):
    with pytest.raises(ValueError, match=r"\(state, action\) = \(2, 1\)"):
        act()


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda: draws(Normal()), "does not know its size"),
        (lambda: sized(sized(Beta()), (4, 2)), r"\(4, 2\)"),
        (lambda: sized(Normal(np.zeros(5))), "Normal prior's mean has shape"),
        (lambda: sized(Dirichlet([[1, 2], [3, 4]]), (2, 2)), "give it three"),
        (lambda: draws(sized(Independent(Normal(), Beta()))), 'both draw "rewards"'),
        (lambda: draws(sized(Mixture([Normal(), Dirichlet()]))), "same parts"),
        (lambda: Mixture([Normal()], [1, 2]), "weights"),
    ],
)
def test_misuse_is_explained(act, words):
    with pytest.raises(ValueError, match=words):
        act()


@pytest.mark.parametrize(
    "model", [FLAT, NormalGamma(shape=2), Beta(), TiedDirichlet(1, LEFT)], ids=repr
)
def test_a_seeded_draw_moves_little_with_one_more_observation(model):
    before = model.condition(experience((2, 0, [0, 1, 1] * 30, [0, 1, 2] * 30)))
    after = before.condition(experience((2, 0, 1, 0)))
    old, new = before.sample_seeded(np.arange(500)), after.sample_seeded(np.arange(500))
    for name in old.keys() & {"transitions", "rewards"}:
        pair = old[name][:, 2, 0].reshape(500, -1)[:, 0], new[name][:, 2, 0].reshape(500, -1)[:, 0]
        assert np.corrcoef(*pair)[0, 1] > 0.95


def test_printing_uses_the_constructors_words():
    assert repr(FLAT) == "Independent(Dirichlet(alpha=1), Normal(mean=0, sd=1, noise_sd=1))"
    assert repr(NormalGamma(2)) == "NormalGamma(mean=2, pseudo_count=1, shape=1, rate=1)"
    assert (
        repr(Mixture([Beta(), Beta(2)], [1, 3]))
        == "Mixture(0.25: Beta(a=1, b=1), 0.75: Beta(a=2, b=1))"
    )
    assert repr(Dirichlet().condition(DATA)) == "Dirichlet(alpha=<3×2×3 values from 1 to 3>)"
    assert "mean law [0.286 0.571 0.143]" in repr(TIED)
    posterior = Normal().condition(DATA)
    assert posterior.parameters["mean"][1, 0] == pytest.approx(REWARDS.sum() / 5)
    assert repr(Normal(**posterior.parameters)) == repr(posterior)


@EVERY
def test_pickling(model):
    posterior = sized(model)
    np.testing.assert_equal(draws(pickle.loads(pickle.dumps(posterior)), 9), draws(posterior, 9))


def test_parameters_are_private_and_frozen():
    alpha = np.ones((*SIZE, 3))
    model = Dirichlet(alpha)
    alpha += 1
    assert (model.alpha == 1).all()
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.alpha = 2
    for each in model, model.condition(DATA), pickle.loads(pickle.dumps(model)):
        with pytest.raises(ValueError, match="read-only"):
            each.alpha[0] = 2


def test_a_candidate_mdp_keeps_its_noise():
    mixture = Mixture([bp.MDP(ROWS[0], MEANS[0], reward_sd=3)])
    assert mixture.log_evidence(DATA) == Known(ROWS[0], MEANS[0], 3).log_evidence(DATA)


def test_a_large_batch_holds_the_draws_of_its_seeds():
    model = sized(Dirichlet(0.5), (20, 10))
    singly = [model.sample_seeded([seed])["transitions"][0] for seed in range(21)]
    np.testing.assert_array_equal(model.sample_seeded(np.arange(21))["transitions"], singly)
