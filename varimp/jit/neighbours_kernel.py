"""Adding a few numbers to their neighbouring sums in one instruction, which numba does not do by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import (
    trailing_zeros as trailing_zeros,  # one instruction, with no public name
)
from numba.extending import intrinsic


def _add_at(typing: Any, sums: Any, place: Any, terms: Any) -> Any:
    """`sums[place : place + len(terms)] += terms`, for a tuple of floats. It checks no bounds."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        added = ir.Constant(ir.VectorType(ir.DoubleType(), len(terms)), None)
        for lane in range(len(terms)):
            added = builder.insert_element(added, builder.extract_value(given[2], lane), ir.IntType(32)(lane))
        first = builder.gep(context.make_array(sums)(context, builder, given[0]).data, [given[1]])
        target = builder.bitcast(first, added.type.as_pointer())
        builder.store(builder.fadd(builder.load(target, align=8), added), target, align=8)

    return types.none(types.float64[::1], types.uint64, terms), emit


add_at = intrinsic(_add_at)
