"""The type itself, and how scalars and other lanes take it on."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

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


BOOLS = LanesType(types.boolean)
INDEX = ir.IntType(32)


def spread(context: Any, builder: Any, value: Any, source: Any, target: LanesType) -> Any:
    """Give ``value`` the type ``target``: repeat a scalar, or convert lanes."""
    vector = context.get_value_type(target)
    if not isinstance(source, LanesType):
        scalar = context.cast(builder, value, source, target.dtype)
        first = builder.insert_element(vector(ir.Undefined), scalar, INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(INDEX, LANES)(None))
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
