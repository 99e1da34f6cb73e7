"""A SIMD value for numba: sixteen numbers that Python's operators treat as one.

Tabular MDPs make short loops, which LLVM's auto-vectoriser leaves mostly scalar. This type states
the vectors outright, through numba's extension API, and LLVM maps them to whatever registers the
processor has. A scalar operand takes the type of the lanes. Every operation is exactly rounded,
so a result never depends on where in an array its operands lay.
"""

from .across import as_bits, count, lane_numbers, largest, lowest_bit, total
from .arithmetic import cast, fabs, fma, maximum, minimum, sqrt, view, where
from .kind import LANES
from .memory import gather, load, prefetch, scatter, store, transpose

__all__ = [
    "LANES", "as_bits", "cast", "count", "fabs", "fma", "gather", "lane_numbers", "largest", "load",
    "lowest_bit", "maximum", "minimum", "prefetch", "scatter", "sqrt", "store", "total",
    "transpose", "view", "where",
]  # fmt: skip
