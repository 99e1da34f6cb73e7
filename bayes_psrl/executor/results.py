"""The Dataset that a run returns."""

import functools
import json
import platform
from typing import Any

import numba
import numpy as np
import pandas as pd
import xarray as xr

from .._checks import frozen
from .._version import __version__
from ..settings import Setting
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
        place = self.names.index(key[0]), self.sizes.index(key[1]), rows
        for name, value in outcome.items():
            if name not in self.arrays:
                shape = len(self.names), len(self.sizes), self.replicates, *value.shape[1:]
                self.arrays[name] = np.empty(shape, value.dtype)
                if name not in _MEANINGS:  # a diagnostic, which some blocks may not report
                    self.arrays[name].fill(np.nan)
            self.arrays[name][place] = value

    def dataset(self) -> xr.Dataset:
        job = self.job
        config = {
            "env": describe(job.env),
            "setting": describe(job.setting),
            "learners": describe(self.learners),
            "n_agents": self.sizes,
            "replicates": self.replicates,
        }
        matches = [prior_matches(job.env, learner) for learner in self.learners.values()]
        names = (*_MEANINGS, *sorted(self.arrays.keys() - _MEANINGS.keys()))
        frame = _frame(tuple(self.names), tuple(self.sizes), self.replicates, job.setting, names)
        # Deep, or renaming an index of these results would rename that of other runs.
        results = frame.copy(True, self.arrays | {"prior_matches_world": np.array(matches)})
        results.attrs = {
            "config": json.dumps(config),
            "seed": json.dumps(job.seed),
            "versions": _versions(),
        }
        return results


@functools.lru_cache(maxsize=8)
def _frame(
    learners: tuple[str, ...], sizes: tuple[int, ...], replicates: int, setting: Setting,
    names: tuple[str, ...],
) -> xr.Dataset:  # fmt: skip
    """The Dataset without its numbers. Building one costs as much as a very small run.

    Even a deep copy shares the arrays of its coordinates, so they are read-only.
    """
    named = np.array(learners, object)  # not every Python string is valid UTF-8
    axes = named, np.array(sizes), np.arange(replicates), recorded_steps(setting)
    labels = [pd.Index(frozen(axis), axis.dtype, copy=False) for axis in axes]
    variables: dict[str, Any] = {}
    for name in names:
        rank = 4 if name.endswith("regret") and name in _MEANINGS else 3
        empty = np.broadcast_to(np.nan, [len(axis) for axis in labels[:rank]])
        about = {"description": _MEANINGS[name]} if name in _MEANINGS else {}
        variables[name] = DIMS[:rank], empty, about
    variables["prior_matches_world"] = "learner", np.zeros(len(learners), bool)
    return xr.Dataset(variables, dict(zip(DIMS, labels, strict=True)))
