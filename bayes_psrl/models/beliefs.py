"""Beliefs: a model's posteriors for a block of replicates, as the loop uses them.

A closed form reads the block's pooled tally directly. Any other model goes through ``Adaptor``,
one replicate at a time.
"""

import abc
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._checks import LARGEST_REWARD, ROW_TOLERANCE
from .._compiled.jit import helper, kernel
from .._compiled.lanes import LANES, cast, fabs, largest, load, maximum, minimum, store, where
from .._compiled.philox import generator
from .._compiled.tiles import Scratch, locate, tile_shape
from .._compiled.variates import Members
from .._promises import unaffected
from .._types import Bools, Draws, Floats, Ints, Lanes
from ..experience import Experience
from ..mdp import Layout
from ..tally import Evidence
from .protocol import Model, check_draw, condition, live_draw, shaped

_PROTOCOL = ("condition", "sample", "sample_seeded", "mean", "log_evidence", "simulate_rewards")


class Belief(abc.ABC):
    """Draws come by name, as from a model, but with "transitions" in tile layout."""

    whole_team = False  # whether all agents of a replicate must be drawn in one call
    replayable = False  # whether ``update`` and ``draw`` keep the terms of a ``Tape``

    @abc.abstractmethod
    def update(self, rows: Ints) -> None:
        """Take in the evidence of these replicates. It must come once before any draw."""

    @abc.abstractmethod
    def draw(self, who: Members) -> Draws:
        """One draw for each member. The arrays may be reused by this thread's next call."""

    @abc.abstractmethod
    def mean(self, rows: Ints) -> Draws:
        """The posterior means of these replicates."""


def is_closed_form(model: Any) -> bool:
    """Whether a model has a belief of its own, and no user's subclass overrules what it does."""
    return _is_closed_form(type(model))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=32)
def _is_closed_form(kind: type) -> bool:
    return hasattr(kind, "_belief") and all(
        getattr(kind, name, Belief).__module__.startswith(str(__package__)) for name in _PROTOCOL
    )


def is_all_closed_form(model: Any) -> bool:
    return is_closed_form(model) and all(map(is_all_closed_form, getattr(model, "parts", ())))


def believe(model: Any, evidence: Evidence, stream: int = 0, thrifty: bool = False) -> Belief:
    """The belief that starts from ``model``. Parts of one prior take different ``stream``s.

    ``thrifty`` allows transitions in single precision, where the draw's own noise dwarfs it.
    """
    if is_closed_form(model):
        return model._belief(evidence, stream, thrifty)
    return Adaptor(model, evidence, stream)


@helper
def _sums(tile: Floats) -> Lanes:
    """The sum of each row, or NaN if it has a negative entry."""
    sums = least = load(tile, 0)
    for at in range(LANES, tile.size, LANES):
        sums, least = sums + load(tile, at), minimum(least, load(tile, at))
    return where(least < 0, np.nan, sums)


@kernel
def _admit_transitions(rows: Floats, live: Bools, out: Floats) -> int:
    """Copy draws into tiles, rescaled. Returns the first that is invalid, or -1."""
    n_states, n_actions = live.shape
    for i in range(len(rows)):
        tiles, error = out[i], cast(0, np.float64)
        for to in range(n_states):
            store(tiles[-1], to * LANES, 1.0 * (to == 0))  # a valid law for the spare lanes
        for s in range(n_states):
            for a in range(n_actions):
                (tile, lane), row, used = locate(s, a, n_states), rows[i, s, a], live[s, a]
                for to in range(n_states):
                    tiles[tile, to, lane] = row[to] if used else 1.0 * (to == s)
        for tile in range(len(tiles)):
            off = fabs(_sums(tiles[tile]) - 1)
            error = maximum(error, where(off <= ROW_TOLERANCE, off, np.inf))
        if largest(error) > ROW_TOLERANCE:
            return i
        for tile in range(len(tiles) if largest(error) >= 1e-14 else 0):
            sums = _sums(tiles[tile])
            for at in range(0, n_states * LANES, LANES):
                store(tiles[tile], at, load(tiles[tile], at) / sums)
    return -1


@kernel
def _admit_rewards(rewards: Floats, live: Bools, out: Floats) -> int:
    for i in range(len(rewards)):
        for s in range(live.shape[0]):
            for a in range(live.shape[1]):
                out[i, s, a] = rewards[i, s, a] if live[s, a] else 0.0
                if not abs(out[i, s, a]) <= LARGEST_REWARD:
                    return i
    return -1


class Gate:
    """Lets draws in ordinary layout through to the kernels, but only valid ones."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.scratch = layout, Scratch()
        self.shapes = {"transitions": tile_shape(*self.layout.shape), "rewards": self.layout.shape}

    def admit(self, source: str, batches: Iterator[tuple[Any, int]], size: int) -> Draws:
        """Join batches, each given with its number of draws, into ``size`` draws."""
        out: Draws = {}
        start = 0
        for draws, n in batches:
            found = shaped(source, draws, n, self.layout)
            if not start:
                out = {k: self.scratch(k, (size, *self.shapes[k]), np.float64) for k in found}
            if found.keys() != out.keys():
                raise ValueError(f"{source} returned {list(out)} once and {list(found)} later")
            for name, array in found.items():
                admit = _admit_rewards if name == "rewards" else _admit_transitions
                bad = admit(array, self.layout.live, out[name][start : start + n])
                if bad >= 0:
                    check_draw(source, {name: array[bad]}, self.layout)
                    raise ValueError(f'{source} returned invalid "{name}"')
            start += n
        return out


def by_replicate(rows: Ints) -> Iterator[tuple[int, int, int]]:
    """(row, start, stop) for each replicate's members, which are adjacent and equally many."""
    each = int(np.searchsorted(rows, rows[0], "right"))
    for start, row in zip(range(0, len(rows), each), rows[::each].tolist(), strict=True):
        yield row, start, start + each


class Adaptor(Belief):
    """The belief of any model that has ``condition`` and ``sample``."""

    def __init__(self, model: Model, evidence: Evidence, stream: int) -> None:
        evidence.keep(fresh=True, rows=getattr(model, "needs_rows", False))
        prior = condition(model, Experience.empty(*evidence.layout.shape))
        self.posteriors: list[Any] = [prior] * evidence.size
        self.evidence, self.name, self.gate = evidence, type(model).__name__, Gate(evidence.layout)
        self.whole_team = hasattr(model, "sample_with_diagnostics")
        self.salt = np.uint64(stream * 0x9E3779B97F4A7C15 % 2**64)
        self.trusted = self.whole_team  # chains are too dear for a spot check

    def update(self, rows: Ints) -> None:
        for row, news in self.evidence.news(rows):
            step = condition if self.trusted else self._condition_watched
            self.posteriors[row] = step(self.posteriors[row], news)

    def _condition_watched(self, model: Model, experience: Experience) -> Model:
        """The first update. All replicates start from this model, so it must not change."""
        look = functools.partial(live_draw, model, self.evidence.layout)
        mutation = (
            f"{self.name}.condition() changed the model, so replicates would share their data: "
            "return a new one, and avoid += on its arrays"
        )
        with unaffected(look, f"{self.name}.sample()", mutation):
            posterior = condition(model, experience)
        self.trusted = True
        return posterior

    def draw(self, who: Members) -> Draws:
        seeds, spans = who.seeds ^ self.salt, list(by_replicate(who.rows))
        each = len(seeds) // len(spans)
        if who.smooth:
            draws = (self.posteriors[row].sample_seeded(seeds[i:j]) for row, i, j in spans)
        else:  # made between the model's calls, each generator would cost twice as much
            rngs = list(map(generator, seeds[::each].tolist()))
            draws = (self._sample(row, each, rngs[i // each]) for row, i, _ in spans)
        method = "sample_seeded" if who.smooth else "sample"
        return self.gate.admit(f"{self.name}.{method}()", ((x, each) for x in draws), len(seeds))

    def _sample(self, row: int, n: int, rng: np.random.Generator) -> Any:
        if not self.whole_team:
            return self.posteriors[row].sample(n, rng)
        draws, diagnostics = self.posteriors[row].sample_with_diagnostics(n, rng)
        self.evidence.report(row, diagnostics)
        return draws

    def mean(self, rows: Ints) -> Draws:
        means = (self.posteriors[row].mean() for row in rows.tolist())
        batches = (({name: np.array([x]) for name, x in mean.items()}, 1) for mean in means)
        return self.gate.admit(f"{self.name}.mean()", batches, len(rows))
