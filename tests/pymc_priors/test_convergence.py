import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats
from scipy.signal import lfilter

from bayes_psrl.models.pymc.convergence import _scores, ess_and_rhat


@pytest.mark.parametrize(("memory", "apart"), [(0.3, 0), (0.8, 0), (0.5, 1)])
def test_diagnostics_agree_with_arviz(memory, apart):
    rng = np.random.default_rng(0)
    series = lfilter([1], [1, -memory], rng.normal(size=(20, 8, 401)))
    series += apart * rng.normal(size=(20, 8, 1))
    ess, rhat = ess_and_rhat(series)
    np.testing.assert_allclose(rhat, array_stats.rhat(series, method="split"))
    np.testing.assert_allclose(ess, array_stats.ess(series, method="mean"), rtol=0.05)


def test_tied_draws_share_the_score_of_their_mean_rank():
    rng = np.random.default_rng(0)
    points, logp = rng.normal(size=(4, 30, 3)).round(1), rng.integers(3, size=(4, 30)) / 2
    for series, scores in zip(
        [*np.moveaxis(points, -1, 0), logp], _scores(points, logp), strict=True
    ):
        expected = stats.norm.ppf((stats.rankdata(series) - 0.5) / series.size)
        np.testing.assert_allclose(scores.ravel(), expected, atol=1e-12)
