"""Logarithms, exponentials, uniforms and normals on single-precision lanes, good to rounding."""

import math

import numpy as np

from .._types import Floats, Lanes
from .jit import helper
from .lanes import cast, fma, maximum, minimum, sqrt, view, where

_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.uint32))
_BELOW_ONE = 1 - 2.0**-24
_LN2 = math.log(2)


@helper
def log(x: Lanes) -> Lanes:
    """Write x = 2**k * m with m near 1; then log m = 2 atanh((m - 1) / (m + 1)), a fast series."""
    bits = view(x, np.uint32) + (0x3F800000 - _ROOT_HALF_BITS)
    k = cast(bits >> 23, np.float32) - 127
    m = view((bits & 0x7FFFFF) + _ROOT_HALF_BITS, np.float32)
    t = (m - 1) / (m + 1)
    u = t * t
    return fma(t, fma(u, fma(u, fma(u, fma(u, 2 / 9, 2 / 7), 2 / 5), 2 / 3), 2), k * _LN2)


@helper
def exp(x: Lanes, like: Floats) -> Lanes:
    """exp(x) for x <= 0, with the range of ``like``'s dtype; zero well before subnormal numbers."""
    least = -60 if like.itemsize == 4 else -1000
    y = maximum(x * (1 / _LN2), least)
    k = cast(cast(y + 1024.5, np.uint32), np.float32) - 1024
    t = (y - k) * _LN2
    tail = fma(t, fma(t, fma(t, fma(t, 1 / 5040, 1 / 720), 1 / 120), 1 / 24), 1 / 6)
    fraction = where(y > least, fma(t, fma(t, fma(t, tail, 1 / 2), 1), 1), 0)
    if like.itemsize == 4:
        return cast(view(cast(k + 127, np.uint32) << 23, np.float32) * fraction, like.dtype)
    power = view(cast(cast(k + 1023, np.uint32), np.uint64) << 52, np.float64)
    return cast(power * fraction, like.dtype)


@helper
def log_uniform(word: Lanes) -> Lanes:
    """The logarithm of a uniform variate: negative and finite, with all 32 bits in the tail."""
    return log(minimum(fma(cast(word, np.float32), 2.0**-32, 2.0**-33), _BELOW_ONE))


@helper
def normal_pair(first: Lanes, second: Lanes) -> tuple[Lanes, Lanes]:
    """Two independent standard normals from two words (Box and Muller), out to 6.7 sd.

    The angle is drawn within a quarter turn, where Taylor series are short; doubling it and
    giving the cosine a random sign covers the circle.
    """
    radius = sqrt(log_uniform(first) * -2)
    x = fma(cast(second >> 1, np.float32), math.pi * 2.0**-32, -math.pi / 4)
    u = x * x
    sine = x * fma(u, fma(u, fma(u, fma(u, 1 / 362880, -1 / 5040), 1 / 120), -1 / 6), 1)
    cosine = fma(u, fma(u, fma(u, fma(u, 1 / 40320, -1 / 720), 1 / 24), -1 / 2), 1)
    across = radius * (cosine - sine) * (cosine + sine)
    return view(view(across, np.uint32) ^ (second << 31), np.float32), radius * 2 * sine * cosine
