"""One try at a gamma variate in each lane, from a normal z and a random word for a uniform u.

The proposal is d (1 + y)³, where d = shape - 1/3 and y = z / sqrt(9d). It passes if log u < -h,
where h = -3d (log(1 + y) - y + y²/2 - y³/3).

Marsaglia and Tsang, "A simple method for generating gamma variables" (ACM TOMS 2000).
"""

import numpy as np

from .._types import Lanes
from .elementary import log, uniform
from .jit import helper
from .lanes import cast, fabs, fma, sqrt, where


@helper
def propose(shape: Lanes, z: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The proposal, d and y. A shape of 0 gives 0, and any other below 1 counts as shape + 1."""
    d = shape + where(shape < 1, cast(2 / 3, np.float32), -1 / 3)
    y = z / sqrt(9 * d)
    root = y + 1  # this loses digits of a small y, but the expanded cube cancels near y = -1
    cube = where(y > -1 / 16, fma(d * y, fma(y, y + 3, 3), d), d * root * (root * root))
    return where(shape > 0, cube, 0), d, y


@helper
def passes(d: Lanes, y: Lanes, word: Lanes) -> Lanes:
    """The test. Its terms cancel for small y, so the series of the remainder serves there."""
    near = (y * y) * (y * y) * fma(y, fma(y, fma(y, fma(y, -1 / 8, 1 / 7), -1 / 6), 1 / 5), -1 / 4)
    far = log(y + 1) - y * fma(y, fma(y, 1 / 3, -1 / 2), 1)
    return (y > -1) & (log(uniform(word)) < 3 * d * where(fabs(y) < 1 / 16, near, far))


@helper
def surely_passes(z: Lanes, y: Lanes, word: Lanes) -> Lanes:
    """A stricter test with no logarithm, which few more proposals fail.

    Over s in [0, 1], h = (zy)²/3 ∫ s³ / (1 + ys) ds. A chord lies above 1 / (1 + ys), so the
    integral is at most (5 + y) / (20 (1 + y)); and log u is at most u - 1.
    """
    complement = cast((word >> 1) ^ 0x7FFFFFFF, np.float32)  # 1 - u, times 2**31
    return complement * fma(y, 60 / 2**31, 60 / 2**31) > (z * y) * (z * y) * (y + 5)
