"""nutpie's NUTS, compiled once and adapted afresh at every update."""

import dataclasses
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
import nutpie
import pyarrow

from .convergence import Trace, of_chains
from .density import Density
from .hills import Hills, visits
from .runtime import Arrays, compiled_once, new_seed
from .starts import Scout
from .target import Target

Effort = tuple[int, int, float]  # warm-up steps, draws per effective draw, target acceptance

CHAINS = 8
EFFORTS = ((40, 5, 0.8), (100, 12, 0.9), (300, 40, 0.95), (600, 120, 0.99))
# A posterior with one hill is first tried with fewer chains, unless the prior could hide a spike
# within a slab: no climb tells those apart, so only the number of chains guards them.
FEW_CHAINS, LIGHT_EFFORT = 4, (30, 4, 0.65)
SEPARATE_MODES = 1.2  # an R-hat that longer chains will not mend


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
        """Yield ever longer runs. Chains go on from the last, unless all of them left a mode."""
        if not len(self._target.pool()):
            return
        compiled = self._compiled()
        used = {variable.name for variable in compiled.logp_func.get_shared()}
        compiled = compiled.with_data(**{name: data[name] for name in used & data.keys()})
        scout, density = self._scout(), Density(compiled)
        starts = scout.starts(density, CHAINS)
        if starts is None:
            return
        hills = Hills(density, starts, scout.spread)
        if self._target.ordinary and hills.single():
            yield self._run(compiled, starts[:: CHAINS // FEW_CHAINS], ess, LIGHT_EFFORT, rng)
        summits = hills.summits()
        for attempt, effort in enumerate(EFFORTS):
            trace = self._run(compiled, starts, ess, effort, rng)
            # In their warm-up all chains can leap to one mode, and then they agree. Chains weigh
            # modes only by crossing between them.
            visited = visits(summits, trace.points)
            yield dataclasses.replace(trace, lost_mode=not visited.all())
            if attempt >= 2 and trace.rhat > SEPARATE_MODES:
                return
            if visited.any(axis=0).all():
                starts = trace.points[:, -1]

    def _run(
        self, compiled: Any, starts: np.ndarray, ess: int, effort: Effort, rng: np.random.Generator
    ) -> Trace:
        tune, draws, acceptance = effort
        # On one core the chains run in order, so each takes the next start.
        queue = cycle(starts)
        compiled = dataclasses.replace(compiled, initial_point_func=lambda _: next(queue).copy())
        # A blocking call would swallow Ctrl-C and return the draws made so far.
        sampler = nutpie.sample(
            compiled,
            tune=tune,
            draws=draws * ess // len(starts),
            chains=len(starts),
            target_accept=acceptance,
            seed=new_seed(rng),
            cores=1,
            progress_bar=False,
            return_raw_trace=True,
            blocking=False,
        )
        try:
            batches, stats = sampler.wait().get_arrow_trace()
        except BaseException:
            sampler.cancel()
            raise
        names = self._target.initial
        points = [
            self._target.join({v: _column(chain, v, tune) for v in names}) for chain in batches
        ]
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
