"""Models and data that several test files share."""

import dataclasses

import numpy as np

import bayes_psrl as bp
from bayes_psrl.models import (
    Beta,
    Dirichlet,
    Independent,
    Known,
    Mixture,
    Normal,
    NormalGamma,
    TiedDirichlet,
)

LEVEL = 1e-5  # of each statistical assertion
SIZE = S, A = 3, 2
ROWS = np.random.default_rng(0).dirichlet(np.ones(S), (3, S, A))
MEANS = np.random.default_rng(1).normal(size=(3, S, A))
LEFT = np.maximum(np.minimum(np.add.outer(range(S), range(A)), 2)[..., None] - np.arange(3), 0)
SUPPORT = np.array([[1, 1, 0], [0.5, 2, 1], [0, 0, 3]])[:, None].repeat(A, 1)

FLAT = Independent(Dirichlet(1.0), Normal(0, 1, 1))
TIED = TiedDirichlet([1, 2, 0.5], LEFT, rewards=1 - LEFT / 2)
BUILT_IN = {
    "default": FLAT,
    "tiny alpha": Dirichlet(1e-4),
    "known support": Dirichlet(SUPPORT),
    "normal": Normal(MEANS[0] + 1e6, [[0, 2]], [[0.5], [1], [3]]),
    "normal-gamma": NormalGamma(1, 0.5, 2, 3),
    "beta": Beta(0.5, [[1, 4]]),
    "known": Known(ROWS[0], MEANS[0], 0.5),
    "tied": TIED,
    "candidates": Mixture([bp.MDP(p, r, reward_sd=3) for p, r in zip(ROWS, MEANS, strict=True)]),
    "nested": Independent(
        Mixture([Dirichlet(SUPPORT), Dirichlet(0.3)]),
        Mixture([Normal(1), Mixture([NormalGamma(shape=3), Normal(-1)], [1, 3])]),
    ),
    "tied or flat": Mixture([TIED, FLAT]),
    "coins or noise": Independent(Dirichlet(), Mixture([Beta(), Normal(0.5, 0.3, 0.1)])),
}


def experience(*steps, size=SIZE):
    """Each step is (state, action, reward, next state), and its entries broadcast."""
    blocks = [np.broadcast_arrays(*map(np.atleast_1d, step)) for step in steps]
    columns = map(np.concatenate, zip(*blocks, strict=True))
    return bp.Experience.from_arrays(*columns, n_states=size[0], n_actions=size[1])


def sized(model, size=SIZE):
    return model.condition(bp.Experience.empty(*size))


def play(mdp, steps, rng):
    """Data from random pairs of a world, simulated with NumPy alone."""
    state, action = np.transpose(rng.choice(np.argwhere(mdp.allowed), steps))
    to = rng.multinomial(1, mdp.transitions[state, action]).argmax(1)
    mean = mdp.rewards[(state, action, to)[: mdp.rewards.ndim]]
    if callable(mdp.noise):
        reward = mdp.noise(state, action, rng)
    else:
        sd = mdp.reward_sd[state, action]
        reward = rng.binomial(1, mean) if mdp.noise else rng.normal(mean, sd)
    return experience((state, action, reward, to), size=mdp.allowed.shape)


@dataclasses.dataclass(frozen=True)
class Silent:
    """The default prior with only the two methods, and perhaps an error in one of its parts."""

    error: str = ""
    part: str = ""
    data: bp.Experience | None = None

    def condition(self, experience):
        pooled = experience if self.data is None else self.data + experience
        return dataclasses.replace(self, data=pooled)

    def sample(self, n, rng):
        return {"transitions": self.transitions(n, rng), "rewards": self.rewards(n, rng)}

    def has(self, error, part):
        return (self.error, self.part) == (error, part)

    def weight(self, part):
        return 1 + self.has("counted twice", part) - self.has("ignored", part)

    def transitions(self, n, rng):
        counts, visits = self.data.counts, self.data.visits[..., None]
        alpha = 1.0 + self.weight("transitions") * counts
        total = alpha.sum(-1, keepdims=True)
        if self.has("sample mean", "transitions"):
            alpha = np.where(visits > 0, total * counts / np.maximum(visits, 1), alpha)
        if self.has("half the variance", "transitions"):
            alpha = np.where(visits > 0, alpha * (2 * total + 1) / total, alpha)
        gammas = rng.standard_gamma(alpha, (n, *alpha.shape))
        return gammas / gammas.sum(-1, keepdims=True)

    def rewards(self, n, rng):
        variance = 1 / (1 + self.weight("rewards") * self.data.visits)
        mean = self.data.reward_mean * (1 if self.has("sample mean", "rewards") else 1 - variance)
        if self.has("half the variance", "rewards"):
            variance = variance / (1 + (self.data.visits > 0))
        return rng.normal(mean, np.sqrt(variance), (n, *mean.shape))


class Stated(Silent):
    noise_sd = 1.0


class Simulating(Silent):
    def simulate_rewards(self, draw, state, action, rng):
        return rng.normal(draw["rewards"][state, action])
