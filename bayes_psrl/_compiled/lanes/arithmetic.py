"""Operators and functions that treat each lane by itself."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from .kind import BOOLS, LANES, LanesType, intrinsic, spread


def _llvm(name: str) -> Callable[..., Any]:
    """An emitter of calls to LLVM's own function ``name`` on floating-point lanes."""

    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        signature = ir.FunctionType(vector, [vector] * len(values))
        full_name = f"llvm.{name}.v{LANES}{vector.element.intrinsic_name}"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, full_name), values
        )

    return emit


def _lanes_among(*operands: Any) -> Any:
    return next((operand for operand in operands if isinstance(operand, LanesType)), None)


def _binary(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    """Teach numba ``function`` for lanes, where ``emit(builder, is_float, a, b)`` writes it."""

    @type_callable(function)
    def _(context: Any) -> Any:
        return lambda a, b: _lanes_among(a, b) and (result or _lanes_among(a, b))

    @lower_builtin(function, LanesType, LanesType)
    @lower_builtin(function, LanesType, types.Number)
    @lower_builtin(function, types.Number, LanesType)
    def _(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _lanes_among(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        a, b = (spread(context, builder, value, source, lanes) for value, source in pairs)
        return emit(builder, lanes.dtype in types.real_domain, a, b)


def instruction(integer: str, real: str = "") -> Callable[..., Any]:
    return lambda builder, is_float, a, b: getattr(builder, real if is_float else integer)(a, b)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, is_float, a, b: (
        builder.fcmp_ordered if is_float else builder.icmp_unsigned
    )(symbol, a, b)


def extreme(symbol: str) -> Callable[..., Any]:
    return lambda builder, is_float, a, b: builder.select(
        _comparison(symbol)(builder, is_float, a, b), a, b
    )


for _name, _emit in {
    "add": instruction("add", "fadd"),
    "sub": instruction("sub", "fsub"),
    "mul": instruction("mul", "fmul"),
    "truediv": instruction("udiv", "fdiv"),
    "and": instruction("and_"),
    "or": instruction("or_"),
    "xor": instruction("xor"),
    "lshift": instruction("shl"),
    "rshift": instruction("lshr"),
}.items():
    _binary(getattr(operator, f"__{_name}__"), _emit)
    _binary(getattr(operator, f"__i{_name}__"), _emit)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _binary(getattr(operator, _name), _comparison(_symbol), BOOLS)


def maximum(a: Any, b: Any) -> Any:
    """The larger of two operands in each lane."""


def minimum(a: Any, b: Any) -> Any:
    """The smaller of two operands in each lane."""


_binary(maximum, extreme(">"))
_binary(max, extreme(">"))  # for code that serves both scalars and lanes
_binary(minimum, extreme("<"))


def _lanewise(result: LanesType, operands: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """An intrinsic whose operands all take the type of its result."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(spread(context, builder, *pair, result) for pair in pairs))

    return result(*operands), generate


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once where the processor can."""
    return _lanewise(_lanes_among(a, b, c), (a, b, c), _llvm("fmuladd"))


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return _lanewise(a, (a,), _llvm("sqrt"))


@intrinsic
def fabs(_: Any, a: Any) -> Any:
    return _lanewise(a, (a,), _llvm("fabs"))


@intrinsic
def cast(_: Any, value: Any, dtype: Any) -> Any:
    """Lanes of ``dtype`` (a NumPy type or an array's dtype), from lanes or a scalar."""
    return LanesType(dtype.dtype)(value, dtype), lambda context, builder, signature, values: spread(
        context, builder, values[0], signature.args[0], signature.return_type
    )


@intrinsic
def view(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same bits, read as ``dtype``."""
    return LanesType(dtype.dtype)(
        lanes, dtype
    ), lambda context, builder, signature, values: builder.bitcast(
        values[0], context.get_value_type(signature.return_type)
    )


@intrinsic
def where(_: Any, condition: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], signature.args[1:], strict=True)
        choices = (spread(context, builder, *pair, signature.return_type) for pair in pairs)
        return builder.select(values[0], *choices)

    return _lanes_among(a, b)(condition, a, b), generate
