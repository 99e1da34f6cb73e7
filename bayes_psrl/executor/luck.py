"""The random numbers of a rollout: a stream for each replicate, read through two small buffers."""

from typing import Any

import numpy as np

from .._compiled.elementary import normal_pair
from .._compiled.jit import helper, kernel
from .._compiled.lanes import LANES, load, store
from .._compiled.philox import ROLLOUT, derive
from .._compiled.tiles import aligned
from .._compiled.xoshiro import seeded, step
from .._types import Floats, Ints, Lanes, Seeds
from ..learners.schedule import TIME

_BATCH = 2 * LANES


def luck(seeds: Seeds, clocks: Ints, who: int) -> tuple[Ints, Ints, Floats]:
    """New streams for each replicate's present time, and the buffers.

    ``who`` is 0 for a whole team, and for agents that move apart, 1 + the first one's number.
    """
    streams = aligned((len(seeds), 4 * LANES), np.uint32)
    _start(seeds, clocks, who, streams)
    return streams, np.empty(_BATCH, np.uint32), np.empty(_BATCH, np.float32)


@kernel
def _start(seeds: Seeds, clocks: Ints, who: int, streams: Ints) -> None:
    for row in range(len(seeds)):
        seed = derive(seeds[row], ROLLOUT, who, clocks[row, TIME])
        for i, part in enumerate(seeded(seed, 0, 0)):
            store(streams[row], i * LANES, part)


@helper
def _two_words(stream: Ints) -> tuple[Lanes, Lanes]:
    state = load(stream, 0), load(stream, LANES), load(stream, 2 * LANES), load(stream, 3 * LANES)
    first, state = step(state)
    second, state = step(state)
    for i in range(4):
        store(stream, i * LANES, state[i])
    return first, second


@helper
def uniform(stream: Ints, buffer: Ints, left: int) -> tuple[Any, int]:
    """A whole number below 2**31, and how many are then left in the buffer."""
    if not left:
        (first, second), left = _two_words(stream), _BATCH
        store(buffer, 0, first >> 1)
        store(buffer, LANES, second >> 1)
    return np.int64(buffer.flat[left - 1]), left - 1


@helper
def normal(stream: Ints, buffer: Floats, left: int) -> tuple[Any, int]:
    """A standard normal, and how many are then left in the buffer."""
    if not left:
        radius, angle = _two_words(stream)
        (first, second), left = normal_pair(radius, angle), _BATCH
        store(buffer, 0, first)
        store(buffer, LANES, second)
    return buffer.flat[left - 1], left - 1
