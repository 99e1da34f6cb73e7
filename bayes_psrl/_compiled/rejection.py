"""Gamma variates by rejection, for a list of cells: first tries, and a queue of doubtful ones.

Working arrays hold floats as their bits. A *list* has the rows ``_CELL`` and ``_SHAPE``. The
*queue* has three more, and its array's last rows hold the batch at hand. Nothing in the row
``SPARE`` outlasts a call.
"""

import numpy as np

from .._types import Floats, Four, Ints, Lanes, Seeds
from .elementary import normal_pair
from .jit import helper, index, outlined
from .lanes import LANES, as_bits, cast, lane_numbers, load, lowest_bit, scatter, store, view
from .marsaglia import passes, propose, surely_passes
from .philox import AGAIN, words
from .xoshiro import step

BATCH = 256  # cells that pass one stage before the next; the processor overlaps short loops best
_ALL = 2**LANES - 1
_CELL, _SHAPE, _MEMBER, _Z, _WORD, _NORMALS, _WORDS, SPARE = range(8)


def room(cells: int) -> tuple[Ints, Ints, Seeds]:
    """A list, a queue, and the seeds of the queue's entries."""
    length = 2 * BATCH + LANES
    listed = np.empty((2, cells + LANES), np.uint32)
    return listed, np.zeros((SPARE + 1, length), np.uint32), np.empty(length, np.uint64)


@helper
def get(row: Ints, at: int) -> Lanes:
    return view(load(row, at), np.float32)


@helper
def put(row: Ints, at: int, numbers: Lanes) -> None:
    store(row, at, view(numbers, np.uint32))


@helper
def shapes_at(prior: Floats, counts: Floats, at: int) -> Lanes:
    return load(prior, at) + load(counts, at)


@helper
def list_cells(prior: Floats, counts: Floats, every: bool, listed: Ints) -> int:
    """List every cell, or those whose shape is not 1. Returns their number."""
    cells, shapes, n = listed[_CELL], listed[_SHAPE], 0
    for start in range(0, prior.size, 4 * LANES):
        singles = 0
        for at in range(start, min(start + 4 * LANES, prior.size), LANES):
            shape = shapes_at(prior, counts, at)
            left_out = as_bits(shape == (-1 if every else 1))
            if left_out:
                singles |= (left_out ^ _ALL) << at - start
            else:
                store(cells, n, lane_numbers() + at)
                put(shapes, n, shape)
                n += LANES
        while singles:
            cell, singles = index(start + lowest_bit(singles)), singles & (singles - 1)
            own = np.float32(prior.flat[cell] + np.float32(counts.flat[cell]))
            cells[index(n)], shapes[index(n)] = cell, own.view(np.uint32)
            n += 1
    store(cells, n, cells[max(n - 1, 0)])  # spare lanes aim at the last cell, and lose to it
    put(shapes, n, cast(1, np.float32))
    return n


@helper
def try_batch(
    state: Four, member: int, listed: Ints, first: int, end: int, queue: Ints, waiting: int,
    out: Floats,
) -> tuple[Four, int]:  # fmt: skip
    """Write proposals for a batch of the list, from ``first`` on, and queue those in doubt.

    Returns the state of the streams and the length of the queue, which must start below ``BATCH``.
    """
    cells, shapes, n = listed[_CELL, first:], listed[_SHAPE, first:], min(BATCH, end - first)
    normals, uniforms = queue[_NORMALS], queue[_WORDS]
    for at in range(0, n, 2 * LANES):
        radius, state = step(state)
        angle, state = step(state)
        one, other = normal_pair(radius, angle)
        put(normals, at, one)
        put(normals, at + LANES, other)
    for start in range(0, n, 4 * LANES):
        doubts = 0
        for at in range(start, min(start + 4 * LANES, n), LANES):
            (word, state), z = step(state), get(normals, at)
            value, _, y = propose(get(shapes, at), z)
            store(uniforms, at, word)
            scatter(out, load(cells, at), value)
            doubts |= (as_bits(surely_passes(z, y, word)) ^ _ALL) << at - start
        doubts &= (1 << n - start) - 1 if n - start < 4 * LANES else -1
        while doubts:
            k, entry = index(start + lowest_bit(doubts)), queue[:, index(waiting)]
            entry[_CELL], entry[_SHAPE], entry[_MEMBER] = cells[k], shapes[k], member
            entry[_Z], entry[_WORD] = normals[k], uniforms[k]
            doubts, waiting = doubts & (doubts - 1), waiting + 1
    return state, waiting


@outlined
def resolve(seeds: Seeds, stream: int, queue: Ints, keys: Seeds, waiting: int, out: Floats) -> None:
    """Give the queued tries the exact test, and try again for those that fail, until all pass.

    A new try takes its words from its own seed and cell, so it does not matter who else waits.
    """
    members, cells, shapes, values = queue[_MEMBER], queue[_CELL], queue[_SHAPE], queue[SPARE]
    tries = 0
    while waiting:
        left = 0
        put(shapes, waiting, cast(1, np.float32))
        for start in range(0, waiting, LANES):
            z, word = get(queue[_Z], start), load(queue[_WORD], start)
            if tries:
                a, b, word, _ = words(load(keys, start), load(cells, start), stream, AGAIN + tries)
                z = normal_pair(a, b)[0]
            value, d, y = propose(get(shapes, start), z)
            put(values, 0, value)
            failed = as_bits(passes(d, y, word)) ^ _ALL
            for j in range(min(LANES, waiting - start)):
                k, place = index(start + j), index(left)
                member, cell = members[k], cells[k]
                out[member].flat[cell] = np.uint32(values[j]).view(np.float32)
                members[place], cells[place], shapes[place] = member, cell, shapes[k]
                keys[place] = seeds[member]
                left += failed >> j & 1
        waiting, tries = left, tries + 1
