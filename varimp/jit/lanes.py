"""Moves the items of a stack into vectors, one item in each lane, and back.

That is a transposition. It goes in tiles of 8 places, which registers turn far faster than numbers can be
fetched one by one. The last tile is masked, so that nothing beyond an item is touched.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin

from varimp.base.arrays import Floats
from varimp.jit import vectors as vector
from varimp.jit.lowering import call, check_index, counting, declare, unpack
from varimp.jit.vectors import ALIGNMENT, DOUBLE, LANE, LANES, Vectors


def read_lanes(stack: Floats, first: int, last: int, target: Vectors) -> None:
    """Give each lane one flattened item of a contiguous stack, from `first` on. Spare lanes repeat `last`."""


def write_lanes(stack: Floats, first: int, last: int, source: Vectors) -> None:
    """The reverse. What spare lanes hold is lost."""


_TILE = LANES // 2
_RUN = ir.VectorType(DOUBLE, _TILE)


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Turn the two squares that these vectors form, by swapping ever larger blocks."""
    for distance in 1, 2, 4:
        low = [LANES + lane - distance if lane & distance else lane for lane in range(LANES)]
        high = [lane + distance for lane in low]
        rows = [
            vector.shuffle(
                builder, rows[row & ~distance], rows[row | distance], high if row & distance else low
            )
            for row in range(_TILE)
        ]
    return rows


@contextmanager
def _each_tile(context: Any, builder: Any, signature: Any, operands: Any) -> Iterator[tuple[Any, Any, Any]]:
    """A loop that gives each lane's address in the stack, which places exist there, and the first of them."""
    stack, first, last, _ = operands
    array, whole = context.make_array(signature.args[0])(context, builder, stack), first.type
    size = reduce(builder.mul, unpack(builder, array.shape)[1:], whole(1))
    items = (builder.add(first, whole(lane)) for lane in range(LANES))
    starts = [builder.mul(call("llvm.smin.i64", whole, builder, item, last), size) for item in items]
    with counting(builder, whole(0), size, whole(_TILE)) as (place, _):
        for item in first, last:
            check_index(context, builder, item, builder.extract_value(array.shape, 0))
        left = vector.repeat(builder, builder.sub(size, place), _TILE)
        exist = builder.icmp_signed("<", ir.Constant(left.type, list(range(_TILE))), left)
        # The processor does not foresee LANES interleaved runs, so ask for as much of the next items.
        ahead = builder.add(
            builder.mul(builder.add(first, whole(LANES)), size), builder.mul(place, whole(LANES))
        )
        for lane in range(LANES):
            line = builder.gep(array.data, [builder.add(ahead, whole(lane * _TILE))])
            call("llvm.prefetch.p0", ir.VoidType(), builder, line, LANE(0), LANE(3), LANE(1))
        numbers = builder.gep(array.data, [place])
        addresses = [builder.bitcast(builder.gep(numbers, [start]), _RUN.as_pointer()) for start in starts]
        yield addresses, exist, place


def _read(context: Any, builder: Any, signature: Any, operands: Any) -> None:
    name = f"llvm.masked.load.v{_TILE}f64.p0"
    with _each_tile(context, builder, signature, operands) as (addresses, exist, start):
        runs = [call(name, _RUN, builder, each, LANE(ALIGNMENT), exist, _RUN(None)) for each in addresses]
        rows = [vector.shuffle(builder, runs[row], runs[_TILE + row], range(LANES)) for row in range(_TILE)]
        for place, each in enumerate(_transposed(builder, rows)):
            with builder.if_then(builder.extract_element(exist, LANE(place))):
                vector.store(context, builder, operands[3], builder.add(start, start.type(place)), each)


def _write(context: Any, builder: Any, signature: Any, operands: Any) -> None:
    name = f"llvm.masked.store.v{_TILE}f64.p0"
    with _each_tile(context, builder, signature, operands) as (addresses, exist, start):
        places = [
            builder.select(builder.extract_element(exist, LANE(k)), builder.add(start, start.type(k)), start)
            for k in range(_TILE)
        ]
        rows = _transposed(builder, [vector.load(context, builder, operands[3], place) for place in places])
        # Spare lanes go first, so that they are overwritten.
        for lane, address in reversed(list(enumerate(addresses))):
            half, row = divmod(lane, _TILE)
            run = vector.shuffle(builder, rows[row], rows[row], range(half * _TILE, (half + 1) * _TILE))
            call(name, ir.VoidType(), builder, run, address, LANE(ALIGNMENT), exist)


_REST = types.intp, types.intp, vector.vectors_type

for _function, _emit in (read_lanes, _read), (write_lanes, _write):
    declare(
        _function, lambda _, stack, *rest: types.none(stack, *_REST) if vector.holds_floats(stack) else None
    )
    lower_builtin(_function, types.Array, *_REST)(_emit)
