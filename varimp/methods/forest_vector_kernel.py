"""Two uses of vector registers that the compiler does not find by itself.

It fits them to whatever registers a processor has. Arrays are contiguous, and no bounds are checked.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

GROUP = 8  # 32-bit numbers that move together

# By a byte of flags, one for each place of a group: the flagged places first, and how many they are.
FLAGGED_FIRST = np.array(
    [sorted(range(GROUP), key=lambda place: ~flags >> place & 1) for flags in range(2**GROUP)], np.uint8
)
FLAGGED = np.array([flags.bit_count() for flags in range(2**GROUP)], np.uint64)

_LANE = ir.IntType(32)


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, place: Any, lanes: int) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [place])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), lanes).as_pointer())


def _vector_of(builder: Any, numbers: list[Any]) -> Any:
    vector = ir.Constant(ir.VectorType(numbers[0].type, len(numbers)), None)
    for lane, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, _LANE(lane))
    return vector


def _add_at(typing: Any, sums: Any, place: Any, terms: Any) -> Any:
    """`sums[place : place + len(terms)] += terms`, for a tuple of floats."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        target = _vector_at(context, builder, sums, given[0], given[1], len(terms))
        added = _vector_of(builder, [builder.extract_value(given[2], lane) for lane in range(len(terms))])
        builder.store(builder.fadd(builder.load(target, align=1), added), target, align=1)

    return types.none(sums, types.uint64, terms), emit


def _copy_group(typing: Any, target: Any, to: Any, source: Any, place: Any, order: Any) -> Any:
    """`target[to : to + GROUP] = source[place + order]`, for an order of the places in a group."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        group = builder.load(_vector_at(context, builder, source, given[2], given[3], GROUP), align=1)
        picks = builder.load(_vector_at(context, builder, order, given[4], _LANE(0), GROUP), align=1)
        # The mask changes nothing, but lets the compiler see one shuffle in the loose picks.
        picks = builder.and_(builder.zext(picks, group.type), group.type([GROUP - 1] * GROUP))
        lanes = [builder.extract_element(picks, _LANE(lane)) for lane in range(GROUP)]
        ordered = _vector_of(builder, [builder.extract_element(group, lane) for lane in lanes])
        builder.store(ordered, _vector_at(context, builder, target, given[0], given[1], GROUP), align=1)

    return types.none(target, types.uint64, source, types.uint64, order), emit


add_at, copy_group = intrinsic(_add_at), intrinsic(_copy_group)
