"""Who draws, and normal draws. Each is a function of its seed and parameters alone."""

from typing import NamedTuple

import numpy as np

from .._types import Floats, Ints, Seeds
from .elementary import normal_pair
from .jit import index, kernel
from .lanes import LANES, load, store
from .philox import words

_BATCH = 128  # counters at a time


class Members(NamedTuple):
    """The draws to make: one for each seed, from the posterior in that row of a block."""

    rows: Ints
    seeds: Seeds
    smooth: bool = False


@kernel
def _fill_normals(
    means: Floats, sds: Floats, rows: Ints, seeds: Seeds, stream: int, counters: Seeds, z: Floats,
    out: Floats,
) -> None:  # fmt: skip
    """A counter gives four normals. Lanes take the counters of one draw after another."""
    size = out.shape[1] * out.shape[2]
    each, keys, positions = (size + 3) // 4, counters[0], counters[1]
    member = position = made = used = 0
    for i in range(len(out)):
        mean, sd, drawn, done = means[rows[i]].flat, sds[rows[i]].flat, out[i].flat, 0
        while done < size:
            if used == made:
                made = used = 0
                while made < _BATCH and member < len(out):
                    keys[index(made)], positions[index(made)] = seeds[index(member)], position
                    made, position = made + 1, position + 1
                    if position == each:
                        member, position = member + 1, 0
                for at in range(0, made, LANES):
                    a, b, c, d = words(load(keys, at), load(positions, at), stream, 0)
                    for j, normal in enumerate(normal_pair(a, b) + normal_pair(c, d)):
                        store(z[j], at, normal)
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
