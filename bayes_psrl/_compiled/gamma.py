"""Gamma and Dirichlet draws, in tiles. Each is a function of its seed and its shapes alone.

Under a flat prior most cells have shape 1, and Gamma(1) is the exponential law. So every cell gets
an exponential first. The others are listed, once for each posterior, and drawn by rejection. With
``smooth`` all cells are listed: each then uses the same random words whatever the shapes, so a draw
from a kept seed moves gently as they grow.
"""

import numpy as np

from .._types import Floats, Four, Ints, Lanes, Seeds
from .elementary import exp, log, normal_pair, uniform
from .jit import helper, index, kernel, outlined
from .lanes import (
    LANES,
    as_bits,
    cast,
    lane_numbers,
    load,
    lowest_bit,
    maximum,
    scatter,
    store,
    view,
    where,
)
from .marsaglia import passes, propose, surely_passes
from .philox import words
from .tiles import pack, unpack
from .variates import Members
from .xoshiro import seeded, step

SHAPE_RANGE = (1e-30, 1e30)  # what single precision holds with room to spare
_FIRST_TRIES, _BOOSTS, _RETRIES = 1, 2, 3  # uses of a seed's words; normals take 0
_ALL = 2**LANES - 1
_BATCH = 256  # cells that pass one stage before the next; the processor overlaps short loops best
# The rows of a working array, which holds floats as their bits. A list has the first two, and the
# queue of doubtful tries has five. The last three hold the batch at hand.
_CELL, _SHAPE, _MEMBER, _Z, _WORD, _NORMALS, _WORDS, _VALUES = range(8)


@helper
def _get(row: Ints, at: int) -> Lanes:
    return view(load(row, at), np.float32)


@helper
def _put(row: Ints, at: int, numbers: Lanes) -> None:
    store(row, at, view(numbers, np.uint32))


@helper
def _shape(prior: Floats, counts: Floats, at: int) -> Lanes:
    return load(prior, at) + load(counts, at)


@helper
def _list(prior: Floats, counts: Floats, smooth: bool, listed: Ints) -> int:
    """List the cells that need more than an exponential, and return their number."""
    cells, shapes, n = listed[_CELL], listed[_SHAPE], 0
    for start in range(0, prior.size, 4 * LANES):
        singles = 0
        for at in range(start, min(start + 4 * LANES, prior.size), LANES):
            shape = _shape(prior, counts, at)
            plain = as_bits(shape == (-1 if smooth else 1))
            if plain:
                singles |= (plain ^ _ALL) << at - start
            else:
                store(cells, n, lane_numbers() + at)
                _put(shapes, n, shape)
                n += LANES
        while singles:
            cell, singles = index(start + lowest_bit(singles)), singles & (singles - 1)
            own = np.float32(prior.flat[cell] + np.float32(counts.flat[cell]))
            cells[index(n)], shapes[index(n)] = cell, own.view(np.uint32)
            n += 1
    store(cells, n, cells[max(n - 1, 0)])  # spare lanes aim at the last cell, and lose to it
    _put(shapes, n, cast(1, np.float32))
    return n


@helper
def _exponentials(state: Four, uniforms: Ints, out: Floats) -> Four:
    for first in range(0, out.size, _BATCH):
        n = min(_BATCH, out.size - first)
        for at in range(0, n, LANES):
            word, state = step(state)
            _put(uniforms, at, uniform(word))
        for at in range(0, n, LANES):
            store(out, first + at, 0 - log(_get(uniforms, at)))
    return state


@helper
def _try(
    state: Four, member: int, listed: Ints, first: int, n: int, work: Ints, waiting: int,
    out: Floats,
) -> tuple[Four, int]:  # fmt: skip
    """Propose for n listed cells, and queue those in doubt. Returns the state and its length."""
    cells, shapes = listed[_CELL, first:], listed[_SHAPE, first:]
    normals, uniforms = work[_NORMALS], work[_WORDS]
    for at in range(0, n, 2 * LANES):
        radius, state = step(state)
        angle, state = step(state)
        one, other = normal_pair(radius, angle)
        _put(normals, at, one)
        _put(normals, at + LANES, other)
    for start in range(0, n, 4 * LANES):
        doubts = 0
        for at in range(start, min(start + 4 * LANES, n), LANES):
            (word, state), z = step(state), _get(normals, at)
            value, _, y = propose(_get(shapes, at), z)
            store(uniforms, at, word)
            scatter(out, load(cells, at), value)
            doubts |= (as_bits(surely_passes(z, y, word)) ^ _ALL) << at - start
        doubts &= (1 << n - start) - 1 if n - start < 4 * LANES else -1
        while doubts:
            k, doubts, place = (
                index(start + lowest_bit(doubts)),
                doubts & (doubts - 1),
                index(waiting),
            )
            work[_CELL, place], work[_SHAPE, place] = cells[k], shapes[k]
            work[_MEMBER, place], work[_Z, place], work[_WORD, place] = (
                member,
                normals[k],
                uniforms[k],
            )
            waiting += 1
    return state, waiting


@outlined
def _settle(seeds: Seeds, stream: int, work: Ints, keys: Seeds, waiting: int, out: Floats) -> None:
    """Give the queued tries the exact test, and try again for those that fail, until all pass."""
    members, cells, shapes, values = work[_MEMBER], work[_CELL], work[_SHAPE], work[_VALUES]
    tries = 0
    while waiting:
        left = 0
        _put(shapes, waiting, cast(1, np.float32))
        for start in range(0, waiting, LANES):
            z, word = _get(work[_Z], start), load(work[_WORD], start)
            if tries:
                use = _RETRIES + tries - 1
                a, b, word, _ = words(load(keys, start), load(cells, start), stream, use)
                z = normal_pair(a, b)[0]
            value, d, y = propose(_get(shapes, start), z)
            _put(values, 0, value)
            failed = as_bits(passes(d, y, word)) ^ _ALL
            for j in range(min(LANES, waiting - start)):
                k, place = index(start + j), index(left)
                member, cell = members[k], cells[k]
                out[member].flat[cell] = np.uint32(values[j]).view(np.float32)
                members[place], cells[place], shapes[place] = member, cell, shapes[k]
                keys[place] = seeds[member]
                left += failed >> j & 1
        waiting, tries = left, tries + 1


@kernel
def _fill_gammas(
    prior: Floats, counts: Floats, rows: Ints, seeds: Seeds, stream: int, smooth: bool,
    normalise: bool, listed: Ints, work: Ints, keys: Seeds, out: Floats,
) -> None:  # fmt: skip
    n = waiting = 0
    for i in range(len(out)):
        if not i or rows[i] != rows[i - 1]:
            n = _list(prior, counts[rows[i]], smooth, listed)
        state, drawn = seeded(seeds[i], stream, _FIRST_TRIES), out[i]
        if n < prior.size:
            state = _exponentials(state, work[_VALUES], drawn)
        for first in range(0, n, _BATCH):
            state, waiting = _try(
                state, i, listed, first, min(_BATCH, n - first), work, waiting, drawn
            )
            if waiting >= _BATCH:
                _settle(seeds, stream, work, keys, waiting, out)
                waiting = 0
    _settle(seeds, stream, work, keys, waiting, out)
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
        state = seeded(seeds[i], stream, _BOOSTS)
        for t in range(len(prior)):
            tile, peak = out[i, t], cast(-np.inf if normalise else 0.0, np.float32)
            for at in range(0, tile.size, LANES):
                (word, state), shape = step(state), _shape(prior[t], counts[rows[i], t], at)
                boost = where(shape < 1, log(uniform(word)) / shape, 0)
                _put(logs, at, boost)
                peak = maximum(peak, boost)
            for at in range(0, tile.size, LANES):
                store(tile, at, exp(_get(logs, at) - peak, out) * load(tile, at))
            if normalise:
                _normalise(tile)


def fill_gammas(
    prior: Floats, counts: Floats, who: Members, stream: int, out: Floats, *, small: bool,
    normalise: bool = True,
) -> Floats:  # fmt: skip
    """Tiles of Gamma(prior + counts[row]) or, normalised, of Dirichlet rows.

    ``prior`` is single precision. ``small`` says whether any shape may lie between 0 and 1.
    """
    (rows, seeds, smooth), room = who, 2 * _BATCH + LANES
    listed, work = np.empty((2, prior.size + LANES), np.uint32), np.zeros((8, room), np.uint32)
    _fill_gammas(
        prior, counts, rows, seeds, stream, smooth, normalise and not small, listed, work,
        np.empty(room, np.uint64), out,
    )  # fmt: skip
    if small:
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
