"""The kernels' layout for anything indexed by (state, action, next state), and their memory.

Pairs are numbered action first, ``pair = action * S + state``, and cut into tiles of sixteen:
``tiles[pair // 16, next_state, pair % 16]``. A tile is contiguous and holds whole rows, so one
pass draws, normalises or backs up sixteen rows at once, with no sums across lanes.
"""

import math
import threading
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._types import Floats
from .jit import helper, index, kernel, untaped
from .lanes import LANES


def padded(size: int) -> int:
    """``size``, rounded up to whole lanes."""
    return -(-size // LANES) * LANES


def tile_shape(n_states: int, n_actions: int, outcomes: int | None = None) -> tuple[int, int, int]:
    return padded(n_states * n_actions) // LANES, outcomes or n_states, LANES


@helper
def locate(state: int, action: int, n_states: int) -> tuple[int, int]:
    """The tile and the lane of a pair."""
    pair = action * n_states + state
    return index(pair >> 4), index(pair & 15)


@kernel
def _pack(rows: Floats, fill: float, out: Floats) -> None:
    _, n_states, n_actions, outcomes = rows.shape
    for i in range(len(rows)):
        for k in range(outcomes):
            for j in range(LANES):
                out[i, -1, k, j] = fill
        for a in range(n_actions):
            for s in range(n_states):
                tile, j = locate(s, a, n_states)
                for k in range(outcomes):
                    out[i, tile, k, j] = rows[i, s, a, k]


@kernel
def _unpack(tiles: Floats, out: Floats) -> None:
    _, n_states, n_actions, outcomes = out.shape
    for i in range(len(out)):
        for a in range(n_actions):
            for s in range(n_states):
                tile, j = locate(s, a, n_states)
                for k in range(outcomes):
                    out[i, s, a, k] = tiles[i, tile, k, j]


def pack(rows: NDArray[Any], fill: float = 0.0) -> Floats:
    """``[m, S, A, K]`` to tiles, with ``fill`` in the spare lanes."""
    out = aligned((len(rows), *tile_shape(*rows.shape[1:])), np.float64)
    rows = np.ascontiguousarray(rows, np.float64).view()
    rows.flags.writeable = False  # one compiled version serves both kinds of array
    _pack(rows, fill, out)
    return out


def unpack(tiles: Floats, n_states: int, n_actions: int, outcomes: int | None = None) -> Floats:
    """Tiles to ``[m, S, A, K]``, or to just the first ``outcomes``."""
    out = np.empty((len(tiles), n_states, n_actions, outcomes or tiles.shape[2]))
    _unpack(tiles, out)
    return out


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An empty array that starts on a cache line, as full-speed vector loads need."""
    raw = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -_address(raw) % 64)


@untaped
def _address(raw: NDArray[np.uint8]) -> int:
    return np.int64(raw.ctypes.data)  # type: ignore[return-value]


class Scratch(threading.local):
    """Reusable working arrays, one set for each thread. A name always has one dtype."""

    def __call__(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        array = self.__dict__.get(name)
        if array is not None and array.shape == shape:
            return array
        if array is None or len(array) < shape[0] or array.shape[1:] != shape[1:]:
            array = self.__dict__[name] = aligned(shape, dtype)
        return array[: shape[0]]
