"""Planning for batches of MDPs in tile layout: what learners, worlds and solutions all call."""

from typing import NamedTuple

import numpy as np

from .._compiled.jit import kernel
from .._compiled.lanes import LANES, lowest_bit
from .._compiled.tiles import Scratch, aligned, padded
from .._types import Floats, Ints
from ..mdp import Layout
from .bellman import WORD
from .exact import improve
from .iteration import iterate


class Policies(NamedTuple):
    """Sets of tied actions, as bits: ``masks[slot, stage, action // 32, state]``.

    Stage k serves with k + 1 steps to go, and the last of ``depth[slot]`` stages with any more.
    """

    masks: Ints
    depth: Ints

    @classmethod
    def empty(cls, slots: int, layout: Layout, horizon: int | None) -> "Policies":
        shape = slots, horizon or 1, -(-layout.n_actions // WORD), padded(layout.n_states)
        return cls(np.empty(shape, np.uint32), np.empty(slots, np.int64))


class Details(NamedTuple):
    """What a plan can report besides its policy; stages are those of ``Policies``."""

    values: Floats  # [slot, stage, S]: the value, or the bias
    gain: Floats  # [slot, S]: what each further step adds to the values of the last stage
    gaps: Floats  # [slot, stage, A, S]: V - Q

    @classmethod
    def empty(cls, slots: int, layout: Layout, horizon: int | None, gaps: bool = True) -> "Details":
        (S, A), stages = layout.shape, horizon or 1
        gap_shape = slots * gaps, stages, A, S
        return cls(np.empty((slots, stages, S)), np.empty((slots, S)), np.empty(gap_shape))


_NO_DETAILS = Details(np.empty((0, 0, 0)), np.empty((0, 0)), np.empty((0, 0, 0, 0)))
_ABSORB = np.empty(0)
_FIRST_LEVEL_CACHE = 2**14  # bytes of it that the MDPs which take turns may fill


class Planner:
    """Solves MDPs that share a layout: over a horizon, at a discount, or else for the gain.

    With ``restart``, terminal states lead to the layout's start instead of absorbing. With a
    ``tolerance``, discounted value iteration stops once no value moves by that much.
    """

    def __init__(
        self,
        layout: Layout,
        horizon: int | None = None,
        discount: float = 1.0,
        tolerance: float = 0.0,
        restart: bool = False,
    ) -> None:
        self.layout, self.horizon = layout, horizon or 0
        self.discount, self.tolerance, self.restarts = discount, tolerance, restart
        self.scratch = Scratch()

    @property
    def restart(self) -> Floats:
        return (
            self.layout.initial.copy() if self.restarts and self.layout.terminals.size else _ABSORB
        )

    @staticmethod
    def work_shape(tiles: Floats) -> tuple[int, int]:
        """Room for r, q, v and the best values, with a spare tile for loads that overrun."""
        return 4, (tiles.shape[1] + 1) * LANES

    def _make_room(self, tiles: Floats) -> tuple[Floats, Floats]:
        group = max(1, min(8, len(tiles), _FIRST_LEVEL_CACHE // tiles[0].nbytes))
        work = aligned((group, *self.work_shape(tiles)), tiles.dtype), np.empty((group, 3))
        return vars(self.scratch).setdefault("work", work)

    def solve(
        self,
        tiles: Floats,
        rewards: Floats,
        slots: Ints,
        policies: Policies,
        details: Details = _NO_DETAILS,
    ) -> None:
        """Plan MDP i into ``slots[i]``. Sets the rewards of terminal states to zero.

        All the calls of one planner must pass MDPs of one size and precision.
        """
        layout, restart = self.layout, self.restart
        work = vars(self.scratch).get("work") or self._make_room(tiles)
        unsolved = iterate(
            tiles, rewards, layout.allowed, layout.terminals, restart, self.horizon, self.discount,
            self.tolerance, slots, *policies, *details, *work,
        )  # fmt: skip
        if unsolved:
            n = layout.n_states + (self.discount < 1)
            improve(
                tiles, rewards, layout.allowed, layout.terminal, restart, self.discount, slots,
                *policies, *details, self.scratch("matrices", (4, n, padded(n)), np.float64),
                np.empty((6, padded(n))), np.empty((2, n), np.int64),
                np.empty((rewards.shape[2], 4)),
            )  # fmt: skip


@kernel
def unroll(
    masks: Ints, depth: int, values: Floats, gain: Floats, policy: Ints, out: Floats
) -> None:
    """Write one plan out in forward time, with the lowest of any tied actions."""
    for h in range(len(policy)):
        to_go = len(policy) - h
        stage = min(to_go, depth) - 1
        for s in range(policy.shape[1]):
            out[h, s] = values[stage, s] + (to_go - 1 - stage) * gain[s]
            for word in range(masks.shape[1] - 1, -1, -1):
                bits = np.int64(masks[stage, word, s])
                if bits:
                    policy[h, s] = word * WORD + lowest_bit(bits)
