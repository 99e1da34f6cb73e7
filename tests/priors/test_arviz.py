"""Posteriors in ArviZ."""

import dataclasses

import matplotlib
import numpy as np
import pytest

import bayes_psrl as bp
from bayes_psrl.models import Dirichlet, Independent, Mixture, Normal, NormalGamma, PyMC
from tests.priors.cases import BUILT_IN, FLAT, Silent, experience, sized

matplotlib.use("Agg")
DATA = experience((1, 0, [1.0, 2.0, 3.0], [0, 2, 2]))
LABELLED = dataclasses.replace(DATA, states=("low", (1, 2), "high"), actions=(10, 20))


@pytest.mark.parametrize("prior", [FLAT, Silent()], ids=["built-in", "user's"])
def test_summary_has_the_posterior_under_its_labels(prior):
    import arviz as az

    converted = bp.to_arviz(prior.condition(DATA), LABELLED, draws=2000)
    assert converted.posterior["transitions"].dims == (
        "chain",
        "draw",
        "state",
        "action",
        "next_state",
    )
    table = az.summary(converted, kind="stats", round_to=4)
    assert table.loc["rewards[(1, 2), 10]", "mean"] == pytest.approx(1.5, abs=5 * 0.5 / 4000**0.5)
    chance = table.loc["transitions[(1, 2), 10, high]"]
    assert chance["mean"] == pytest.approx(0.5, abs=5 * chance["sd"] / 4000**0.5)


def test_plots_take_it():
    import arviz as az
    import matplotlib.pyplot as plt

    az.plot_forest(
        bp.to_arviz(FLAT.condition(DATA), LABELLED), var_names=["rewards"], combined=True
    )
    texts = plt.gcf().findobj(matplotlib.text.Text)
    assert any("high" in text.get_text() for text in texts)
    plt.close("all")


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_converts_reproducibly(name):
    first, second = (bp.to_arviz(sized(BUILT_IN[name]), draws=20, chains=3) for _ in range(2))
    assert first.posterior.equals(second.posterior)
    assert (first.posterior.sizes["chain"], first.posterior.sizes["draw"]) == (3, 20)
    assert first.posterior["state"].values.tolist() == [0, 1, 2]


def test_a_quantity_of_one_component_is_missing_elsewhere():
    posterior = bp.to_arviz(sized(Mixture([Normal(), NormalGamma()])), draws=1, chains=30).posterior
    assert (
        np.isnan(posterior["noise_sd"].sel(state=0, action=1)) == (posterior["component"] == 0)
    ).all()


def test_a_model_may_name_its_axes():
    class Named(Normal):
        dims = property(lambda self: {"rewards": ("site", "drug")})
        coords = property(lambda self: {"drug": ("a", "b")})

    posterior = bp.to_arviz(sized(Independent(Dirichlet(), Named())), draws=5).posterior
    assert posterior["rewards"].sel(drug="b").dims == ("chain", "draw", "site")


@pytest.mark.slow
def test_a_pymc_model_keeps_its_dims_and_coords():
    import arviz as az
    import pymc as pm

    def build(n_states, n_actions):
        pm.modelcontext(None).add_coord("drug", ["a", "b"])
        effect = pm.Normal("effect", dims="drug")
        pm.Deterministic("rewards", np.ones((n_states, 1)) * effect)

    converted = bp.to_arviz(Independent(Dirichlet(), PyMC(build)).condition(DATA), LABELLED)
    row = az.summary(converted, var_names=["effect"], round_to=4).loc["effect[a]"]
    assert row["mean"] == pytest.approx(1.5, abs=5 * row["mcse_mean"])
    assert converted.posterior["rewards"].sel(state="low").dims == ("chain", "draw", "action")


def test_labels_of_another_size_are_refused():
    with pytest.raises(ValueError, match="unlike"):
        bp.to_arviz(sized(FLAT), bp.Experience.empty(4, 2))
