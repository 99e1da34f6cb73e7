"""nutpie's NUTS, compiled once and adapted afresh at every update."""

import ctypes
import dataclasses
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import nutpie
import pyarrow

from ..._compiled.jit import kernel
from .convergence import Trace, of_chains
from .runtime import Arrays, compiled_once, new_seed
from .starts import Scout
from .target import Target

CHAINS = 8
# Warm-up steps, draws per effective draw wanted, and the acceptance rate to aim for.
EFFORTS = ((40, 5, 0.8), (100, 12, 0.9), (300, 40, 0.95), (600, 120, 0.99))
SEPARATE_MODES = 1.2  # an R-hat that longer chains will not mend

_Doubles = ctypes.POINTER(ctypes.c_double)
_Density = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[_Doubles] * 3, ctypes.c_size_t)


class NUTS:
    """Chains from dispersed starts, continued with more care for as long as the caller asks."""

    name = "NUTS"
    min_ess = 100

    def __init__(self, target: Target) -> None:
        self._target = target

    @compiled_once
    def _compiled(self) -> Any:
        return nutpie.compile_pymc_model(self._target.model, var_names=[])

    @compiled_once
    def _scout(self) -> Scout:
        return Scout(self._target.pool())

    def attempts(
        self, data: Arrays, ess: int, earlier: list[Trace], rng: np.random.Generator
    ) -> Iterator[Trace]:
        """Yield ever longer runs. Each goes on from the last, so no mode once found is lost."""
        if not len(self._target.pool()):
            return
        compiled = self._compiled()
        used = {variable.name for variable in compiled.logp_func.get_shared()}
        compiled = compiled.with_data(**{name: data[name] for name in used & data.keys()})
        starts = self._scout().starts(partial(_logp, compiled), CHAINS)
        if starts is None:
            return
        for attempt, (tune, draws, acceptance) in enumerate(EFFORTS):
            settings = {"draws": draws * ess // CHAINS, "target_accept": acceptance}
            trace = self._run(compiled, starts, tune, seed=new_seed(rng), **settings)
            yield trace
            if attempt >= 2 and trace.rhat > SEPARATE_MODES:
                return
            starts = trace.points[:, -1]

    def _run(self, compiled: Any, starts: np.ndarray, tune: int, **settings: Any) -> Trace:
        # On one core the chains run in order, so each takes the next start.
        queue = cycle(starts)
        compiled = dataclasses.replace(compiled, initial_point_func=lambda _: next(queue).copy())
        # A blocking call would swallow Ctrl-C and return the draws made so far.
        sampler = nutpie.sample(
            compiled,
            tune=tune,
            chains=CHAINS,
            cores=1,
            progress_bar=False,
            return_raw_trace=True,
            blocking=False,
            **settings,
        )
        try:
            draws, stats = sampler.wait().get_arrow_trace()
        except BaseException:
            sampler.cancel()
            raise
        names = self._target.initial
        points = [self._target.join({v: _column(chain, v, tune) for v in names}) for chain in draws]
        return of_chains(
            np.array(points),
            np.array([_column(chain, "logp", tune)[:, 0] for chain in stats]),
            sum(int(_column(chain, "diverging", tune).sum()) for chain in stats),
        )


def _column(batch: Any, name: str, tune: int) -> np.ndarray:
    """One variable of an Arrow batch, without the warm-up, as [draw, element]."""
    column = pyarrow.array(batch.column(name))
    values = getattr(column, "values", column).to_numpy(zero_copy_only=False)
    return values.reshape(batch.num_rows, -1)[tune:]


def _logp(compiled: Any, points: np.ndarray) -> np.ndarray:
    """Call the function that nutpie samples; -inf where nutpie would refuse to start."""
    points = np.ascontiguousarray(points)
    gradient, logp = np.zeros_like(points), np.empty(len(points))
    density = _Density(compiled.compiled_logp_func.address)
    _evaluate(density, points, gradient, logp, compiled.user_data.ctypes.data)
    return np.where(gradient.all(axis=1), logp, -np.inf)


@kernel
def _evaluate(
    density: Any, points: np.ndarray, gradient: np.ndarray, logp: np.ndarray, data: int
) -> None:
    for i in range(len(points)):
        if density(points.shape[1], points[i].ctypes, gradient[i].ctypes, logp[i:].ctypes, data):
            logp[i] = -np.inf
