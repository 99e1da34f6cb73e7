"""PyMC's Metropolis, one coordinate at a time: slow, but it mixes many separate choices."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pymc as pm

from .convergence import Trace, of_chains
from .proposals import Differences, guarded
from .runtime import LOCK, Arrays, compiled_once
from .target import Target

CHAINS = 8
WARM_UP = (40, 40, 80)  # sweeps; each stage proposes from the points of the one before
EFFORTS = (20, 60, 200, 600)  # sweeps per effective draw wanted
SEPARATE_MODES = 1.2


class Metropolis:
    """Chains whose proposals are differences of prior draws and of earlier points."""

    name = "Metropolis"
    min_ess = 100

    def __init__(self, target: Target) -> None:
        self._target = target

    @compiled_once
    def _logp(self) -> Any:
        function = self._target.model.compile_logp(mode="NUMBA")
        guarded(function)(self._target.initial)  # numba compiles at the first call
        return guarded(function)

    @compiled_once
    def _steps(self) -> list[tuple[Any, np.ndarray]]:
        """A step for the continuous coordinates and one for the discrete, with their masks."""
        target, steps = self._target, []
        for variables, mask in (
            (target.model.continuous_value_vars, ~target.discrete),
            (target.model.discrete_value_vars, target.discrete),
        ):
            if variables:
                step = pm.Metropolis(
                    variables,
                    model=target.model,
                    initial_point=target.initial,
                    tune=False,
                    blocked=True,
                    compile_kwargs={"mode": "NUMBA"},
                )
                step.delta_logp = guarded(step.delta_logp)
                step.step(target.initial)
                steps.append((step, mask))
        return steps

    def attempts(
        self, data: Arrays, ess: int, earlier: list[Trace], rng: np.random.Generator
    ) -> Iterator[Trace]:
        """Yield ever longer runs, from the modes that earlier samplers found and from the prior."""
        found = [trace.points[:, -1] for trace in earlier[:1]]
        candidates = np.vstack([*found, self._target.pool()])
        with LOCK, np.errstate(all="ignore"):
            self._target.data.load(data)
            usable = np.isfinite([self._logp()(point) for point in self._named(candidates)])
        if not usable.any():
            return
        points = candidates[np.resize(np.flatnonzero(usable), CHAINS), None]
        for sweeps in WARM_UP:
            points, _ = self._run(data, points, sweeps, rng)
        for attempt, effort in enumerate(EFFORTS):
            points, logp = self._run(data, points, effort * ess // CHAINS, rng)
            trace = of_chains(points, logp)
            yield trace
            if attempt >= 2 and trace.rhat > SEPARATE_MODES:
                return

    def _named(self, points: np.ndarray) -> list[Arrays]:
        values = self._target.split(points)
        return [{name: v[i, ...] for name, v in values.items()} for i in range(len(points))]

    def _run(
        self, data: Arrays, history: np.ndarray, sweeps: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Continue the chains of `history`; return their new points and log densities."""
        target, pool = self._target, self._target.pool()
        recent = history[:, history.shape[1] // 2 :].reshape(-1, pool.shape[1])
        population = np.vstack([pool, rng.choice(recent, 2 * len(pool))])
        # Every discrete coordinate can move by one, however sure its prior is.
        population += target.discrete * (rng.random(population.shape) < 0.25)
        visited = []
        with LOCK, np.errstate(all="ignore"):
            target.data.load(data)
            for step, mask in self._steps():
                step.rng, step.enum_dims = rng, np.sort(step.enum_dims)
                step.proposal_dist = Differences(population[:, mask], 0 if step.all_discrete else 3)
            for point in self._named(history[:, -1]):
                for _ in range(sweeps):
                    for step, _mask in self._steps():
                        point, _stats = step.step(point)
                    visited.append(point)
            logp = np.array([self._logp()(point) for point in visited])
        points = target.join(
            {name: np.array([p[name] for p in visited]) for name in target.initial}
        )
        return points.reshape(CHAINS, sweeps, -1).astype(float), logp.reshape(CHAINS, sweeps)
