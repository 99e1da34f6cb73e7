"""Normal, gamma and Dirichlet draws, sixteen at a time.

Each draw is a function of its seed and parameters alone. With ``smooth``, a cell uses the same
random words whatever its shape, so a draw from a kept seed moves gently as the shape grows.

Marsaglia and Tsang, "A simple method for generating gamma variables" (ACM TOMS 2000).
"""

from typing import Any, NamedTuple

import numpy as np

from .._types import Floats, Ints, Lanes, Seeds
from .elementary import exp, log, log_uniform, normal_pair
from .jit import helper, kernel, outlined
from .lanes import LANES, cast, count, fabs, fma, lane, load, maximum, minimum, sqrt, store, where
from .philox import Four, more_words, words
from .tiles import pack, unpack

SHAPE_RANGE = (1e-30, 1e30)  # what single precision holds with room to spare
_REWARDS, _UNIFORMS, _, _BOOSTS, _RETRIES = range(5)  # uses of words; normals follow uniforms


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


@helper
def _proposal(d: Lanes, y: Lanes) -> Lanes:
    """d (1 + y)**3, keeping the digits of a small y."""
    root = y + 1
    return where(y > -0.25, fma(d * y, fma(y, y + 3, 3), d), d * root * root * root)


@outlined
def _finish(d: Lanes, y: Lanes, log_u: Lanes, done: Lanes, seed: Any, stream: int, at: int) -> Any:
    """Apply the exact test to the lanes that the squeeze left open, and redraw until all pass.

    The test is log u < 3d (log(1 + y) - y + y**2/2 - y**3/3). Its terms cancel for small y, that
    is for large shapes, so the series of the remainder serves there.
    """
    attempt = _RETRIES
    while True:
        series = fma(y, fma(y, fma(y, fma(y, 1 / 9, -1 / 8), 1 / 7), -1 / 6), 1 / 5)
        near = y * y * y * y * fma(y, series, -1 / 4)
        far = log(maximum(y + 1, 1e-30)) - y * fma(y, fma(y, 1 / 3, -1 / 2), 1)
        done |= (y > -1) & (log_u < 3 * d * where(fabs(y) < 0.125, near, far))
        if count(done) == LANES:
            return y
        a, b, c, _ = words(seed, stream, at, attempt)
        y, log_u = where(done, y, normal_pair(a, b)[0] / sqrt(9 * d)), log_uniform(c)
        attempt += 1


@helper
def _gamma(shape: Lanes, z: Lanes, log_u: Lanes, smooth: bool, key: tuple[Any, int, int]) -> Any:
    """Gamma(shape), or Gamma(shape + 1) below 1, where ``_boost`` takes over; zero for zero."""
    d = where(shape < 1, shape + 2 / 3, shape - 1 / 3)
    y = z / sqrt(9 * d)
    exponential = shape == (-1 if smooth else 1)
    squeezed = log_u * minimum(y + 1, 1) < -0.75 * d * (y * y) * (y * y)
    done = squeezed | exponential | (shape == 0)
    if count(done) < LANES:
        y = _finish(d, y, log_u, done, key[0], key[1], key[2])
    return where(exponential, 0 - log_u, where(shape > 0, _proposal(d, y), 0))


@helper
def _shape(prior: Floats, counts: Floats, at: int) -> Lanes:
    return load(prior, at) + load(counts, at)


@helper
def _gammas(prior: Floats, counts: Floats, seed: Any, stream: int, smooth: bool, out: Any) -> None:
    """Fill ``out``, four vectors at a time; past the end, the last vector is worked on again."""
    last = out.size - LANES
    for i in range(0, out.size, 4 * LANES):
        j, k, m = min(i + LANES, last), min(i + 2 * LANES, last), min(i + 3 * LANES, last)
        a, b = _shape(prior, counts, i), _shape(prior, counts, j)
        c, d = _shape(prior, counts, k), _shape(prior, counts, m)
        if smooth or count((a == 1) & (b == 1) & (c == 1) & (d == 1)) < LANES:
            for_uniforms, for_normals = more_words(seed, stream, i, _UNIFORMS)
            z, u = four_normals(for_normals), _four_logs(for_uniforms)
            store(out, i, _gamma(a, z[0], u[0], smooth, (seed, stream, i)))
            store(out, j, _gamma(b, z[1], u[1], smooth, (seed, stream, i + 1)))
            store(out, k, _gamma(c, z[2], u[2], smooth, (seed, stream, i + 2)))
            store(out, m, _gamma(d, z[3], u[3], smooth, (seed, stream, i + 3)))
        else:  # unvisited cells under a flat prior: Gamma(1) is the exponential law
            u = _four_logs(words(seed, stream, i, _UNIFORMS))
            store(out, i, 0 - u[0])
            store(out, j, 0 - u[1])
            store(out, k, 0 - u[2])
            store(out, m, 0 - u[3])


@kernel
def _fill_gammas(
    prior: Floats, counts: Floats, rows: Ints, seeds: Seeds, stream: int, smooth: bool,
    normalise: bool, out: Floats,
) -> None:  # fmt: skip
    for i in range(len(out)):
        _gammas(prior, counts[rows[i]], seeds[i], stream, smooth, out[i])
        if normalise:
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
    logs: Floats, out: Floats,
) -> None:  # fmt: skip
    """Finish shapes below 1: Gamma(a) = Gamma(a + 1) U**(1/a), scaled by row in log space."""
    smallest = -1000 if out.itemsize == 8 else -60  # well clear of slow subnormal numbers
    for i in range(len(out)):
        for t in range(out.shape[1]):
            tile, peak = out[i, t], cast(-np.inf if normalise else 0.0, np.float32)
            for start in range(0, tile.size, 4 * LANES):
                at = start
                for word in words(seeds[i], stream, t * tile.size + start, _BOOSTS):
                    if at < tile.size:
                        shape = _shape(prior[t], counts[rows[i], t], at)
                        boost = where(shape < 1, log_uniform(word) / shape, 0)
                        store(logs, at, boost)
                        peak = maximum(peak, boost)
                    at += LANES
            for at in range(0, tile.size, LANES):
                store(tile, at, exp(load(logs, at) - peak, smallest) * load(tile, at))
            if normalise:
                _normalise(tile)


def fill_gammas(
    prior: Floats, counts: Floats, who: Members, stream: int, out: Floats, *, small: bool,
    normalise: bool = True,
) -> Floats:  # fmt: skip
    """Tiles of Gamma(prior + counts[row]) or, normalised, of Dirichlet rows.

    ``prior`` is single precision. ``small`` says whether any shape may lie between 0 and 1.
    """
    rows, seeds, smooth = who
    _fill_gammas(prior, counts, rows, seeds, stream, smooth, normalise and not small, out)
    if small:
        logs = np.empty(prior.shape[1:], np.float32)
        _boost(prior, counts, rows, seeds, stream, normalise, logs, out)
    return out


def gammas(shapes: Floats, who: Members, stream: int, *, normalise: bool) -> Floats:
    """``fill_gammas`` for ordinary arrays: shapes [rows, S, A, K] give draws [m, S, A, K]."""
    tiles = pack(shapes, fill=1.0)
    out = np.empty((len(who.rows), *tiles.shape[1:]))
    zeros, small = np.zeros(tiles.shape[1:], np.float32), bool(shapes.min() < 1)
    fill_gammas(zeros, tiles, who, stream, out, small=small, normalise=normalise)
    return unpack(out, *shapes.shape[1:3])


def normals(mean: Floats, sd: Floats, who: Members, stream: int) -> Floats:
    """Means and sds [rows, S, A] give draws [m, S, A]."""
    out = np.empty((len(who.rows), *mean.shape[1:]))
    _fill_normals(mean, sd, who.rows, who.seeds, stream, out)
    return out
