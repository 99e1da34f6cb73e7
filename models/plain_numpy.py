"""The default prior in plain NumPy: Dirichlet rows and Gaussian mean rewards. Copy it to start.

`condition` returns a new model and leaves the old one alone, and `sample` takes all its randomness
from `rng`. Those two are all that PSRL needs; `simulate_rewards` serves `envs.FromPrior`.
"""

from dataclasses import dataclass, replace

import numpy as np

SIZE = (5, 3)


@dataclass(frozen=True)
class DirichletNormal:
    alpha: float | np.ndarray = 1.0  # below about 0.01, whole rows of gammas can underflow to 0
    mu: float | np.ndarray = 0.0
    precision: float | np.ndarray = 1.0
    noise_sd: float = 1.0

    def condition(self, experience):
        precision = self.precision + experience.visits / self.noise_sd**2
        mu = (self.precision * self.mu + experience.reward_sum / self.noise_sd**2) / precision
        return replace(self, alpha=self.alpha + experience.counts, mu=mu, precision=precision)

    def sample(self, n, rng):
        gammas = rng.standard_gamma(self.alpha, (n, *self.alpha.shape))
        gammas /= gammas.sum(-1, keepdims=True)
        rewards = self.mu + rng.standard_normal((n, *self.mu.shape)) / np.sqrt(self.precision)
        return {"transitions": gammas, "rewards": rewards}

    def simulate_rewards(self, draw, state, action, rng):
        return rng.normal(draw["rewards"][state, action], self.noise_sd)


prior = DirichletNormal()
