"""The worked priors of models/ that need no PyMC."""

import numpy as np
import pytest
from scipy import stats

import bayes_psrl as bp
from bayes_psrl import envs, learners
from bayes_psrl.models import Dirichlet, Independent, Normal
from models import inventory, plain_numpy
from tests.priors.cases import FLAT, LEVEL, play


@pytest.mark.parametrize("module", [plain_numpy, inventory], ids=lambda module: module.__name__)
def test_passes_check_model(module):
    report = bp.check_model(module.prior, *module.SIZE, allowed=getattr(module, "allowed", None))
    assert {"calibration of transitions", "calibration of rewards"} <= report.passed.keys()


def final_regret(env, priors, setting, **options):
    team = {name: learners.PSRL(prior) for name, prior in priors.items()}
    results = bp.run(env, team, setting, n_agents=5, seed=0, threads=1, **options)
    return results.regret.isel(step=-1, n_agents=0).values


def test_plain_numpy_has_the_default_priors_regret():
    priors = {"plain": plain_numpy.prior, "built-in": FLAT}
    regret = final_regret(
        envs.RandomMDP(*plain_numpy.SIZE), priors, bp.Episodic(10, 10), replicates=400
    )
    assert stats.ttest_rel(*regret).pvalue > LEVEL


def test_the_inventory_learns_its_true_demand():
    rng = np.random.default_rng(0)
    posterior = inventory.prior.condition(play(inventory.world, 50_000, rng))
    laws = posterior.sample(1000, rng)["law"]
    assert laws.std(0).max() < 0.005
    assert (np.abs(laws.mean(0) - inventory.true_law) < 5 * laws.std(0)).all()


def test_the_inventorys_structure_halves_regret():
    priors = {
        "tied": inventory.prior,
        "flat": FLAT,
        "sparse": Independent(Dirichlet(0.1), Normal(0, 2, 2)),
    }
    tied, *others = final_regret(inventory.world, priors, bp.Episodic(30, 20), replicates=50)
    for other in others:
        assert stats.ttest_1samp(other / 2 - tied, 0, alternative="greater").pvalue < LEVEL
