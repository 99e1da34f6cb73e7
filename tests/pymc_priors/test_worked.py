"""The worked PyMC priors of models/."""

import numpy as np
import pytensor.tensor as pt
import pytest
from scipy import stats
from scipy.special import gammaln, logsumexp

import bayes_psrl as bp
from bayes_psrl import envs, learners
from bayes_psrl.models import Dirichlet, Independent, Known
from bayes_psrl.models.pymc.conjugate import log_rising
from bayes_psrl.models.pymc.runtime import compiling
from models import heavy_tailed, hierarchical, queueing
from tests.pymc_priors.cases import LEVEL, assert_follows, experience, lopsided, quadrature

WORKED = pytest.mark.parametrize(
    "module", [hierarchical, heavy_tailed, queueing], ids=lambda module: module.__name__
)


def test_the_collapsed_density_keeps_its_digits_at_any_concentration():
    base = np.geomspace(1e-8, 1e30, 60)
    with compiling():
        found = log_rising(pt.as_tensor(base), 40.0).eval()
    np.testing.assert_allclose(found, np.log(base[:, None] + np.arange(40)).sum(axis=1), atol=1e-7)


def test_the_hierarchy_matches_quadrature():
    data = lopsided()
    draws = hierarchical.prior.condition(data).sample(2000, np.random.default_rng(0))
    # The flat Dirichlet on the centre is (u, (1 - u) v, (1 - u)(1 - v)) with density 2 (1 - u).
    grid, log_c = (np.arange(80) + 0.5) / 80, np.linspace(-4, 6, 100)
    u, v, w = np.meshgrid(grid, grid, log_c, indexing="ij")
    alpha = np.exp(w)[..., None] * np.stack([u, (1 - u) * v, (1 - u) * (1 - v)], axis=-1)
    logp = np.log(1 - u) - (w - np.log(3)) ** 2 / 2
    for counts in data.counts[data.visits > 0]:
        logp += (gammaln(alpha + counts) - gammaln(alpha)).sum(axis=-1)
        logp -= gammaln(np.exp(w) + counts.sum()) - gammaln(np.exp(w))
    assert_follows(draws["centre"][:, 0], quadrature(grid, logsumexp(logp, axis=(1, 2))))
    assert_follows(np.log(draws["concentration"]), quadrature(log_c, logsumexp(logp, axis=(0, 1))))
    weights = np.exp(logp - logsumexp(logp))
    for pair in (0, 0), (1, 1), (0, 1):
        mean = (alpha[..., 0] + data.counts[*pair, 0]) / (np.exp(w) + data.visits[pair])
        test = stats.ttest_1samp(draws["transitions"][:, *pair, 0], (weights * mean).sum())
        assert test.pvalue > LEVEL


def test_heavy_tails_match_quadrature_despite_an_outlier():
    rewards = np.array([0.4, 1.1, 0.9, 0.2, 500.0])
    posterior = heavy_tailed.prior.condition(experience((1, 0, rewards, 0)))
    draws = posterior.sample(2000, np.random.default_rng(0))
    mean, log_scale = np.linspace(-5, 5, 400), np.linspace(-3, 4, 300)
    logp = stats.t(3, mean[:, None, None], np.exp(log_scale)[:, None]).logpdf(rewards).sum(axis=-1)
    logp += -(mean[:, None] ** 2) / 2 - 6 * log_scale - 5 * np.exp(-log_scale)
    assert_follows(draws["rewards"][:, 1, 0], quadrature(mean, logsumexp(logp, axis=1)))
    assert_follows(np.log(draws["scale"]), quadrature(log_scale, logsumexp(logp, axis=0)))
    assert_follows(draws["rewards"][:, 0, 0], stats.norm.cdf)


def test_the_queue_matches_its_closed_form():
    # Away from the ends, every step shows whether a job arrived and, if none did, whether one left.
    up, down, stay = 30_000, 20_000, 50_000
    data = experience((4, 1, 0.0, np.repeat([5, 3, 4], [up, down, stay])), size=queueing.SIZE)
    draws = queueing.prior.condition(data).sample(2000, np.random.default_rng(0))
    assert_follows(draws["arrival"], stats.beta(1 + up, 1 + down + stay).cdf)
    assert_follows(draws["service"][:, 1], stats.beta(1 + down, 1 + stay).cdf)
    assert_follows(draws["service"][:, 0], stats.uniform.cdf)


@WORKED
def test_runs_alike_on_one_thread_and_two(module):
    results, threaded = (
        bp.run(
            getattr(module, "world", None) or envs.FromPrior(module.prior, *module.SIZE),
            learners.PSRL(module.prior),
            bp.Episodic(horizon=10, episodes=4),
            n_agents=[1, 3],
            replicates=4,
            seed=0,
            threads=threads,
        )
        for threads in (1, 2)
    )
    assert results.equals(threaded)
    assert np.isfinite(results.regret).all()
    assert (results.diagnostic_min_ess >= 100).all()


@pytest.mark.slow
@WORKED
def test_passes_check_model(module):
    bp.check_model(module.prior, *module.SIZE)


@pytest.mark.slow
def test_the_queues_structure_halves_regret():
    flat = Independent(Dirichlet(1.0), Known(rewards=queueing.rewards))
    results = bp.run(
        queueing.world,
        {"queue": learners.PSRL(queueing.prior), "flat": learners.PSRL(flat)},
        bp.Episodic(horizon=30, episodes=20),
        n_agents=5,
        replicates=10,
        seed=0,
    )
    final = results.regret.isel(step=-1, n_agents=0)
    margin = final.sel(learner="flat") / 2 - final.sel(learner="queue")
    assert stats.ttest_1samp(margin, 0, alternative="greater").pvalue < 0.01
