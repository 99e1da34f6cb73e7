"""Who draws, and normal draws. Each is a function of its seed and parameters alone."""

from typing import NamedTuple

import numpy as np

from .._types import Floats, Ints, Seeds
from .elementary import normal_pair
from .jit import helper, index, kernel
from .lanes import LANES, load, store
from .philox import NORMALS, words

_BATCH = 128  # counters at a time


class Members(NamedTuple):
    """The draws to make: one for each seed, from the posterior in that row of a block."""

    rows: Ints
    seeds: Seeds
    smooth: bool = False


@helper
def _make(seeds: Seeds, stream: int, each: int, first: int, counters: Seeds, z: Floats) -> int:
    """Fill ``z[4, counter]`` for a batch of counters, and return how many those are.

    All draws' counters are numbered in one run, ``each`` to a draw, so small draws share a vector.
    """
    (member, position), n = divmod(first, each), min(_BATCH, len(seeds) * each - first)
    keys, positions = counters[0], counters[1]
    for k in range(n):
        keys[k], positions[k] = seeds[index(member)], position
        member, position = (member, position + 1) if position + 1 < each else (member + 1, 0)
    for at in range(0, n, LANES):
        a, b, c, d = words(load(keys, at), load(positions, at), stream, NORMALS)
        for j, normal in enumerate(normal_pair(a, b) + normal_pair(c, d)):
            store(z[j], at, normal)
    return n


@kernel
def _fill_normals(
    means: Floats, sds: Floats, rows: Ints, seeds: Seeds, stream: int, counters: Seeds, z: Floats,
    out: Floats,
) -> None:  # fmt: skip
    size = out.shape[1] * out.shape[2]
    each, made, used = (size + 3) // 4, 0, 0  # counters, which give four normals each
    for i in range(len(out)):
        mean, sd, drawn, done = means[rows[i]].flat, sds[rows[i]].flat, out[i].flat, 0
        while done < size:
            if used == made:
                made, used = _make(seeds, stream, each, i * each + done // 4, counters, z), 0
            n = min(size - done, 4 * (made - used))
            for k in range(n):
                cell = index(done + k)
                drawn[cell] = mean[cell] + sd[cell] * z[k & 3, index(used + (k >> 2))]
            done, used = done + n, used + (n + 3) // 4


def normals(mean: Floats, sd: Floats, who: Members, stream: int) -> Floats:
    """Means and sds [rows, S, A] give draws [m, S, A]."""
    out = np.empty((len(who.rows), *mean.shape[1:]))
    room = np.empty((2, _BATCH), np.uint64), np.empty((4, _BATCH), np.float32)
    _fill_normals(mean, sd, who.rows, who.seeds, stream, *room, out)
    return out
