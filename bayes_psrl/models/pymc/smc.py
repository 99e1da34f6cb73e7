"""PyMC's sequential Monte Carlo, which weighs modes that no chain crosses between."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pymc.smc.kernels import IMH, MH

from .convergence import NEGLIGIBLE, Trace, of_populations
from .proposals import Differences, GaussianMixture, guarded
from .runtime import LOCK, Arrays, compiled_once, new_seed
from .target import Target

POPULATIONS = 4
EFFORTS = (1.5, 4, 16)  # particles in each population per effective draw wanted
HOPELESS = 16  # a shortfall of effective draws that more particles will not mend

History = dict[float, np.ndarray]  # particles by inverse temperature


class _Kernel(IMH):
    """PyMC's default kernel, followed by its Metropolis one where few proposals are accepted.

    Proposals are fitted to a separate pilot run. Fitted to the very particles that they move,
    they would drain small modes.
    """

    history: History
    pilot: History

    def set_rng(self, rng: np.random.Generator) -> None:
        """Unlike the original, make no copy of the compiled functions, which are not random."""
        self.rng = rng

    def tune(self) -> None:
        """Fit the proposal to the pilot's particles at the nearest temperature."""
        self.history[self.beta] = self.tempered_posterior.copy()
        stages = self.pilot or self.history
        self._guide = stages[min(stages, key=lambda beta: abs(np.log(beta / self.beta)))]
        self.proposal_dist: Any = GaussianMixture(self._guide)

    def mutate(self) -> None:
        """Move the particles."""
        super().mutate()
        if self.acc_rate < 0.25:
            self.proposal_dist = Differences(self._guide, decades=1)
            self.proposal_scales = np.ones(self.draws)
            MH.mutate(self)  # type: ignore[arg-type]


class _Run(NamedTuple):
    particles: np.ndarray  # in random order
    logp: np.ndarray
    log_evidence: float
    history: History


class _DiedOut(Exception):
    """Too few particles have a finite density."""


class SMC:
    """Independent populations, each tempered from the prior to the posterior."""

    name = "SMC"
    min_ess = 400

    def __init__(self, target: Target) -> None:
        self._target = target

    @compiled_once
    def _kernel(self) -> Any:
        kernel = _Kernel(model=self._target.model, compile_kwargs={"mode": "NUMBA"})
        for name in ("prior_logp_func", "likelihood_logp_func"):
            logp = guarded(getattr(kernel, name))
            logp(np.zeros(len(self._target.owners)))  # numba compiles at the first call
            setattr(kernel, name, logp)
        return kernel

    def attempts(
        self, data: Arrays, ess: int, earlier: list[Trace], rng: np.random.Generator
    ) -> Iterator[Trace]:
        """Yield runs with ever more particles."""
        for effort in EFFORTS:
            size = int(effort * ess)
            try:
                pilot = self._run(data, size, {}, rng).history
                runs = [self._run(data, size, pilot, rng) for _ in range(POPULATIONS)]
            except (_DiedOut, np.linalg.LinAlgError):  # the latter: all particles lie in a plane
                continue
            particles = np.array([run.particles for run in runs])
            logp = np.array([run.logp for run in runs])
            points = np.where(self._target.discrete, particles.round(), particles)
            trace = of_populations(points, logp)
            distinct = len(np.unique(particles.reshape(logp.size, -1), axis=0))
            log_evidence = max(run.log_evidence for run in runs)
            lost = any(self._loses(points, log_evidence, chains) for chains in earlier)
            trace = replace(trace, ess=min(trace.ess, distinct), lost_mode=lost)
            yield trace
            if trace.ess * HOPELESS < ess:
                return

    def _loses(self, particles: np.ndarray, log_evidence: float, chains: Trace) -> bool:
        """Whether some chain sat in a mode that has no particle, and yet may have weight.

        A mode's log mass is its mean log density plus its entropy, which a Gaussian's bounds.
        """
        for points, logp in zip(chains.points, chains.logp, strict=True):
            covariance = np.cov(points, rowvar=False) + np.diag(self._target.discrete / 12)
            entropy = np.linalg.slogdet(math.tau * math.e * covariance).logabsdet / 2
            near = abs(particles - points.mean(axis=0)) <= 5 * np.sqrt(covariance.diagonal()) + 1e-9
            if logp.mean() + entropy > log_evidence + NEGLIGIBLE and not near.all(axis=-1).any():
                return True
        return False

    def _run(self, data: Arrays, size: int, pilot: History, rng: np.random.Generator) -> _Run:
        target, kernel = self._target, self._kernel()
        start = target.scatter(size, rng)
        if not np.isfinite(start).all():  # dropping draws that underflowed would change the prior
            raise _DiedOut
        # The kernel rounds discrete variables, so its prior is uniform about each integer.
        start += target.discrete * rng.uniform(-0.5, 0.5, start.shape)
        with LOCK, np.errstate(all="ignore"):
            target.data.load(data)
            kernel.draws, kernel.pilot, kernel.history = size, pilot, {}
            kernel.initialize(target.split(start, cast=False), np.random.default_rng(new_seed(rng)))
            if np.isfinite(kernel.prior_logp + kernel.likelihood_logp).sum() < 2:
                raise _DiedOut
            while kernel.beta < 1:
                kernel.update_beta_and_weights()
                kernel.step()
            order = rng.permutation(size)
            particles, logp = (
                kernel.tempered_posterior[order],
                kernel.tempered_posterior_logp[order],
            )
            return _Run(particles, logp, kernel.log_marginal_likelihood, kernel.history)
