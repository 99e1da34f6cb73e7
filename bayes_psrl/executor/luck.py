"""The random numbers of rollouts. Each replicate has a row of words.

It holds the state of its streams, a buffer of tickets and one of normals, and how many of each are
left. A kernel keeps those two counts at hand, and puts them back when it leaves the replicate.
"""

from typing import Any

import numpy as np

from .._compiled.elementary import normal_pair
from .._compiled.jit import helper, kernel
from .._compiled.lanes import LANES, load, store, view
from .._compiled.philox import ROLLOUT, STEPS, derive
from .._compiled.tiles import aligned
from .._compiled.xoshiro import seeded, step
from .._types import Ints, Lanes, Seeds
from ..learners.schedule import TIME

_BATCH = 2 * LANES
_TICKETS, _NORMALS, TICKETS_LEFT = range(4 * LANES, 9 * LANES, _BATCH)
NORMALS_LEFT = TICKETS_LEFT + 1


def new_luck(seeds: Seeds, clocks: Ints, who: int) -> Ints:
    """Rows that start at each replicate's present time.

    ``who`` is 0 for a whole team, which keeps its rows through a run. Agents that move apart take
    new ones for each stretch, with 1 + the first one's number.
    """
    luck = aligned((len(seeds), 9 * LANES), np.uint32)
    _start(seeds, clocks, who, luck)
    return luck


@kernel
def _start(seeds: Seeds, clocks: Ints, who: int, luck: Ints) -> None:
    for row in range(len(seeds)):
        seed = derive(seeds[row], ROLLOUT, who, clocks[row, TIME])
        for i, part in enumerate(seeded(seed, 0, STEPS)):
            store(luck[row], i * LANES, part)
        luck[row, TICKETS_LEFT] = luck[row, NORMALS_LEFT] = 0


@helper
def _two_words(luck: Ints) -> tuple[Lanes, Lanes]:
    state = load(luck, 0), load(luck, LANES), load(luck, 2 * LANES), load(luck, 3 * LANES)
    first, state = step(state)
    second, state = step(state)
    for i in range(4):
        store(luck, i * LANES, state[i])
    return first, second


@helper
def ticket(luck: Ints, left: int) -> tuple[Any, int]:
    """A uniform whole number below 2**31, and how many are then left."""
    if not left:
        (first, second), left = _two_words(luck), _BATCH
        store(luck, _TICKETS, first >> 1)
        store(luck, _TICKETS + LANES, second >> 1)
    return np.int64(luck.flat[_TICKETS + left - 1]), left - 1


@helper
def normal(luck: Ints, left: int) -> tuple[Any, int]:
    """A standard normal, and how many are then left."""
    if not left:
        radius, angle = _two_words(luck)
        (first, second), left = normal_pair(radius, angle), _BATCH
        store(luck, _NORMALS, view(first, np.uint32))
        store(luck, _NORMALS + LANES, view(second, np.uint32))
    return np.uint32(luck.flat[_NORMALS + left - 1]).view(np.float32), left - 1
