import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from bayes_psrl.models.pymc.convergence import ess_and_rhat


@pytest.mark.parametrize(("memory", "apart"), [(0.3, 0), (0.8, 0), (0.5, 1)])
def test_diagnostics_agree_with_arviz(memory, apart):
    rng = np.random.default_rng(0)
    series = lfilter([1], [1, -memory], rng.normal(size=(20, 8, 401)))
    series += apart * rng.normal(size=(20, 8, 1))
    ess, rhat = ess_and_rhat(series)
    np.testing.assert_allclose(rhat, array_stats.rhat(series, method="split"))
    np.testing.assert_allclose(ess, array_stats.ess(series, method="mean"), rtol=0.05)
