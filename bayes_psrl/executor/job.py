"""One learner with one team size, and how its work is cut up.

A *block* is a range of replicates that the loop carries at once. A team is cut into *chunks* of
agents, drawn and planned in one call, and *squads* of chunks, which one thread takes. A very
large team in lockstep is rolled in *parts*. Results depend on chunks, squads and parts, so those
depend on the sizes of the problem alone; blocks are free.
"""

import dataclasses
import functools
import math

import numpy as np

from .._compiled.tiles import padded, tile_shape
from .._types import Ints
from ..envs.distributions import Distribution
from ..learners.protocol import BuiltIn, Task
from ..settings import Setting

_CHUNK_CELLS = 2**18  # drawn transition probabilities: a megabyte, which stays in cache
_STEPS_BETWEEN_PAUSES = 2**16  # of all agents of a replicate; it bounds the log and Ctrl-C's wait
_MANY = 1000  # agents, which are worth two threads in any world
_PART = 4096  # the fewest agents in a part, once there are more than two
_MOST_POINTS = 200


@dataclasses.dataclass(frozen=True)
class Job:
    env: Distribution
    learner: BuiltIn
    setting: Setting
    n_agents: int
    seed: int

    @functools.cached_property
    def task(self) -> Task:
        return Task(self.env.layout, self.n_agents, self.setting.horizon, self.setting.steps)

    @functools.cached_property
    def cells(self) -> int:
        """The size of the transitions that one policy is planned on."""
        S, A = self.env.layout.shape
        return math.prod(tile_shape(S, A * self.learner._copies(self.task)))

    @functools.cached_property
    def chunk(self) -> int:
        return min(1024, 2 ** max(0, (_CHUNK_CELLS // self.cells).bit_length() - 1))

    @functools.cached_property
    def squads(self) -> list[range]:
        """Ranges of agents, each long enough to be worth a thread and a tally of its own."""
        size = max(32, 2 * self.chunk)
        if self.n_agents >= _MANY:  # an even number of equal squads keeps two threads busy
            size = math.ceil(self.n_agents / (2 * math.ceil(self.n_agents / (2 * size))))
        return [range(i, min(i + size, self.n_agents)) for i in range(0, self.n_agents, size)]

    @property
    def policies(self) -> int:
        """The number of policies that a replicate plans in a round."""
        return 1 if self.learner._shared else self.n_agents

    @property
    def longest_stretch(self) -> int:
        """The most steps that agents take before the loop looks in again."""
        return self.setting.horizon or min(
            self.setting.steps, max(1, _STEPS_BETWEEN_PAUSES // self.n_agents)
        )

    @functools.cached_property
    def in_lockstep(self) -> bool:
        """Whether all agents must move together, with all their policies at hand."""
        rules = self.learner._rules(self.setting.horizon)
        by_counts = "count_doubling" in rules or "tsde" in rules
        return by_counts or not self.setting.horizon or len(self.squads) == 1

    @functools.cached_property
    def crowd(self) -> list[range]:
        """The parts in which a team in lockstep is rolled, if it is large enough for that."""
        n = self.n_agents
        if n < _MANY or not self.in_lockstep:
            return []
        parts = 2 ** max(1, (n // _PART).bit_length() - 1)
        return [range(i * n // parts, (i + 1) * n // parts) for i in range(parts)]

    @functools.cached_property
    def replicate_bytes(self) -> int:
        """About what one replicate of a block holds, apart from raw rows."""
        (S, A), stages = self.env.layout.shape, self.setting.horizon or 1
        held = self.policies if self.in_lockstep else min(self.policies, len(self.squads[0]))
        plans = stages * padded(S) * (4 * held * math.ceil(A / 32) + 8 * A + 8)
        return self.cells * (48 + 16 * min(self.policies, self.chunk)) + plans + 16 * self.n_agents

    @property
    def log_bytes(self) -> int:
        return 20 * self.n_agents * self.longest_stretch


def stride(setting: Setting) -> int:
    """The steps between recorded points: a whole number of episodes, where there are any."""
    unit = setting.horizon or 1
    return unit * math.ceil(setting.steps // unit / _MOST_POINTS)


def n_points(setting: Setting) -> int:
    return -(-setting.steps // stride(setting))


def recorded_steps(setting: Setting) -> Ints:
    every = stride(setting)
    return np.minimum(np.arange(every, setting.steps + every, every), setting.steps)
