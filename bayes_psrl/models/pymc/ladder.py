"""Try samplers in order of cost, each with growing effort, until one passes the diagnostics."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from .convergence import Trace
from .metropolis import Metropolis
from .nuts import NUTS
from .runtime import Arrays
from .smc import SMC
from .target import Target

# With two effective draws for each one kept, neighbours in a chain correlate by about e⁻⁴.
ESS_PER_DRAW = 2
FEW = 6  # the most coordinates on which SMC goes first, with no chains to check its modes


class Sampler(Protocol):
    """One rung of the ladder."""

    name: str
    min_ess: int

    def attempts(
        self, data: Arrays, ess: int, earlier: list[Trace], rng: np.random.Generator
    ) -> Iterator[Trace]:
        """Yield runs that aim at `ess` effective draws, given the last run of each rung before."""


class Ladder:
    """The samplers that can serve a target, starting from SMC if `smc` is set."""

    def __init__(self, target: Target, smc: bool) -> None:
        self._target = target
        if smc and not target.drawable():
            raise ValueError(
                'sampler="smc" starts from prior draws, and this model has a variable that cannot '
                "be drawn: one that is flat, ordered, or a pm.CustomDist without `random`"
            )
        self.samplers: list[Sampler] = [Metropolis(target)]
        if target.drawable():
            early = smc or target.differentiable() or len(target.owners) <= FEW
            self.samplers.insert(0 if early else 1, SMC(target))
        if target.differentiable() and not smc:
            self.samplers.insert(0, NUTS(target))

    def sample(
        self, data: Arrays, n: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, dict[str, float]]:
        """Return n effectively independent points and their diagnostics."""
        failed: dict[str, Trace] = {}
        retries = 0
        for sampler in self.samplers:
            ess = max(sampler.min_ess, ESS_PER_DRAW * n)
            with np.errstate(all="ignore"):
                for trace in sampler.attempts(data, ess, list(failed.values()), rng):
                    if trace.passes(ess):
                        return trace.thin(n, rng), {
                            "max_rhat": trace.rhat,
                            "min_ess": trace.ess,
                            "divergences": float(trace.divergences),
                            "retries": float(retries),
                            "fallbacks": float(sampler is not self.samplers[0]),
                        }
                    failed[sampler.name] = trace
                    retries += 1
        raise self._failure(failed, n)

    def _failure(self, failed: dict[str, Trace], n: int) -> Exception:
        if not failed:
            return ValueError(
                "no value of the model's variables was found that gives the data a positive "
                "density. Either the observations together contradict the prior, or the density "
                "is not finite: a pm.Dirichlet that stays in the graph needs concentrations well "
                "above zero, and a reward's noise must be positive."
            )
        runs = "".join(
            f'\n  {name}: {trace}; worst in "{self._target.owners[trace.worst]}"'
            for name, trace in failed.items()
        )
        return RuntimeError(
            f"no sampler gave {n} trustworthy draws of this posterior, even at its longest:{runs}\n"
            "Change the prior of the variables named above: make it proper and no wider than you "
            "believe; write a hierarchy as mean + scale * offset, or keep its scale away from "
            "zero; replace hard limits by bounded distributions; remove symmetries, such as two "
            "factors of which the data see only the product."
        )
