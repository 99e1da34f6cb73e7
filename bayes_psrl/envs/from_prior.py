"""Worlds drawn from a model."""

import dataclasses
import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks as checks
from .._compiled.philox import generator
from .._promises import repeatable
from .._types import Draws, Floats, Seeds
from ..experience import Experience
from ..mdp import Layout
from ..models.beliefs import Gate, is_all_closed_form
from ..models.beta import Beta
from ..models.gaussian import Normal
from ..models.protocol import PARTS, Model, condition, live_draw, members, payer, payoffs, require
from .distributions import Distribution, Worlds


@dataclasses.dataclass(frozen=True, eq=False, init=False)
class FromPrior(Distribution):
    """Worlds drawn from a model. Against a learner with that prior, regret is Bayesian regret.

    ``initial``, ``allowed`` and ``terminal`` are as in ``MDP``. Reward noise comes from the
    model's ``simulate_rewards``, unless ``reward_sd`` sets Gaussian noise in its place.
    """

    prior: Model
    layout: Layout
    reward_sd: Floats | None

    def __init__(
        self,
        prior: Model,
        n_states: int,
        n_actions: int,
        initial: ArrayLike | None = None,
        reward_sd: ArrayLike | None = None,
        allowed: ArrayLike | None = None,
        terminal: ArrayLike | None = None,
    ) -> None:
        require(prior, "condition", "sample", purpose="the prior")
        layout = Layout(n_states, n_actions, initial, allowed, terminal)
        sized = condition(prior, Experience.empty(*layout.shape))
        if not is_all_closed_form(sized) and not any(
            hasattr(part, "sample_with_diagnostics") for part in members(sized)
        ):
            repeatable(functools.partial(live_draw, sized, layout), "the prior given to FromPrior")
        if reward_sd is None:
            require(sized, "simulate_rewards", purpose="FromPrior, unless given a reward_sd,")
        else:
            sd = checks.finite("reward_sd", reward_sd, "non-negative")
            reward_sd = checks.broadcast("reward_sd", sd, layout.shape)
        vars(self).update(prior=prior, layout=layout, reward_sd=reward_sd, _sized=sized)

    def _draw(self, seeds: Seeds) -> Worlds:
        model, size = vars(self)["_sized"], len(seeds)
        noise: Any = self.reward_sd
        if is_all_closed_form(model):
            batches = [(model.sample_seeded(seeds), size)]
            noise = model._noise(batches[0][0]) if noise is None else noise
        else:
            batches = [(model.sample(1, generator(seed)), 1) for seed in seeds]
        found = Gate(self.layout).admit(f"{type(model).__name__}.sample()", iter(batches), size)
        for name in set(PARTS) - found.keys():
            raise ValueError(f'the prior of FromPrior draws no "{name}": add a part for them')
        sd, start = np.zeros(found["rewards"].shape), np.array([self.layout.initial])
        worlds = Worlds(found["transitions"], found["rewards"], sd, start)
        if isinstance(noise, str):
            return worlds._replace(noise=noise)
        if noise is not None:
            sd[:] = noise
            return worlds
        draws = [{k: x[i] for k, x in batch.items()} for batch, n in batches for i in range(n)]
        if is_all_closed_form(model) and not any(isinstance(m, Beta) for m in members(model)):
            return self._each_with_its_noise(worlds, draws)
        return worlds._replace(noise=[functools.partial(model.simulate_rewards, d) for d in draws])

    def _each_with_its_noise(self, worlds: Worlds, draws: list[Draws]) -> Worlds:
        """Each world's rewards are Gaussian, or else a function of the transition."""
        model, tables = vars(self)["_sized"], {}
        for i, draw in enumerate(draws):
            if (table := payoffs(model, draw)) is not None:
                tables[i] = table * self.layout.live[..., None]
            else:
                part, own = payer(model, draw)
                worlds.reward_sd[i] = part._noise(own)
        if not tables:
            return worlds
        by_next_state = worlds.rewards[..., None].repeat(self.n_states, -1)
        by_next_state[list(tables)] = list(tables.values())
        return worlds._replace(by_next_state=by_next_state)

    def _keeps_noise(self) -> bool:
        """Whether rewards are as noisy as the prior says, wherever they teach something."""
        if self.reward_sd is None:
            return True
        model = vars(self)["_sized"]
        if not is_all_closed_form(model):
            return False
        noise, uncertain = model._noise(model.sample_seeded([0])), self.layout.live
        for part in members(model):
            if isinstance(part, Normal):
                uncertain = uncertain & (part.sd > 0)
        return isinstance(noise, np.ndarray) and (noise == self.reward_sd)[..., uncertain].all()

    def __repr__(self) -> str:
        return f"FromPrior({self.prior!r}, {self.n_states}, {self.n_actions})"
