"""A SIMD value for numba: sixteen numbers that Python's operators treat as one.

Tabular MDPs make short loops, which LLVM's auto-vectoriser leaves mostly scalar. This type states
the vectors outright, through numba's extension API, and LLVM maps them to whatever registers the
processor has. A scalar operand takes the type of the lanes. Every operation is exactly rounded,
so a result never depends on where in an array its operands lay.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16
intrinsic: Any = extending.intrinsic  # numba's annotation counts the typing context as an argument


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


_BOOLS = LanesType(types.boolean)
_INDEX = ir.IntType(32)


def _spread(context: Any, builder: Any, value: Any, source: Any, target: LanesType) -> Any:
    """Give ``value`` the type ``target``: repeat a scalar, or convert lanes."""
    vector = context.get_value_type(target)
    if not isinstance(source, LanesType):
        scalar = context.cast(builder, value, source, target.dtype)
        first = builder.insert_element(vector(ir.Undefined), scalar, _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))
    if value.type == vector:
        return value
    old, new = source.dtype, target.dtype
    grows = new.bitwidth > old.bitwidth
    conversions = {
        (True, True): "fpext" if grows else "fptrunc",
        (True, False): "fptosi",
        (False, True): "uitofp",
        (False, False): "zext" if grows else "trunc",
    }
    return getattr(builder, conversions[old in types.real_domain, new in types.real_domain])(
        value, vector
    )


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
        a, b = (_spread(context, builder, value, source, lanes) for value, source in pairs)
        return emit(builder, lanes.dtype in types.real_domain, a, b)


def _instruction(integer: str, real: str = "") -> Callable[..., Any]:
    return lambda builder, is_float, a, b: getattr(builder, real if is_float else integer)(a, b)


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, is_float, a, b: (
        builder.fcmp_ordered if is_float else builder.icmp_unsigned
    )(symbol, a, b)


def _extreme(symbol: str) -> Callable[..., Any]:
    return lambda builder, is_float, a, b: builder.select(
        _comparison(symbol)(builder, is_float, a, b), a, b
    )


for _name, _emit in {
    "add": _instruction("add", "fadd"),
    "sub": _instruction("sub", "fsub"),
    "mul": _instruction("mul", "fmul"),
    "truediv": _instruction("udiv", "fdiv"),
    "and": _instruction("and_"),
    "or": _instruction("or_"),
    "xor": _instruction("xor"),
    "lshift": _instruction("shl"),
    "rshift": _instruction("lshr"),
}.items():
    _binary(getattr(operator, f"__{_name}__"), _emit)
    _binary(getattr(operator, f"__i{_name}__"), _emit)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _binary(getattr(operator, _name), _comparison(_symbol), _BOOLS)


def maximum(a: Any, b: Any) -> Any:
    """The larger of two operands in each lane."""


def minimum(a: Any, b: Any) -> Any:
    """The smaller of two operands in each lane."""


_binary(maximum, _extreme(">"))
_binary(minimum, _extreme("<"))


def _lanewise(result: LanesType, operands: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """An intrinsic whose operands all take the type of its result."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *pair, result) for pair in pairs))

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
    return LanesType(dtype.dtype)(
        value, dtype
    ), lambda context, builder, signature, values: _spread(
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
        choices = (_spread(context, builder, *pair, signature.return_type) for pair in pairs)
        return builder.select(values[0], *choices)

    return _lanes_among(a, b)(condition, a, b), generate


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, ..., 15."""
    numbers = ir.VectorType(_INDEX, LANES)(list(range(LANES)))
    return LanesType(types.uint32)(), lambda *_: numbers


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    return lanes.dtype(lanes, index), lambda _, builder, __, values: builder.extract_element(
        *values
    )


@intrinsic
def count(_: Any, condition: Any) -> Any:
    """How many lanes are true, or how many bits of an integer are set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(LANES)) if condition == _BOOLS else values[0]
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
            partners = ir.VectorType(_INDEX, LANES)([i ^ shift for i in range(LANES)])
            value = emit(builder, True, value, builder.shuffle_vector(value, value, partners))
        return builder.extract_element(value, _INDEX(0))

    return lanes.dtype(lanes), generate


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """The maximum over floating-point lanes."""
    return _reduction(lanes, _extreme(">"))


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum over floating-point lanes."""
    return _reduction(lanes, _instruction("add", "fadd"))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    array = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:  # NUMBA_BOUNDSCHECK=1
        last = builder.add(offset, offset.type(LANES - 1))
        cgutils.do_boundscheck(context, builder, last, array.nitems)
    vector = context.get_value_type(LanesType(array_type.dtype))
    return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer()), vector


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Sixteen items of a C-contiguous array, from a flat offset."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, vector = _address(context, builder, array, *values)
        return builder.load(address, align=1, typ=vector)

    return (LanesType(array.dtype)(array, types.intp), generate) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write sixteen items of a C-contiguous array, at a flat offset."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, _ = _address(context, builder, array, *values[:2])
        lanes = _spread(context, builder, values[2], signature.args[2], LanesType(array.dtype))
        builder.store(lanes, address, align=1)

    return (types.none(array, types.intp, value), generate) if array.layout == "C" else None


@intrinsic
def transpose(_: Any, source: Any, at: Any, step: Any, target: Any, to: Any, stride: Any) -> Any:
    """Load sixteen vectors, ``step`` apart, and store their columns, ``stride`` apart."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def addresses(kind: Any, array: Any, first: Any, apart: Any) -> Any:
            offsets = (builder.add(first, builder.mul(apart, apart.type(i))) for i in range(LANES))
            return [_address(context, builder, kind, array, offset) for offset in offsets]

        rows = [builder.load(a, align=1, typ=t) for a, t in addresses(source, *values[:3])]
        zipped = [i + side * LANES for i in range(LANES) for side in (0, 1)]
        halves = [ir.VectorType(_INDEX, LANES)(zipped[i : i + LANES]) for i in (0, LANES)]
        for _ in range(4):  # a perfect shuffle moves one bit from the row's number to the lane's
            pairs = zip(rows[: LANES // 2], rows[LANES // 2 :], strict=True)
            rows = [builder.shuffle_vector(*pair, half) for pair in pairs for half in halves]
        for row, (address, _) in zip(rows, addresses(target, *values[3:]), strict=True):
            builder.store(row, address, align=1)

    signature = types.none(source, types.intp, types.intp, target, types.intp, types.intp)
    fit = source.layout == target.layout == "C" and source.dtype == target.dtype
    return (signature, generate) if fit else None
