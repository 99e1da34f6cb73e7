"""The Dataset that a run returns."""

import functools
import json
import platform
from typing import Any

import numba
import numpy as np
import pandas as pd
import xarray as xr

from .._version import __version__
from .describe import describe, prior_matches
from .job import Job, recorded_steps
from .loop import Outcome

DIMS = ("learner", "n_agents", "replicate", "step")
_MEANINGS = {
    "regret": "cumulative regret per agent, as the sum of optimality gaps",
    "realized_regret": "cumulative regret per agent, from the rewards observed",
    "rounds": "planning rounds",
    "agent_sd": "sd of the final regret between the agents of a team",
    "optimum": "the world's optimal value of an episode, or its gain",
}


@functools.cache
def _versions() -> str:
    libraries = {module.__name__: module.__version__ for module in (np, numba, xr)}
    return json.dumps({"bayes_psrl": __version__, "python": platform.python_version()} | libraries)


class Results:
    """Collects the outcomes of blocks, in any order. ``jobs`` is keyed by (learner, n_agents)."""

    def __init__(self, jobs: dict[tuple[str, int], Job], replicates: int) -> None:
        self.jobs, self.replicates, self.job = jobs, replicates, next(iter(jobs.values()))
        self.learners = {name: job.learner for (name, _), job in jobs.items()}
        self.names, self.sizes = list(self.learners), list(dict.fromkeys(n for _, n in jobs))
        self.arrays: dict[str, Any] = {}

    def put(self, key: tuple[str, int], replicates: range, outcome: Outcome) -> None:
        rows = slice(replicates.start, replicates.stop)
        for name, value in outcome.items():
            if name not in self.arrays:
                shape = len(self.names), len(self.sizes), self.replicates, *value.shape[1:]
                self.arrays[name] = np.full(
                    shape, np.nan if value.dtype.kind == "f" else 0, value.dtype
                )
            self.arrays[name][self.names.index(key[0]), self.sizes.index(key[1]), rows] = value

    def dataset(self) -> xr.Dataset:
        job = self.job
        config = {
            "env": describe(job.env),
            "setting": describe(job.setting),
            "learners": describe(self.learners),
            "n_agents": self.sizes,
            "replicates": self.replicates,
        }
        names = [*_MEANINGS, *sorted(self.arrays.keys() - _MEANINGS.keys())]
        variables: dict[str, Any] = {
            name: xr.Variable(DIMS[: x.ndim], x, _described(name), fastpath=True)
            for name in names
            for x in [self.arrays[name]]
        }
        matches = [prior_matches(job.env, learner) for learner in self.learners.values()]
        variables["prior_matches_world"] = "learner", np.array(matches)
        labels = (
            np.array(self.names, object),
            self.sizes,
            np.arange(self.replicates),
            recorded_steps(job.setting),
        )
        attrs = {
            "config": json.dumps(config),
            "seed": json.dumps(job.seed),
            "versions": _versions(),
        }
        return xr.Dataset(variables, _coordinates(labels), attrs)


def _described(name: str) -> dict[str, str]:
    return {"description": _MEANINGS[name]} if name in _MEANINGS else {}


def _coordinates(labels: Any) -> xr.Coordinates:
    """Built from indexes, since xarray's own inference would be a third of a small run."""
    indexes: Any = {
        dim: xr.indexes.PandasIndex(pd.Index(x, x.dtype, False, dim), dim, x.dtype, fastpath=True)
        for dim, x in zip(DIMS, map(np.asarray, labels), strict=True)
    }
    variables = {dim: index.create_variables()[dim] for dim, index in indexes.items()}
    return xr.Coordinates(variables, indexes)
