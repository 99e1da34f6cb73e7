"""Gamma and Dirichlet draws, in tiles. Each is a function of its seed and its shapes alone.

Under a flat prior most cells have shape 1, and Gamma(1) is the exponential law. So every cell gets
an exponential first. The others are listed, once for each posterior, and drawn by rejection. With
``smooth`` all cells are listed: each then uses the same random words whatever the shapes, so a draw
from a kept seed moves gently as they grow.
"""

import numpy as np

from .._types import Floats, Four, Ints, Seeds
from .elementary import exp, log, uniform
from .jit import helper, kernel
from .lanes import LANES, cast, load, maximum, store, where
from .philox import BOOSTS, GAMMAS
from .rejection import BATCH, SPARE, get, list_cells, put, resolve, room, shapes_at, try_batch
from .tiles import pack, unpack
from .variates import Members
from .xoshiro import seeded, step

SHAPE_RANGE = (1e-30, 1e30)  # what single precision holds with room to spare


@helper
def _exponentials(state: Four, uniforms: Ints, out: Floats) -> Four:
    for first in range(0, out.size, BATCH):
        n = min(BATCH, out.size - first)
        for at in range(0, n, LANES):
            word, state = step(state)
            put(uniforms, at, uniform(word))
        for at in range(0, n, LANES):
            store(out, first + at, 0 - log(get(uniforms, at)))
    return state


@kernel
def _fill_gammas(
    prior: Floats, counts: Floats, rows: Ints, seeds: Seeds, stream: int, smooth: bool,
    normalise: bool, listed: Ints, queue: Ints, keys: Seeds, out: Floats,
) -> None:  # fmt: skip
    n = waiting = 0
    for i in range(len(out)):
        if not i or rows[i] != rows[i - 1]:
            n = list_cells(prior, counts[rows[i]], smooth, listed)
        state, drawn = seeded(seeds[i], stream, GAMMAS), out[i]
        if n < prior.size:
            state = _exponentials(state, queue[SPARE], drawn)
        for first in range(0, n, BATCH):
            state, waiting = try_batch(state, i, listed, first, n, queue, waiting, drawn)
            if waiting >= BATCH:
                resolve(seeds, stream, queue, keys, waiting, out)
                waiting = 0
    resolve(seeds, stream, queue, keys, waiting, out)
    for i in range(len(out) * normalise):
        for tile in range(out.shape[1]):
            _normalise(out[i, tile])


@helper
def _normalise(tile: Floats) -> None:
    total = load(tile, 0)
    for at in range(LANES, tile.size, LANES):
        total += load(tile, at)
    scale = 1 / total
    for at in range(0, tile.size, LANES):
        store(tile, at, load(tile, at) * scale)


@kernel
def _boost(
    prior: Floats, counts: Floats, rows: Ints, seeds: Seeds, stream: int, normalise: bool,
    logs: Ints, out: Floats,
) -> None:  # fmt: skip
    """Finish shapes below 1: Gamma(a) = Gamma(a + 1) U**(1/a), scaled by row in log space."""
    for i in range(len(out)):
        state = seeded(seeds[i], stream, BOOSTS)
        for t in range(len(prior)):
            tile, peak = out[i, t], cast(-np.inf if normalise else 0.0, np.float32)
            for at in range(0, tile.size, LANES):
                (word, state), shape = step(state), shapes_at(prior[t], counts[rows[i], t], at)
                boost = where(shape < 1, log(uniform(word)) / shape, 0)
                put(logs, at, boost)
                peak = maximum(peak, boost)
            for at in range(0, tile.size, LANES):
                store(tile, at, exp(get(logs, at) - peak, out) * load(tile, at))
            if normalise:
                _normalise(tile)


def fill_gammas(
    prior: Floats, counts: Floats, who: Members, stream: int, out: Floats, *, small: bool,
    normalise: bool = True,
) -> Floats:  # fmt: skip
    """Tiles of Gamma(prior + counts[row]) or, normalised, of Dirichlet rows.

    ``prior`` is single precision. ``small`` says whether any shape may lie between 0 and 1.
    """
    (rows, seeds, smooth), (listed, queue, keys) = who, room(prior.size)
    at_once = normalise and not small
    _fill_gammas(prior, counts, rows, seeds, stream, smooth, at_once, listed, queue, keys, out)
    if small:  # the list is done with, and lends its memory
        _boost(prior, counts, rows, seeds, stream, normalise, listed[0], out)
    return out


def gammas(shapes: Floats, who: Members, stream: int, *, normalise: bool) -> Floats:
    """``fill_gammas`` for ordinary arrays: shapes [rows, S, A, K] give draws [m, S, A, K]."""
    tiles = pack(shapes, fill=1.0)
    out = np.empty((len(who.rows), *tiles.shape[1:]))
    zeros = np.zeros(tiles.shape[1:], np.float32)
    small = bool(shapes.min() < 1)  # a tape may keep this, as shapes only grow
    fill_gammas(zeros, tiles, who, stream, out, small=small, normalise=normalise)
    return unpack(out, *shapes.shape[1:3])
