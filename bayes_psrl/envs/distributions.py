"""Distributions of worlds. Each replicate of a run draws its own world, from its own seed."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _checks as checks
from .._compiled.gamma import fill_gammas
from .._compiled.philox import WORLD, children, generator, replicate_seeds, seeds_from
from .._compiled.tiles import aligned, pack, tile_shape, unpack
from .._compiled.variates import Members, normals
from .._promises import repeatable
from .._types import Floats, Seeds
from ..mdp import MDP, HasLayout, Layout, Noise


class Worlds(NamedTuple):
    """A batch of m worlds."""

    tiles: Floats
    rewards: Floats  # [m, S, A] means
    reward_sd: Floats  # [m, S, A]
    initial: Floats  # [m or 1, S]
    noise: str | Sequence[Noise] | None = None  # "bernoulli", or a function for each world
    by_next_state: Floats | None = None  # [m, S, A, S] means, if they depend on the next state

    @classmethod
    def of(cls, mdps: Sequence[MDP]) -> "Worlds":
        first = mdps[0]
        return cls(
            first._tiles if len(mdps) == 1 else pack(np.array([m.transitions for m in mdps])),
            np.array([mdp.mean_rewards for mdp in mdps]),
            np.array([mdp.reward_sd for mdp in mdps]),
            np.array([mdp.initial for mdp in mdps]),
            [mdp.noise for mdp in mdps] if callable(first.noise) else first.noise,  # type: ignore[misc]
            np.array([mdp.rewards for mdp in mdps]) if first.rewards.ndim == 3 else None,
        )


class Distribution(HasLayout, abc.ABC):
    """A distribution of worlds that share one size and one set of masks."""

    @abc.abstractmethod
    def _draw(self, seeds: Seeds) -> Worlds:
        """One world for each seed, whatever the other seeds are."""

    def _for_replicates(self, seeds: Seeds) -> Worlds:
        return self._draw(children(seeds, WORLD))

    def sample(self, rng: np.random.Generator | int | None = None) -> MDP:
        """A random world."""
        return self._as_mdp(self._draw(seeds_from(np.random.default_rng(rng), 1)))

    def world(self, replicate: int = 0, seed: int = 0) -> MDP:
        """The world that this replicate meets in a run with this seed."""
        replicate, seed = checks.integer("replicate", replicate, 0), checks.integer("seed", seed, 0)
        return self._as_mdp(self._for_replicates(replicate_seeds(seed, replicate, replicate + 1)))

    def _as_mdp(self, one: Worlds) -> MDP:
        return MDP(
            unpack(one.tiles, *self.layout.shape)[0],
            (one.rewards if one.by_next_state is None else one.by_next_state)[0],
            one.initial[0],
            one.reward_sd[0],
            self.layout.allowed,
            self.layout.terminal,
            noise=one.noise[0] if isinstance(one.noise, list) else one.noise,  # type: ignore[arg-type]
        )


_plain_layout = functools.lru_cache(maxsize=4)(Layout)


@dataclasses.dataclass(frozen=True, eq=False, init=False)
class RandomMDP(Distribution):
    """The worlds of Chen et al.: Dirichlet(1) rows, N(0, 1) mean rewards and a uniform start.

    Rewards are noiseless, as in the paper, unless ``reward_sd`` is given. At 1, these worlds
    follow the default prior exactly.
    """

    layout: Layout
    reward_sd: float

    def __init__(self, n_states: int, n_actions: int, reward_sd: float = 0.0) -> None:
        sd = checks.number("reward_sd", reward_sd, 0, checks.LARGEST_REWARD, "[]")
        vars(self).update(layout=_plain_layout(*checks.sizes(n_states, n_actions)), reward_sd=sd)

    def _draw(self, seeds: Seeds) -> Worlds:
        who, shape = Members(np.zeros(len(seeds), np.int64), seeds), tile_shape(*self.layout.shape)
        tiles = aligned((len(seeds), *shape), np.float64)
        fill_gammas(np.ones(shape, np.float32), np.zeros((1, *shape)), who, 0, tiles, small=False)
        ones = np.ones((1, *self.layout.shape))
        rewards = normals(0 * ones, ones, who, 0)
        return Worlds(
            tiles, rewards, np.full(rewards.shape, self.reward_sd), np.array([self.layout.initial])
        )

    def __repr__(self) -> str:
        return f"RandomMDP({self.n_states}, {self.n_actions}, reward_sd={self.reward_sd:g})"


@dataclasses.dataclass(frozen=True, eq=False)
class Sampled(Distribution):
    """Worlds from your own function ``make(rng) -> MDP``; all must share size and masks."""

    make: Callable[[np.random.Generator], MDP]

    def __post_init__(self) -> None:
        if not callable(self.make):
            raise TypeError(f"Sampled takes a function make(rng) -> MDP, not {self.make!r:.60}")
        repeatable(self._contents, "the function given to Sampled")
        example = self._made(np.random.default_rng(0))
        vars(self).update(layout=example.layout, _traits=_traits(example))

    def _contents(self, rng: np.random.Generator) -> list[Floats]:
        mdp = self._made(rng)
        return [mdp.transitions, mdp.rewards, mdp.initial, mdp.reward_sd]

    def _made(self, rng: np.random.Generator) -> MDP:
        mdp = self.make(rng)
        if not isinstance(mdp, MDP):
            raise TypeError(f"a function that makes worlds must return a bp.MDP, not {mdp!r:.60}")
        return mdp

    def _draw(self, seeds: Seeds) -> Worlds:
        mdps = [self._made(generator(seed)) for seed in seeds]
        for mdp in mdps:
            for name, trait in _traits(mdp).items():
                if not np.array_equal(trait, vars(self)["_traits"][name]):
                    raise ValueError(f"the worlds of one distribution must share {name}")
        return Worlds.of(mdps)


def _traits(mdp: MDP) -> dict[str, Any]:
    return {
        "their size and the shape of their rewards": mdp.rewards.shape,
        "the mask of allowed actions": mdp.allowed,
        "the mask of terminal states": mdp.terminal,
        "the initial law, if they have terminal states": mdp.initial * mdp.terminal.any(),
        "the kind of reward noise": "function" if callable(mdp.noise) else str(mdp.noise),
    }


@dataclasses.dataclass(frozen=True, eq=False)
class Single(Distribution):
    """The distribution with one world, which every replicate shares."""

    mdp: MDP

    def __post_init__(self) -> None:
        vars(self).update(layout=self.mdp.layout)

    def _draw(self, seeds: Seeds) -> Worlds:
        return Worlds.of([self.mdp])


def as_distribution(env: Any) -> Distribution:
    if isinstance(env, Distribution):
        return env
    if isinstance(env, MDP):
        return Single(env)
    raise TypeError(
        f"env must be a bp.MDP or a distribution of worlds from bayes_psrl.envs, not {env!r:.80}; "
        + (
            "call it to get one, or wrap a function make(rng) -> MDP in envs.Sampled"
            if callable(env)
            else "envs.from_gymnasium converts a Gymnasium environment"
        )
    )
