"""Streams of random words, sixteen side by side: xoshiro128++.

A state is four vectors of words from Philox. Further words then cost a third of what Philox's do.

Blackman and Vigna, "Scrambled linear pseudorandom number generators" (ACM TOMS 2021).
"""

from typing import Any

from .._types import Four, Lanes
from .jit import helper
from .lanes import lane_numbers
from .philox import words


@helper
def seeded(seed: Any, stream: int, use: int) -> Four:
    return words(seed, lane_numbers(), stream, use)


@helper
def _rotated(word: Lanes, by: int) -> Lanes:
    return (word << by) | (word >> 32 - by)


@helper
def step(state: Four) -> tuple[Lanes, Four]:
    """A word from each stream, and the next state."""
    a, b, c, d = state
    mixed, turned = a ^ c, b ^ d
    return _rotated(a + d, 7) + a, (a ^ turned, b ^ mixed, mixed ^ (b << 9), _rotated(turned, 11))
