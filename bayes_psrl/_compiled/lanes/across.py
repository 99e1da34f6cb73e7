"""Functions that look across the lanes."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .arithmetic import extreme, instruction
from .kind import BOOLS, INDEX, LANES, LanesType, intrinsic


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, ..., 15."""
    numbers = ir.VectorType(INDEX, LANES)(list(range(LANES)))
    return LanesType(types.uint32)(), lambda *_: numbers


@intrinsic
def count(_: Any, condition: Any) -> Any:
    """How many lanes are true, or how many bits of an integer are set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(LANES)) if condition == BOOLS else values[0]
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(condition), generate


@intrinsic
def as_bits(_: Any, condition: Any) -> Any:
    """An integer with one bit for each lane."""
    return types.int64(condition), lambda _, builder, __, values: builder.zext(
        builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64)
    )


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set in a 64-bit integer."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(
        values[0], cgutils.false_bit
    )


def _reduction(lanes: LanesType, emit: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (value,) = values
        for shift in (8, 4, 2, 1):
            partners = ir.VectorType(INDEX, LANES)([i ^ shift for i in range(LANES)])
            value = emit(builder, True, value, builder.shuffle_vector(value, value, partners))
        return builder.extract_element(value, INDEX(0))

    return lanes.dtype(lanes), generate


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """The maximum over floating-point lanes."""
    return _reduction(lanes, extreme(">"))


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum over floating-point lanes."""
    return _reduction(lanes, instruction("add", "fadd"))
