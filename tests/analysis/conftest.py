import json

import matplotlib
import numpy as np
import pytest
import xarray as xr

matplotlib.use("Agg")


def _planted(final, learners=None, n_agents=None, steps=(10, 20, 30, 40), seed=0):
    """Results with the given final regret [learner, n_agents, replicate], growing as √t."""
    final, steps = np.asarray(final, float), np.asarray(steps)
    n_learners, n_sizes, replicates = final.shape
    learners = list(learners or "abcdefghijklmnop"[:n_learners])
    dims = ("learner", "n_agents", "replicate", "step")
    return xr.Dataset(
        {
            "regret": (dims, final[..., None] * np.sqrt(steps / steps[-1])),
            "optimum": ("replicate", np.random.default_rng(seed).normal(size=replicates)),
        },
        coords={
            "learner": learners,
            "n_agents": list(n_agents or 4 ** np.arange(n_sizes)),
            "replicate": np.arange(replicates),
            "step": steps,
        },
        attrs={"config": json.dumps({"learners": {name: {} for name in learners}})},
    )


@pytest.fixture(scope="session")
def planted():
    return _planted


@pytest.fixture(scope="session")
def noisy():
    """Make results that fall as 1/√n, with an effect of the world that all cells share."""

    def make(learners=("a", "b"), n_agents=(1, 4, 16), replicates=30, seed=0, **options):
        rng = np.random.default_rng(seed)
        means = 100 * np.outer(1 + np.arange(len(learners)), np.power(n_agents, -0.5))
        worlds = rng.gamma(10, 0.1, replicates)
        luck = rng.gamma(25, 0.04, (*means.shape, replicates))
        return _planted(means[..., None] * worlds * luck, learners, n_agents, seed=seed, **options)

    return make


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")
