"""The compiled density that nutpie samples, for the searches that choose its starts."""

import ctypes
from typing import Any

import numpy as np

from ..._compiled.jit import helper, kernel
from ..._types import Floats

_Doubles = ctypes.POINTER(ctypes.c_double)
_Function = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[_Doubles] * 3, ctypes.c_size_t)
_MOST_STEPS = 60
_FLAT = 1e-2  # a climb is over once its steps could add no more than this to the height


class Density:
    """Heights, which are log densities. They are -inf wherever nutpie would refuse to start."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled  # it owns the data
        self._call = _Function(compiled.compiled_logp_func.address), compiled.user_data.ctypes.data

    def __call__(self, points: Floats) -> Floats:
        """The heights of points [..., coordinate]."""
        flat = np.ascontiguousarray(points).reshape(-1, points.shape[-1])
        heights = np.empty(len(flat))
        _heights(*self._call, flat, np.empty(flat.shape[1]), heights)
        return heights.reshape(points.shape[:-1])

    def along_axes(self, point: Floats, levels: Floats) -> Floats:
        """The heights met by setting one coordinate at a time to ``levels[coordinate]``."""
        heights = np.empty(levels.shape)
        _along_axes(*self._call, point.copy(), levels, np.empty(len(point)), heights)
        return heights

    def climb(self, points: Floats, steps: Floats, goal: float) -> tuple[Floats, Floats]:
        """Move each point uphill to the height ``goal`` or a summit. Returns points and heights."""
        points, heights = points.copy(), np.empty(len(points))
        _climb(*self._call, points, steps, goal, np.empty((5, len(steps))), heights)
        return points, heights


@helper
def _height(function: Any, data: int, point: Floats, gradient: Floats, out: Floats) -> float:
    refused = function(len(point), point.ctypes, gradient.ctypes, out.ctypes, data) != 0
    for slope in gradient:
        refused |= slope == 0
    return -np.inf if refused else out[0]


@kernel
def _heights(function: Any, data: int, points: Floats, gradient: Floats, out: Floats) -> None:
    for i in range(len(points)):
        out[i] = _height(function, data, points[i], gradient, out[i:])


@kernel
def _along_axes(
    function: Any, data: int, point: Floats, levels: Floats, gradient: Floats, out: Floats
) -> None:
    for axis in range(len(point)):
        kept = point[axis]
        for j in range(levels.shape[1]):
            point[axis] = levels[axis, j]
            out[axis, j] = _height(function, data, point, gradient, out[axis, j:])
        point[axis] = kept


@kernel
def _climb(
    function: Any, data: int, points: Floats, first_steps: Floats, goal: float, work: Floats,
    heights: Floats,
) -> None:  # fmt: skip
    """Rprop (Riedmiller and Braun 1993), never descending: it needs no common scale.

    Each coordinate follows the sign of its slope, with a step that grows until that sign turns.
    """
    steps, slopes, trial, trial_slopes, out = work[0], work[1], work[2], work[3], work[4]
    for i, point in enumerate(points):
        heights[i] = _height(function, data, point, slopes, out)
        for k in range(len(point)):
            steps[k] = first_steps[k]
        for attempt in range(_MOST_STEPS):
            promise = 0.0
            for k in range(len(point)):
                trial[k] = point[k] + np.copysign(steps[k], slopes[k])
                promise += steps[k] * abs(slopes[k])
            if heights[i] >= goal or (promise < _FLAT and attempt >= 8):
                break
            height = _height(function, data, trial, trial_slopes, out)
            higher = height > heights[i]
            for k in range(len(point)):
                onward = height > -np.inf and slopes[k] * trial_slopes[k] > 0
                steps[k] *= 0.4 if not onward else 1.5 if higher else 0.8
                if higher:
                    point[k], slopes[k] = trial[k], trial_slopes[k]
            heights[i] = max(heights[i], height)
