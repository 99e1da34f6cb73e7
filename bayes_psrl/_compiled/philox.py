"""Counter-based randomness: Philox4x32-10.

A random word is a pure function of a 64-bit seed and a position, so no result depends on the
order in which work is done. Seeds form a tree: run -> replicate -> (purpose, agent, round).

Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (SC 2011).
"""

import functools
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from .._types import Four, Ints, Seeds
from .jit import helper, kernel
from .lanes import cast

# Purposes: what a seed is derived for.
REPLICATE, WORLD, PLAN, ROLLOUT, NOISE, PART = range(6)
# Uses: what the words of one seed and stream are for. The last also takes all numbers above it.
NORMALS, GAMMAS, BOOSTS, STEPS, AGAIN = range(5)

_LOW, _HALF = np.uint64(0xFFFFFFFF), np.uint64(32)
_MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
_KEY_STEPS = np.uint64(0x9E3779B9), np.uint64(0xBB67AE85)


@helper
def _round(counter: Four, key: Any, number: int) -> Four:
    c0, c1, c2, c3 = counter
    k0 = (key & _LOW) + np.uint64(number) * _KEY_STEPS[0]
    k1 = (key >> _HALF) + np.uint64(number) * _KEY_STEPS[1]
    p0, p1 = (c0 & _LOW) * _MULTIPLIERS[0], (c2 & _LOW) * _MULTIPLIERS[1]
    return (p1 >> _HALF) ^ c1 ^ k0, p1, (p0 >> _HALF) ^ c3 ^ k1, p0


@helper
def _five_rounds(counter: Four, key: Any, first: int) -> Four:
    """Written out, since LLVM leaves a loop over wide lanes rolled up, with its state in memory."""
    counter = _round(_round(_round(counter, key, first), key, first + 1), key, first + 2)
    return _round(_round(counter, key, first + 3), key, first + 4)


@helper
def philox(key: Any, counter: Four) -> Four:
    """Four random words for a counter; words are the low halves of uint64s or of such lanes."""
    return _five_rounds(_five_rounds(counter, key, 0), key, 5)


@helper
def words(seeds: Any, positions: Any, stream: int, use: int) -> Four:
    """Four vectors of random 32-bit words. Lanes must differ in their seeds or their positions.

    Those go in the counter, so that all lanes share one key.
    """
    seeds, odd = cast(seeds, np.uint64), cast(1, np.uint64)  # ``derive`` keeps that word even
    counter = seeds, seeds >> _HALF, cast(positions, np.uint64), odd
    a, b, c, d = philox(np.uint64(stream) | np.uint64(use) << _HALF, counter)
    return cast(a, np.uint32), cast(b, np.uint32), cast(c, np.uint32), cast(d, np.uint32)


@helper
def derive(seed: Any, purpose: int, agent: int, tick: int) -> Any:
    """A new seed, independent of its parent's words and of its siblings."""
    time = np.uint64(tick)
    counter = np.uint64(agent), time, time >> _HALF, np.uint64(2 * purpose)
    a, b, _, _ = philox(seed, counter)
    return (a & _LOW) | (b << _HALF)


@kernel
def _derive_all(seeds: Seeds, purpose: int, agents: Ints, ticks: Ints, out: Seeds) -> None:
    for i in range(len(out)):
        seed, agent, tick = seeds[i % len(seeds)], agents[i % len(agents)], ticks[i % len(ticks)]
        out[i] = derive(seed, purpose, agent, tick)


def children(seeds: Seeds, purpose: int, agents: Ints | int = 0, ticks: Ints | int = 0) -> Seeds:
    """``derive`` over arrays; one of length 1 is repeated."""
    agents, ticks = np.array(agents, np.int64, ndmin=1), np.array(ticks, np.int64, ndmin=1)
    out = np.empty(max(len(seeds), len(agents), len(ticks)) if len(seeds) else 0, np.uint64)
    _derive_all(seeds, purpose, agents, ticks, out)
    return out


def replicate_seeds(seed: int, start: int, stop: int) -> Seeds:
    """The seeds of a range of replicates, from a user's seed of any size."""
    return children(_root(seed), REPLICATE, np.arange(start, stop))


@functools.lru_cache(maxsize=1)
def _root(seed: int) -> Any:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)


def seeds_from(rng: np.random.Generator, n: int) -> Seeds:
    return rng.integers(2**64, size=n, dtype=np.uint64)


class _Hashed(ISpawnableSeedSequence):
    """A seed that is well mixed already, so NumPy need not spend 10 µs on hashing it."""

    def __init__(self, seed: int) -> None:
        self.seed, self.spawner = seed, None

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return np.array([self.seed] * n_words, np.uint64).view(dtype)[:n_words]

    def spawn(self, n_children: int) -> Any:
        self.spawner = self.spawner or np.random.SeedSequence(self.seed)  # type: ignore[assignment]
        return self.spawner.spawn(n_children)  # type: ignore[attr-defined]


def generator(seed: Any) -> np.random.Generator:
    """The NumPy generator that users' code gets for a derived seed."""
    return np.random.Generator(np.random.SFC64(_Hashed(int(seed))))  # type: ignore[arg-type]
