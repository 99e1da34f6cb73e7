"""The model under test, with the worlds and data that are simulated from it."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._types import Draws, Floats, Ints
from ...experience import Experience
from ...mdp import Layout
from ..protocol import Model, condition, members, offers, payoffs, shaped
from .ranks import GROUP, Ranks
from .report import Failed

Noise = Callable[[Draws, Ints, Ints, Ints], Floats]  # (world, state, action, next state)
_MOST_NUMBERS = 10**7  # in one call of sample


def one(draws: Draws, index: Any) -> Draws:
    """Index every quantity along the axis of draws."""
    return {name: value[index] for name, value in draws.items()}


def same(first: Draws, second: Draws) -> bool:
    """Whether two sets of draws are equal but for rounding."""
    return first.keys() == second.keys() and all(
        np.shape(x) == np.shape(second[name])
        and np.allclose(x, second[name], rtol=1e-10, atol=1e-13, equal_nan=True)
        for name, x in first.items()
    )


class Subject:
    """A model at one size. Anything that calls the model is put off until a check needs it."""

    def __init__(self, model: Model, layout: Layout, simulations: int | None, seed: int) -> None:
        self.model, self.layout, self.rng = model, layout, np.random.default_rng(seed)
        self.chains = [m for m in members(model) if hasattr(m, "sample_with_diagnostics")]
        self.simulations = simulations or (150 if self.chains else 400)
        self.empty = Experience.empty(*layout.shape)
        fitting = _MOST_NUMBERS // (GROUP * self.empty.counts.size)
        self.many = GROUP * int(np.clip(fitting, 8, 100))  # draws, when a law is examined
        self.calibration: dict[str, Ranks] = {}  # three checks share one set of simulations

    def seed(self) -> int:
        """A fresh seed."""
        return int(self.rng.integers(2**63))

    def sample(self, model: Model, n: int, seed: int | None = None) -> Draws:
        """A copy of n draws, from a fresh seed unless one is given."""
        rng = np.random.default_rng(self.seed() if seed is None else seed)
        return self.tidy("sample()", model.sample(n, rng), n)

    def tidy(self, source: str, draws: Any, n: int) -> Draws:
        """A copy of the numeric draws, with self-loops and zeros at forbidden pairs."""
        parts = shaped(source, draws, n, self.layout)
        for name, value in draws.items():
            if np.shape(value)[:1] != (n,):
                raise Failed(f'{source} gave "{name}" the shape {np.shape(value)} for {n} draws')
        numeric = (name for name, x in draws.items() if np.asarray(x).dtype.kind in "biuf")
        copies = {name: np.array(parts.get(name, draws[name])) for name in numeric}
        state, action = np.nonzero(~self.layout.live)
        for name in parts:
            copies[name][:, state, action] = 0
        if "transitions" in parts:
            copies["transitions"][:, state, action, state] = 1
        return copies

    @functools.cached_property
    def prior(self) -> Any:
        """The model, told its size."""
        return condition(self.model, self.empty)

    @functools.cached_property
    def world(self) -> Draws:
        """One draw from the prior."""
        return one(self.sample(self.prior, 1), 0)

    @functools.cached_property
    def data(self) -> tuple[Experience, Experience]:
        """Two batches from ``world``."""
        return self.simulate(self.world, 2), self.simulate(self.world, 2)

    @functools.cached_property
    def posterior(self) -> Any:
        """The model given both batches at once."""
        return condition(self.prior, self.data[0] + self.data[1])

    @functools.cached_property
    def reference(self) -> Draws:
        """Many draws from ``posterior``."""
        return self.sample(self.posterior, self.many)

    @functools.cached_property
    def noise(self) -> Noise | None:
        """How rewards are observed, or None if the model draws rewards and does not say."""
        if "rewards" not in self.world:
            return lambda world, state, action, to: np.zeros(len(state))
        if offers(self.prior, "simulate_rewards"):
            return self._own_noise
        leaves = (m for m in members(self.prior) if len(members(m)) == 1)
        stated = [getattr(m, "noise_sd", None) for m in leaves if "rewards" in self.sample(m, 1)]
        if "noise_sd" in self.world:  # but perhaps only from one component of a mixture
            if not np.isfinite(self.sample(self.prior, self.many).get("noise_sd", np.nan)).all():
                return None
        elif len(stated) != 1 or stated[0] is None:
            return None

        def gaussian(world: Draws, state: Ints, action: Ints, to: Ints) -> Floats:
            sd: Any = world["noise_sd"] if "noise_sd" in world else stated[0]
            return self.rng.normal(
                world["rewards"][state, action],
                np.broadcast_to(sd, self.layout.shape)[state, action],
            )

        return gaussian

    @functools.cached_property
    def wants_whole_rewards(self) -> bool:
        """Whether the model refuses a mean as an observed reward, as one of coin flips may."""
        state, action = np.nonzero(self.layout.live)
        rows = self.world.get("transitions", self.empty.counts)[state, action]
        means = self.world["rewards"][state, action]
        try:
            self.prior.condition(self.experience(state, action, means, rows.argmax(-1)))
        except ValueError:
            return True
        return False

    def _own_noise(self, world: Draws, state: Ints, action: Ints, to: Ints) -> Floats:
        table = payoffs(self.prior, world)
        if table is not None:
            return table[state, action, to]
        return self.prior.simulate_rewards(world, state, action, self.rng)

    def simulate(self, world: Draws, rate: float) -> Experience:
        """Data from a world, with a Poisson number of visits to each pair and at least one in all.

        Where the noise is unknown, rewards are their means, rounded if they must be.
        """
        S, A = self.layout.shape
        visits = self.rng.poisson(rate, (S, A)) * self.layout.live
        visits.flat[self.rng.choice(np.flatnonzero(self.layout.live))] += not visits.any()
        rows = world.get("transitions", np.ones((S, A, S)))
        counts = self.rng.multinomial(visits, rows / rows.sum(-1, keepdims=True))
        cells = self.rng.permutation(np.repeat(np.arange(counts.size), counts.ravel()))
        state, action, to = np.unravel_index(cells, counts.shape)
        if self.noise is None:
            means = world["rewards"][state, action]
            paid = np.rint(means) if self.wants_whole_rewards else means
            return self.experience(state, action, paid, to)
        return self.experience(state, action, self.noise(world, state, action, to), to)

    def experience(self, state: Any, action: Any, reward: Any, to: Any) -> Experience:
        """Data as a run would give it: with rows only if the model asks for them."""
        S, A = self.layout.shape
        data = Experience.from_arrays(state, action, reward, to, n_states=S, n_actions=A)
        wanted = getattr(self.model, "needs_rows", False)
        return data if wanted else dataclasses.replace(data, rows=None)
