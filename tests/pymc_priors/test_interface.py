"""Routes, labels, simulated rewards and refusals."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

from bayes_psrl.models.pymc import PyMC
from tests.pymc_priors.cases import (
    CONJUGATE,
    DISGUISED,
    EMPTY,
    A,
    S,
    assert_follows,
    assert_frequency,
    experience,
    lopsided,
)

ONES = np.ones((S, A, S))


def rows(name="transitions"):
    return pm.Dirichlet(name, ONES)


def means():
    return pm.Normal("rewards", shape=(S, A))


def bernoulli(variables, state, action):
    return pm.Bernoulli.dist(variables["rewards"][state, action])


BERNOULLI = PyMC(lambda s, a: pm.Beta("rewards", 1, 1, shape=(s, a)), likelihood=bernoulli)


@pytest.mark.parametrize(
    ("build", "name", "route"),
    [
        (lambda: rows(), "transitions", "closed form"),
        (lambda: pm.Deterministic("transitions", rows("p")), "p", "closed form"),
        (lambda: pm.Deterministic("first", rows()[0]), "transitions", "closed form"),
        (
            lambda: pm.Dirichlet("transitions", pm.Gamma("c", 2, 1) * ONES),
            "transitions",
            "collapsed",
        ),
        (lambda: pm.Potential("tilt", rows()[0, 0, 0]), "transitions", "NUTS"),
        (lambda: pm.Deterministic("rewards", rows()[..., 0]), "transitions", "NUTS"),
        (lambda: pm.Normal("rewards", rows()[..., 0]), "transitions", "NUTS"),
        (lambda: pm.Normal("hint", rows()[0, 0, 0], observed=0.3), "transitions", "NUTS"),
        (lambda: (means(), pm.Deterministic("noise_sd", rows()[..., 0])), "transitions", "NUTS"),
        (lambda: pm.Deterministic("transitions", rows("p")[..., ::-1]), "p", "NUTS"),
        (
            lambda: pm.Deterministic("transitions", pm.Dirichlet("p", np.ones(S)) * ONES),
            "p",
            "NUTS",
        ),
        (lambda: pm.Deterministic("noise_sd", pt.exp(means())), "rewards", "NUTS"),
        (lambda: pm.Dirichlet("transitions", pt.exp(means())[..., None] * ONES), "rewards", "NUTS"),
    ],
)
def test_a_variable_leaves_the_graph_only_when_that_is_exact(build, name, route):
    assert PyMC(lambda s, a: build()).condition(EMPTY).routes[name] == route


def test_labels_and_repr():
    posterior = CONJUGATE.condition(lopsided())
    draws = posterior.sample(2, np.random.default_rng(0))
    assert posterior.dims == {
        "transitions": ("state", "action", "next_state"),
        "rewards": ("state", "action"),
        "rows": ("place", "move", "to"),
        "returns": (),
    }
    assert draws.keys() == posterior.dims.keys()
    assert posterior.coords["place"] == ("a", "b", "c")
    assert repr(CONJUGATE) == "PyMC(conjugate, noise_sd=2.0)"
    assert repr(posterior) == "PyMC(conjugate, noise_sd=2.0) given 100,008 observations"


def test_known_transitions_as_data():
    prior = PyMC(lambda s, a: (pm.Data("transitions", ONES / S), means())).condition(lopsided())
    np.testing.assert_array_equal(prior.sample(2, np.random.default_rng(0))["transitions"], 1 / S)


def test_building_leaves_an_outer_model_alone():
    with pm.Model() as outer:
        PyMC(lambda s, a: rows()).condition(EMPTY).sample(1, np.random.default_rng(0))
    assert not outer.named_vars


def test_simulated_gaussian_rewards():
    rng, state = np.random.default_rng(0), np.ones(2000, int)
    draw = {"rewards": np.arange(6.0).reshape(S, A), "noise_sd": np.array([9.0, 0.5])}
    given = CONJUGATE.condition(EMPTY)
    inferred = PyMC(lambda s, a: (means(), pm.HalfNormal("noise_sd", shape=a))).condition(EMPTY)
    assert_follows(given.simulate_rewards(draw, state, state, rng), stats.norm(3, 2).cdf)
    assert_follows(inferred.simulate_rewards(draw, state, state, rng), stats.norm(3, 0.5).cdf)


def test_simulated_rewards_under_a_likelihood():
    prior, state = BERNOULLI.condition(EMPTY), np.ones((40, 50), int)
    draw = {"rewards": np.arange(6.0).reshape(S, A) / 10}
    first, again = (
        prior.simulate_rewards(draw, state, state, np.random.default_rng(0)) for _ in range(2)
    )
    np.testing.assert_array_equal(first, again)
    assert first.shape == state.shape
    assert_frequency(first == 1, 0.3)


@pytest.mark.slow
def test_a_discrete_likelihood_matches_its_closed_form():
    data = experience((0, 0, [1.0, 1, 0], 0)) + experience((0, 0, [1.0], 0))
    rewards = BERNOULLI.condition(data).sample(1000, np.random.default_rng(0))["rewards"]
    assert_follows(rewards[:, 0, 0], stats.beta(4, 2).cdf)
    assert_follows(rewards[:, 1, 0], stats.uniform.cdf)


@pytest.mark.parametrize(
    ("prior", "row", "message"),
    [
        (CONJUGATE, (0, 1, 0.0, 2), r"\(s, a\) = \(0, 1\) to state 2"),
        (CONJUGATE, (2, 1, 0.0, 0), r"\(s, a\) = \(2, 1\)"),
        (DISGUISED, (1, 0, 0.0, 1), r"\(s, a\) = \(1, 0\) to state 1"),
        (BERNOULLI, (1, 1, 0.5, 0), r"0.5 at \(s, a\) = \(1, 1\)"),
    ],
)
def test_forbidden_data_names_its_pair(prior, row, message):
    with pytest.raises(ValueError, match=message):
        prior.condition(experience((0, 0, 1.0, 0), row))


@pytest.mark.parametrize(
    ("build", "keywords", "message"),
    [
        (lambda: pm.Normal("reward"), {}, r"it named \['reward'\]"),
        (lambda: pm.Normal("rewards", shape=S), {}, r"must have shape \(3, 2\)"),
        (lambda: pm.Beta("transitions", 1, 1, shape=ONES.shape), {}, r"\(0, 0\) is no probability"),
        (lambda: pm.Dirichlet("transitions", -ONES), {}, r"negative at \(s, a\) = \(0, 0\)"),
        (lambda: pm.Deterministic("rewards", pm.Normal.dist(shape=(S, A))), {}, "without a name"),
        (lambda: (means(), pm.HalfNormal("noise_sd")), {"noise_sd": 1}, "keep one"),
        (means, {"noise_sd": [1, 2, 3]}, "does not fit"),
        (means, {"noise_sd": 0}, "positive"),
        (means, {"noise_sd": 1, "likelihood": bernoulli}, "not both"),
        (rows, {"likelihood": bernoulli}, 'names no "rewards"'),
        (means, {"sampler": "nuts"}, '"auto" or "smc"'),
        (lambda: pm.Flat("rewards", shape=(S, A)), {"sampler": "smc"}, "cannot be drawn"),
    ],
)
def test_bad_models_are_refused(build, keywords, message):
    with pytest.raises(ValueError, match=message):
        PyMC(lambda s, a: build(), **keywords).condition(EMPTY)


def test_misuse_is_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(TypeError, match="function of"):
        PyMC(pm.Model())
    with pytest.raises(TypeError, match="one entry per row"):
        PyMC(lambda s, a: means(), likelihood=lambda *_: pm.Normal.dist()).condition(EMPTY)
    with pytest.raises(ValueError, match="does not know its size"):
        CONJUGATE.sample(1, rng)
    with pytest.raises(ValueError, match="at least 1"):
        CONJUGATE.condition(EMPTY).sample(0, rng)
