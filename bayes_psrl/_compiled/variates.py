"""Normal, gamma and Dirichlet draws, sixteen at a time.

Each draw is a function of its seed and parameters alone. With ``smooth``, a cell uses the same
random words whatever its shape, so a draw from a kept seed moves gently as the shape grows.

Marsaglia and Tsang, "A simple method for generating gamma variables" (ACM TOMS 2000).
"""

from typing import Any, NamedTuple

import numpy as np

from .._types import Floats, Four, Ints, Lanes, Seeds
from .elementary import exp, log, log_uniform, normal_pair
from .jit import helper, kernel, outlined
from .lanes import (
    LANES,
    as_bits,
    cast,
    count,
    fabs,
    fma,
    lane,
    lane_numbers,
    load,
    lowest_bit,
    maximum,
    sqrt,
    store,
    view,
    where,
)
from .philox import more_words, scattered_words, words
from .tiles import pack, unpack

SHAPE_RANGE = (1e-30, 1e30)  # what single precision holds with room to spare
_REWARDS, _UNIFORMS, _BOOSTS, _RETRIES = 0, 1, 3, 5  # uses of words; ``more_words`` takes two


class Members(NamedTuple):
    """The draws to make: one for each seed, from the posterior in that row of a block."""

    rows: Ints
    seeds: Seeds
    smooth: bool = False


@helper
def four_normals(four: Four) -> Four:
    return normal_pair(four[0], four[1]) + normal_pair(four[2], four[3])


@helper
def _four_logs(four: Four) -> Four:
    return log_uniform(four[0]), log_uniform(four[1]), log_uniform(four[2]), log_uniform(four[3])


@kernel
def _fill_normals(
    means: Floats, sds: Floats, rows: Ints, seeds: Seeds, stream: int, out: Floats
) -> None:
    size = out.shape[1] * out.shape[2]
    for i in range(len(out)):
        mean, sd, drawn = means[rows[i]], sds[rows[i]], out[i]
        for start in range(0, size, 4 * LANES):
            at = start
            for z in four_normals(words(seeds[i], stream, start, _REWARDS)):
                if at + LANES <= size:
                    store(drawn, at, fma(load(sd, at), z, load(mean, at)))
                else:
                    for j in range(size - at):
                        drawn.flat[at + j] = mean.flat[at + j] + sd.flat[at + j] * lane(z, j)
                at += LANES
                if at >= size:
                    break


@helper
def _attempt(shape: Lanes, z: Lanes, log_u: Lanes, smooth: bool) -> tuple[Lanes, int]:
    """Proposals d (1 + y)**3, and a bit for each that is rejected.

    The law is Gamma(shape), or Gamma(shape + 1) below 1, where ``_boost`` takes over. The test is
    log u < 3d (log(1 + y) - y + y**2/2 - y**3/3). Its terms cancel for small y, that is for large
    shapes, so the series of the remainder serves there.
    """
    d = where(shape < 1, shape + 2 / 3, shape - 1 / 3)
    y = z / sqrt(9 * d)
    root, small = y + 1, fabs(y) < 1 / 16
    near = (y * y) * (y * y) * fma(y, fma(y, fma(y, fma(y, -1 / 8, 1 / 7), -1 / 6), 1 / 5), -1 / 4)
    far = log(root) - y * fma(y, fma(y, 1 / 3, -1 / 2), 1)
    accepted = (root > 0) & (log_u < 3 * d * where(small, near, far))
    proposal = where(small, fma(d * y, fma(y, y + 3, 3), d), d * root * (root * root))
    exponential = shape == (-1 if smooth else 1)
    value = where(exponential, 0 - log_u, where(shape > 0, proposal, 0))
    return value, as_bits(accepted | exponential | (shape == 0)) ^ (2**LANES - 1)


@helper
def _shape(prior: Floats, counts: Floats, at: int) -> Lanes:
    return load(prior, at) + load(counts, at)


@helper
def _propose(
    prior: Floats, counts: Floats, seed: Any, stream: int, smooth: bool, i: int, out: Floats
) -> int:
    """Fill four vectors of ``out`` from i on, or as many as are left. Returns the rejections."""
    last = out.size - LANES
    j, k, m = min(i + LANES, last), min(i + 2 * LANES, last), min(i + 3 * LANES, last)
    a, b = _shape(prior, counts, i), _shape(prior, counts, j)
    c, d = _shape(prior, counts, k), _shape(prior, counts, m)
    if smooth or count((a == 1) & (b == 1) & (c == 1) & (d == 1)) < LANES:
        for_uniforms, for_normals = more_words(seed, stream, i, _UNIFORMS)
        z, u = four_normals(for_normals), _four_logs(for_uniforms)
        (a, first), (b, second) = _attempt(a, z[0], u[0], smooth), _attempt(b, z[1], u[1], smooth)
        (c, third), (d, fourth) = _attempt(c, z[2], u[2], smooth), _attempt(d, z[3], u[3], smooth)
        rejected = first | second << LANES | third << 2 * LANES | fourth << 3 * LANES
    else:  # unvisited cells under a flat prior: Gamma(1) is the exponential law
        u = _four_logs(words(seed, stream, i, _UNIFORMS))
        a, b, c, d, rejected = 0 - u[0], 0 - u[1], 0 - u[2], 0 - u[3], 0
    store(out, m, d)  # last to first, so that a vector past the end is overwritten
    store(out, k, c)
    store(out, j, b)
    store(out, i, a)
    return rejected if out.size - i >= 4 * LANES else rejected & ((1 << (out.size - i)) - 1)


@outlined
def _redraw(
    prior: Floats, counts: Floats, rows: Ints, seeds: Seeds, stream: int, queue: Ints, out: Floats
) -> None:
    """Draw the rejected cells, ``queue[:, (member, cell)]``, sixteen at a time until all pass."""
    waiting, use = len(queue), _RETRIES
    while waiting:
        left = 0
        for start in range(0, waiting, LANES):
            batch = min(LANES, waiting - start)
            keys, cells, shapes = cast(0, np.uint64), cast(0, np.uint32), cast(1, np.float32)
            for j in range(batch):
                i, cell, here = queue[start + j, 0], queue[start + j, 1], lane_numbers() == j
                keys, cells = where(here, seeds[i], keys), where(here, cell, cells)
                shape = prior.flat[cell] + np.float32(counts[rows[i]].flat[cell])
                shapes = where(here, shape, shapes)
            a, b, c, _ = scattered_words(keys, stream, cells, use)
            values, rejected = _attempt(shapes, normal_pair(a, b)[0], log_uniform(c), True)
            for j in range(batch):
                i, cell = queue[start + j, 0], queue[start + j, 1]
                out[i].flat[cell], queue[left, 0], queue[left, 1] = lane(values, j), i, cell
                left += rejected >> j & 1
        waiting, use = left, use + 1


@kernel
def _fill_gammas(
    prior: Floats, counts: Floats, rows: Ints, seeds: Seeds, stream: int, smooth: bool,
    normalise: bool, queue: Ints, out: Floats,
) -> None:  # fmt: skip
    waiting = 0
    for i in range(len(out)):
        for at in range(0, prior.size, 4 * LANES):
            rejected = _propose(prior, counts[rows[i]], seeds[i], stream, smooth, at, out[i])
            while rejected:
                queue[waiting, 0], queue[waiting, 1] = i, at + lowest_bit(rejected)
                waiting, rejected = waiting + 1, rejected & (rejected - 1)
            finished = i == len(out) - 1 and at + 4 * LANES >= prior.size
            if finished or waiting > len(queue) - 4 * LANES:
                _redraw(prior, counts, rows, seeds, stream, queue[:waiting], out)
                waiting = 0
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
    size = prior[0].size
    for i in range(len(out)):
        for start in range(0, prior.size, 8 * LANES):
            first, second = more_words(seeds[i], stream, start, _BOOSTS)
            for j, word in enumerate(first + second):
                store(logs, start + j * LANES, word)
        for t in range(out.shape[1]):
            peak = cast(-np.inf if normalise else 0.0, np.float32)
            for at in range(t * size, (t + 1) * size, LANES):
                shape = _shape(prior, counts[rows[i]], at)
                boost = where(shape < 1, log_uniform(load(logs, at)) / shape, 0)
                store(logs, at, view(boost, np.uint32))
                peak = maximum(peak, boost)
            for at in range(t * size, (t + 1) * size, LANES):
                factor = exp(view(load(logs, at), np.float32) - peak, out)
                store(out[i], at, factor * load(out[i], at))
            if normalise:
                _normalise(out[i, t])


def fill_gammas(
    prior: Floats, counts: Floats, who: Members, stream: int, out: Floats, *, small: bool,
    normalise: bool = True,
) -> Floats:  # fmt: skip
    """Tiles of Gamma(prior + counts[row]) or, normalised, of Dirichlet rows.

    ``prior`` is single precision. ``small`` says whether any shape may lie between 0 and 1.
    """
    rows, seeds, smooth = who
    queue = np.empty((256, 2), np.uint32)
    _fill_gammas(prior, counts, rows, seeds, stream, smooth, normalise and not small, queue, out)
    if small:
        logs = np.empty(prior.size + 8 * LANES, np.uint32)  # random words, then logarithms
        _boost(prior, counts, rows, seeds, stream, normalise, logs, out)
    return out


def gammas(shapes: Floats, who: Members, stream: int, *, normalise: bool) -> Floats:
    """``fill_gammas`` for ordinary arrays: shapes [rows, S, A, K] give draws [m, S, A, K]."""
    tiles = pack(shapes, fill=1.0)
    out = np.empty((len(who.rows), *tiles.shape[1:]))
    zeros = np.zeros(tiles.shape[1:], np.float32)
    small = bool(shapes.min() < 1)  # a tape may keep this, as shapes only grow
    fill_gammas(zeros, tiles, who, stream, out, small=small, normalise=normalise)
    return unpack(out, *shapes.shape[1:3])


def normals(mean: Floats, sd: Floats, who: Members, stream: int) -> Floats:
    """Means and sds [rows, S, A] give draws [m, S, A]."""
    out = np.empty((len(who.rows), *mean.shape[1:]))
    _fill_normals(mean, sd, who.rows, who.seeds, stream, out)
    return out
