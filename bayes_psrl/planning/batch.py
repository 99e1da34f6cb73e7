"""Planning for batches of MDPs in tile layout: what learners, worlds and solutions all call."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._compiled.lanes import LANES
from .._compiled.tiles import aligned, padded
from .._types import Floats, Ints
from ..mdp import Layout
from .abreast import iterate_abreast, room_abreast, suit_abreast
from .bellman import WORD
from .exact import improve
from .induction import induct
from .iteration import iterate, room


class Policies(NamedTuple):
    """Sets of tied actions, as bits: ``masks[slot, stage, action // 32, state]``.

    Stage k serves with k + 1 steps to go, and the last of ``depth[slot]`` stages with any more.
    """

    masks: Ints
    depth: Ints

    @classmethod
    def empty(cls, slots: int, layout: Layout, horizon: int | None) -> "Policies":
        shape = slots, horizon or 1, -(-layout.n_actions // WORD), padded(layout.n_states)
        return cls(aligned(shape, np.uint32), np.empty(slots, np.int64))


class Details(NamedTuple):
    """What a plan can report besides its policy; stages are those of ``Policies``."""

    values: Floats  # [slot, stage, S]: the value, or the bias
    gain: Floats  # [slot, S]: what each further step adds to the values of the last stage
    gaps: Floats = np.empty((0, 0, 0, 0))  # [slot, stage, A, S]: V - Q

    @classmethod
    def empty(cls, slots: int, layout: Layout, horizon: int | None, gaps: bool = True) -> "Details":
        (S, A), stages = layout.shape, horizon or 1
        wanted = [np.empty((slots, stages, A, S))] if gaps else []
        return cls(np.empty((slots, stages, S)), np.empty((slots, S)), *wanted)


_NO_DETAILS = Details(np.empty((0, 0, 0)), np.empty((0, 0)))
_ABSORB = np.empty(0)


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
        self._plain = not (tolerance or len(layout.terminals))
        self._rooms: dict[Any, Any] = {}

    @property
    def restart(self) -> Floats:
        """Read at every call, since a ``Team`` learns where its agents start."""
        restarts = self.restarts and len(self.layout.terminals)
        return self.layout.initial.copy() if restarts else _ABSORB

    @staticmethod
    def work_shape(tiles: Floats) -> tuple[int, int]:
        """Room for r, q, v and the best values, with a spare tile for loads that overrun."""
        return 4, (tiles.shape[1] + 1) * LANES

    def _room(self, make: Callable[..., Any], rewards: Floats, dtype: Any) -> Any:
        """A kernel's working arrays, made once for each thread."""
        key = make, threading.get_ident()
        return self._rooms.get(key) or self._rooms.setdefault(key, make(*rewards.shape, dtype))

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
        layout = self.layout
        if self._plain and details is _NO_DETAILS and suit_abreast(tiles, rewards):
            unsolved = iterate_abreast(
                tiles, rewards, layout.allowed, layout.terminals, self.horizon, self.discount,
                slots, *policies, *self._room(room_abreast, rewards, tiles.dtype),
            )  # fmt: skip
        else:
            unsolved = iterate(
                tiles, rewards, layout.allowed, layout.terminals, self.restart, self.horizon,
                self.discount, self.tolerance, slots, *policies, *details,
                *self._room(room, rewards, tiles.dtype),
            )  # fmt: skip
        if unsolved and self.horizon:
            induct(
                tiles, rewards, layout.allowed, layout.terminal, self.horizon, slots, *policies,
                np.empty((2, tiles.shape[1] * LANES)),
            )  # fmt: skip
        elif unsolved:
            self.improve(tiles, rewards, slots, policies, details)

    def improve(
        self, tiles: Floats, rewards: Floats, slots: Ints, policies: Policies, details: Details
    ) -> None:
        """Policy iteration on the MDPs whose policies have a depth of 0, starting from those."""
        layout, n = self.layout, self.layout.n_states + (self.discount < 1)
        improve(
            tiles, rewards, layout.allowed, layout.terminal, self.restart, self.discount, slots,
            *policies, *details, aligned((4, n, padded(n)), np.float64), np.empty((6, padded(n))),
            np.empty((2, n), np.int64), np.empty((rewards.shape[2], 4)),
        )  # fmt: skip
