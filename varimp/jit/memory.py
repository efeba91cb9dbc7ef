"""Arrays for kernels: their inputs, and the working memory that they take for themselves."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import lower_builtin

from varimp.base.arrays import Floats
from varimp.jit.lowering import CACHE_LINE, WHOLE, allocate, declare, unpack
from varimp.jit.vectors import LANES


def kernel_ready(values: Floats) -> Floats:
    """The one kind of array that kernels are compiled for; a copy only where needed."""
    ready = values.flags.carray and values.dtype == np.float64
    return values if ready else np.array(values, np.float64, order="C")


def blocks_for(items: float) -> int:
    """How many times the lanes are filled to take that many items."""
    return math.ceil(items / LANES)


def empty_vectors(count: int) -> Floats:
    """Unset memory for vectors that outlast a kernel's call, placed so that they start on cache lines."""
    memory = np.empty(count * LANES + CACHE_LINE)
    start = -memory.ctypes.data % CACHE_LINE // memory.itemsize
    return memory[start : start + count * LANES]


def scratch_array(shape: int | tuple[int, ...], dtype: type) -> Any:
    """`np.empty` inside kernels. Like the vectors of `scratch`, it lasts until the function returns."""


def _array_signature(context: Any, shape: Any, dtype: Any) -> Any:
    if isinstance(shape, types.BaseTuple):
        return types.Array(dtype.instance_type, len(shape), "C")(
            types.UniTuple(types.intp, len(shape)), dtype
        )
    return types.Array(dtype.instance_type, 1, "C")(types.intp, dtype)


def _scratch_array(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    kind, array = signature.return_type, context.make_array(signature.return_type)(context, builder)
    shape = unpack(builder, operands[0]) if isinstance(signature.args[0], types.BaseTuple) else operands[:1]
    steps = [WHOLE(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in reversed(shape):
        steps.insert(0, builder.mul(steps[0], length))
    data = builder.bitcast(allocate(context, builder, steps[0]), array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=steps[1:], itemsize=steps[-1], meminfo=None)
    return array._getvalue()


declare(scratch_array, _array_signature)
lower_builtin(scratch_array, types.Any, types.NumberClass)(_scratch_array)
