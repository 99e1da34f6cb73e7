"""Logarithms, exponentials, uniforms and normals on single-precision lanes, good to rounding."""

import math

import numpy as np

from .._types import Floats, Lanes
from .jit import helper
from .lanes import cast, fma, maximum, minimum, sqrt, view, where

_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.uint32))
_BELOW_ONE = 1 - 2.0**-24
_LN2 = math.log(2)
_LAST_TERMS = 2 / 7 + 2 / 9 * 0.025  # of the logarithm's series, at a u near the largest
_ROUNDER = 1.5 * 2**23  # added to a float, it leaves the nearest integer in the low bits


@helper
def log(x: Lanes) -> Lanes:
    """Write x = 2**k * m with m near 1; then log m = 2 atanh((m - 1) / (m + 1)), a fast series."""
    bits = view(x, np.uint32) + (0x3F800000 - _ROOT_HALF_BITS)
    k = cast(bits >> 23, np.float32) - 127
    m = view((bits & 0x7FFFFF) + _ROOT_HALF_BITS, np.float32)
    t = (m - 1) / (m + 1)
    u = t * t
    return fma(t, fma(u, fma(u, fma(u, _LAST_TERMS, 2 / 5), 2 / 3), 2), k * _LN2)


@helper
def exp(x: Lanes, like: Floats) -> Lanes:
    """exp(x) for x <= 0, with the range of ``like``'s dtype; zero well before subnormal numbers."""
    least = -60 if like.itemsize == 4 else -1000
    y = maximum(x * (1 / _LN2), least)
    t, k = (y - ((y + _ROUNDER) - _ROUNDER)) * _LN2, view(y + _ROUNDER, np.uint32)
    tail = fma(t, fma(t, fma(t, fma(t, 1 / 5040, 1 / 720), 1 / 120), 1 / 24), 1 / 6)
    fraction = where(y > least, fma(t, fma(t, fma(t, tail, 1 / 2), 1), 1), 0)
    if like.itemsize == 4:
        return cast(view(k + 127 << 23, np.float32) * fraction, like.dtype)
    power = view(cast(k + 1023, np.uint64) << 52, np.float64)
    return cast(power * fraction, like.dtype)


@helper
def uniform(word: Lanes) -> Lanes:
    """A variate strictly between 0 and 1, with 31 bits near 0."""
    return minimum(fma(cast(word >> 1, np.float32), 2.0**-31, 2.0**-32), _BELOW_ONE)


@helper
def normal_pair(first: Lanes, second: Lanes) -> tuple[Lanes, Lanes]:
    """Two independent standard normals from two words (Box and Muller), out to 6.7 sd.

    The angle is drawn within a quarter turn, where Taylor series are short; doubling it and
    giving the cosine a random sign covers the circle.
    """
    radius = sqrt(log(uniform(first)) * -2)
    x = fma(cast(second >> 1, np.float32), math.pi * 2.0**-32, -math.pi / 4)
    u = x * x
    sine = x * fma(u, fma(u, fma(u, fma(u, 1 / 362880, -1 / 5040), 1 / 120), -1 / 6), 1)
    cosine = fma(u, fma(u, fma(u, fma(u, 1 / 40320, -1 / 720), 1 / 24), -1 / 2), 1)
    across = radius * (cosine - sine) * (cosine + sine)
    return view(view(across, np.uint32) ^ (second << 31), np.float32), radius * 2 * sine * cosine
