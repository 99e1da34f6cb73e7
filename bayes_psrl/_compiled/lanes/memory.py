"""Moving lanes from and to arrays."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .kind import INDEX, LANES, LanesType, intrinsic, spread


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
        lanes = spread(context, builder, values[2], signature.args[2], LanesType(array.dtype))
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
        halves = [ir.VectorType(INDEX, LANES)(zipped[i : i + LANES]) for i in (0, LANES)]
        for _ in range(4):  # a perfect shuffle moves one bit from the row's number to the lane's
            pairs = zip(rows[: LANES // 2], rows[LANES // 2 :], strict=True)
            rows = [builder.shuffle_vector(*pair, half) for pair in pairs for half in halves]
        for row, (address, _) in zip(rows, addresses(target, *values[3:]), strict=True):
            builder.store(row, address, align=1)

    signature = types.none(source, types.intp, types.intp, target, types.intp, types.intp)
    fit = source.layout == target.layout == "C" and source.dtype == target.dtype
    return (signature, generate) if fit else None


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to fetch the cache line at a flat offset."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, INDEX, INDEX, INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, INDEX(0), INDEX(3), INDEX(1)])  # read, keep near, data

    return types.none(array, types.intp), generate
