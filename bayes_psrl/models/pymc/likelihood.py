"""The likelihood of an experience, over data that is swapped without compiling again."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.tensor import TensorConstant

from ...experience import Experience
from .graph import Graph
from .runtime import Arrays, Function, Tensor, compiled_once

PREFIX = "experience_"  # keeps our shared variables apart from the user's pm.Data


def arrays(experience: Experience) -> Arrays:
    """The values of the shared variables of `Data`, by name."""
    rows, seen = experience.rows, np.flatnonzero(experience.counts)
    values = {
        "seen": seen,  # flat indices of the transitions seen, and their counts
        "counts": experience.counts.ravel()[seen].astype(float),
        "visits": experience.visits.astype(float),
        "reward_mean": experience.reward_mean,
        "reward_ss": experience.reward_ss,
        "state": np.asarray(() if rows is None else rows.state, dtype=np.int64),
        "action": np.asarray(() if rows is None else rows.action, dtype=np.int64),
        "reward": np.asarray(() if rows is None else rows.reward, dtype=float),
    }
    return {PREFIX + name: value for name, value in values.items()}


class Data:
    """Symbolic stand-ins for the arrays of an `Experience` and of its rows."""

    def __init__(self, n_states: int, n_actions: int) -> None:
        self._shared = {
            name: pytensor.shared(value, name=name, shape=value.shape if value.size else (None,))
            for name, value in arrays(Experience.empty(n_states, n_actions)).items()
        }

    def __getitem__(self, name: str) -> Tensor:
        return self._shared[PREFIX + name]

    def load(self, values: Arrays) -> None:
        """Set the values for PyMC's own samplers. Hold the lock for as long as they are used."""
        for name, value in values.items():
            self._shared[name].set_value(np.array(value, order="C"))


def where_seen(count: Tensor, value: Tensor) -> Tensor:
    """Put 1 where there is no data, so that zeros and NaN there spoil no sum and no gradient."""
    return pt.switch(count > 0, value, 1.0)


def transition_logp(transitions: Tensor, data: Data) -> Tensor:
    """Σ N(s,a,s') log P(s'|s,a)."""
    return pt.sum(data["counts"] * pt.log(transitions.ravel()[data["seen"]]))


def scatter_logp(noise_sd: Tensor, data: Data) -> Tensor:
    """The log density of Gaussian rewards about their pair's sample mean, up to a constant."""
    sd = where_seen(data["visits"], noise_sd)
    logp = -pt.sum(pt.maximum(data["visits"] - 1, 0) * pt.log(sd) + data["reward_ss"] / (2 * sd**2))
    return pt.switch(pt.all(sd > 0), logp, -np.inf)


def sample_mean_logp(mean: Tensor, sd: Tensor, noise_sd: Tensor, data: Data) -> Tensor:
    """The log density, up to a constant, of sample means whose true means are N(mean, sd²)."""
    visits = data["visits"]
    fixed = all(isinstance(value, float | TensorConstant) for value in (sd, noise_sd))
    mean, sd, noise_sd = (where_seen(visits, value) for value in (mean, sd, noise_sd))
    variance = sd**2 + noise_sd**2 / pt.maximum(visits, 1)
    misfit = (data["reward_mean"] - mean) ** 2 / variance
    return -pt.sum((visits > 0) * (misfit if fixed else misfit + pt.log(variance))) / 2


class RowLikelihood:
    """A user's distribution of each reward, given the model's variables and the row's pair."""

    def __init__(self, graph: Graph, likelihood: Callable[..., Any]) -> None:
        self._graph, self._likelihood = graph, likelihood
        self._row = [pt.lvector("state"), pt.lvector("action"), pt.dvector("reward")]

    def _distribution(self, state: Tensor, action: Tensor) -> Tensor:
        with pm.Model(model=None) as scratch:
            rv = self._likelihood(dict(self._graph.model.named_vars), state, action)
        if scratch.named_vars or getattr(rv, "ndim", None) != 1:
            raise TypeError(
                "likelihood(variables, state, action) must name no variable and return a "
                "distribution with one entry per row, such as "
                'pm.Laplace.dist(variables["rewards"][state, action], 1)'
            )
        return rv

    def logp(self, state: Tensor, action: Tensor, reward: Tensor) -> Tensor:
        """The log density of each row."""
        rv = self._distribution(state, action)
        value = pt.cast(reward, rv.dtype)
        return pt.switch(pt.eq(value, reward), pm.logp(rv, value, warn_rvs=False), -np.inf)

    @compiled_once
    def _density(self) -> tuple[list[str], Function]:
        return self._graph.cut({"logp": self.logp(*self._row)}, self._graph.variables, self._row)

    @compiled_once
    def _simulator(self) -> tuple[list[str], Function]:
        pair = self._row[:2]
        return self._graph.cut({"reward": self._distribution(*pair)}, self._graph.variables, pair)

    def allows(self, draw: Mapping[str, np.ndarray], *row: np.ndarray) -> np.ndarray:
        """Whether each (state, action, reward) is possible under one draw."""
        names, density = self._density()
        return density.map([[*(draw[name] for name in names), *row]])["logp"][0] > -np.inf

    def simulate(
        self, draw: Mapping[str, np.ndarray], state: np.ndarray, action: np.ndarray, seed: int
    ) -> np.ndarray:
        """Draw a reward at each (state, action) under one draw."""
        names, simulator = self._simulator()
        arguments = [*(draw[name] for name in names), state.ravel(), action.ravel()]
        return simulator.map([arguments], seed)["reward"].reshape(state.shape).astype(float)
