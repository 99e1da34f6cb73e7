"""Experience as the loop holds it: for a block of replicates, changed in place by kernels."""

import threading
from typing import Any

import numpy as np

from ._compiled.jit import helper
from ._compiled.moments import MEAN, SS, VISITS, add_reward, pool
from ._compiled.tiles import aligned, locate, tile_shape, unpack
from ._types import Floats, Ints
from .experience import Experience, Rows
from .mdp import Layout

ALL = slice(None)
SKIPPED = -1  # the state of a logged step that yields no data


@helper
def record(tiles: Floats, moments: Floats, s: int, a: int, reward: float, to: int) -> None:
    tile, lane = locate(s, a, len(moments))
    tiles[tile, to, lane] += 1
    add_reward(moments[s, a], reward)


class Tally:
    """Counts in tile layout and reward moments, with one row for each replicate.

    It reads like an ``Experience`` with a leading axis, so one formula can serve both.
    """

    def __init__(self, size: int, n_states: int, n_actions: int) -> None:
        self.n_states, self.n_actions = n_states, n_actions
        self.tiles = aligned((size, *tile_shape(n_states, n_actions)), np.float64)
        self.moments = np.empty((size, n_states, n_actions, 3))
        self.visits = self.moments[..., VISITS]
        self.reward_mean, self.reward_ss = self.moments[..., MEAN], self.moments[..., SS]
        self.clear()

    @property
    def counts(self) -> Floats:
        return unpack(self.tiles, self.n_states, self.n_actions)

    def clear(self, rows: Ints | slice = ALL) -> None:
        self.tiles[rows] = self.moments[rows] = 0

    def add(self, other: "Tally", rows: Ints | slice = ALL) -> None:
        self.tiles[rows] += other.tiles[rows]
        moments = self.moments[rows]
        pool(moments.reshape(-1, 3), other.moments[rows].reshape(-1, 3))
        self.moments[rows] = moments


class Log:
    """The raw steps taken since learners last took in experience, in the order of time."""

    def __init__(self, size: int, capacity: int) -> None:
        self.steps = np.empty((size, capacity, 3), np.int32)  # state, action, next state
        self.rewards = np.empty((size, capacity))
        self.length = np.zeros(size, np.int64)

    def rows(self, row: int) -> Rows:
        steps, rewards = self.steps[row, : self.length[row]], self.rewards[row, : self.length[row]]
        kept = steps[:, 0] != SKIPPED
        state, action, next_state = np.array(steps[kept].T, np.int64, order="C")
        return Rows(state, action, rewards[kept], next_state)


class Evidence:
    """All that a block of replicates has seen, in the forms that its learner asks for.

    ``pooled`` holds everything. ``fresh`` and ``log`` hold only what is new, and are kept once
    ``keep`` has asked for them.
    """

    def __init__(self, size: int, layout: Layout) -> None:
        self.size, self.layout = size, layout
        self.pooled = self.fresh = Tally(size, *layout.shape)
        self.keeps_rows = False
        self.log = Log(size, 0)
        self.diagnostics: dict[str, Floats] = {}
        self._lock = threading.Lock()

    def keep(self, *, fresh: bool = False, rows: bool = False) -> None:
        if fresh and self.fresh is self.pooled:
            self.fresh = Tally(self.size, *self.layout.shape)
        self.keeps_rows |= rows

    def news(self, rows: Ints) -> list[tuple[int, Experience]]:
        """Each of these replicates that has seen something new, and what."""
        rows = rows[self.fresh.visits[rows].any(axis=(1, 2))]
        counts = unpack(self.fresh.tiles[rows], *self.layout.shape).astype(np.int64)
        return [
            (row, Experience(seen, paid, self.log.rows(row) if self.keeps_rows else None))
            for row, seen, paid in zip(rows.tolist(), counts, self.fresh.moments[rows], strict=True)
        ]

    def pool(self, rows: Ints) -> None:
        """Add what is new to ``pooled``; ``forget`` must follow once the learner has read it."""
        if self.fresh is not self.pooled:
            self.pooled.add(self.fresh, rows if len(rows) < self.size else ALL)

    def forget(self, rows: Ints) -> None:
        if self.fresh is not self.pooled:
            self.fresh.clear(rows)

    def report(self, row: int, diagnostics: dict[str, float]) -> None:
        """Keep the worst of a diagnostic named "max_..." or "min_...", and the sum of any other."""
        with self._lock:
            for name, value in diagnostics.items():
                kept = self.diagnostics.setdefault(name, np.full(self.size, np.nan))
                combine: Any = {"max_": np.fmax, "min_": np.fmin}.get(name[:4], np.add)
                kept[row] = value if np.isnan(kept[row]) else combine(kept[row], value)
