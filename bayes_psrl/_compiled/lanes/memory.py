"""Moving lanes from and to arrays."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .kind import INDEX, LANES, LanesType, intrinsic, spread


def _item(context: Any, builder: Any, array: Any, offset: Any, items: int = 1) -> Any:
    if context.enable_boundscheck:  # NUMBA_BOUNDSCHECK=1
        last = builder.add(offset, offset.type(items - 1))
        cgutils.do_boundscheck(context, builder, last, array.nitems)
    return builder.gep(array.data, [offset])


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    array = context.make_array(array_type)(context, builder, array)
    vector = context.get_value_type(LanesType(array_type.dtype))
    first = _item(context, builder, array, offset, LANES)
    return builder.bitcast(first, vector.as_pointer()), vector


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
def gather(_: Any, array: Any, offset: Any, apart: Any) -> Any:
    """Sixteen items of a C-contiguous array, from a flat offset and so far apart."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        lanes, at = context.get_value_type(signature.return_type)(ir.Undefined), values[1]
        for j in map(INDEX, range(LANES)):
            item = builder.load(_item(context, builder, source, at))
            lanes, at = builder.insert_element(lanes, item, j), builder.add(at, values[2])
        return lanes

    signature = LanesType(array.dtype)(array, types.intp, types.intp)
    return (signature, generate) if array.layout == "C" else None


@intrinsic
def scatter(_: Any, array: Any, offsets: Any, value: Any) -> Any:
    """Write each lane at its own flat offset. Where offsets repeat, the lowest lane is kept."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target = context.make_array(array)(context, builder, values[0])
        lanes = spread(context, builder, values[2], value, LanesType(array.dtype))
        for j in map(INDEX, reversed(range(LANES))):
            at = builder.zext(builder.extract_element(values[1], j), cgutils.intp_t)
            builder.store(builder.extract_element(lanes, j), _item(context, builder, target, at))

    return (types.none(array, offsets, value), generate) if array.layout == "C" else None


@intrinsic
def transpose(_: Any, source: Any, at: Any, step: Any, target: Any, to: Any, stride: Any) -> Any:
    """Load sixteen vectors, ``step`` apart, and store their columns, ``stride`` apart."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def addresses(kind: Any, array: Any, first: Any, apart: Any) -> Any:
            offsets = (builder.add(first, builder.mul(apart, apart.type(i))) for i in range(LANES))
            return [_address(context, builder, kind, array, offset) for offset in offsets]

        rows = [builder.load(a, align=1, typ=t) for a, t in addresses(source, *values[:3])]
        for bit in (8, 4, 2, 1):  # swap this bit of the row's number with that of the lane's
            keep = [j if not j & bit else LANES + j - bit for j in range(LANES)]
            low, high = (ir.VectorType(INDEX, LANES)([j + by for j in keep]) for by in (0, bit))
            for i in (i for i in range(LANES) if not i & bit):
                pair = rows[i], rows[i + bit]
                rows[i] = builder.shuffle_vector(*pair, low)
                rows[i + bit] = builder.shuffle_vector(*pair, high)
        for row, (address, _) in zip(rows, addresses(target, *values[3:]), strict=True):
            builder.store(row, address, align=1)

    signature = types.none(source, types.intp, types.intp, target, types.intp, types.intp)
    fit = source.layout == target.layout == "C" and source.dtype == target.dtype
    return (signature, generate) if fit else None


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to fetch the cache line at an offset in bytes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [values[1]])
        kind = ir.FunctionType(ir.VoidType(), [address.type, INDEX, INDEX, INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, INDEX(0), INDEX(3), INDEX(1)])  # read, keep near, data

    return types.none(array, types.intp), generate
