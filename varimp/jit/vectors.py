"""Vectors: a kernel works on LANES small problems at once, with the code that it would use for one.

A `Vector` holds one number for each lane, and lives in the processor's vector registers. It has a float's
arithmetic, comparisons, `abs`, `math.sqrt` and `math.copysign`, and mixes with floats. Every lane runs the
same instructions, so a result depends neither on its lane nor on its neighbours. The compiler fits vectors
to whatever registers a processor has.

The functions of this file exist only inside kernels.
"""

import math
import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typeconv import Conversion  # has no public name, and lets floats mix with vectors
from numba.extending import lower_builtin, lower_cast, models, register_model

from varimp.base.arrays import Floats
from varimp.jit.compiled import inline_step
from varimp.jit.lowering import BOUNDS_CHECKED, WHOLE, allocate, call, check_index, declare, on_stack, unpack

LANES = 16
LANE_BITS = LANES.bit_length() - 1
"""The lanes' numbers can spell every subset of so many players."""

Vector = Any
Mask = Any
"""A truth value for each lane, with `&`, `|` and `~`."""
Vectors = Any
"""`vectors[place]` is a vector, `vectors[place, lane]` a float, and `vectors[start:]` the only slice."""


def spread(number: float) -> Vector:
    """The same number in every lane."""


def where(mask: Mask, chosen: Vector, otherwise: Vector) -> Vector:
    """For each lane its own choice. It takes plain floats too."""


def any_lane(mask: Mask) -> Any:
    """Whether a mask is true anywhere."""


def lane_sum(vector: Vector) -> Any:
    """The sum over the lanes, from first to last."""


def vectors_in(memory: Floats) -> Vectors:
    """A contiguous array, read as vectors."""


def scratch(count: int) -> Vectors:
    """Working memory: unset vectors that last until the function returns.

    A constant number of them may live in registers. Any other is allocated, so take it outside hot loops.
    """


@inline_step
def dot(left: Vectors, right: Vectors, count: int) -> Vector:
    """It takes plain arrays too."""
    total = 0.0
    for place in range(count):
        total += left[place] * right[place]
    return total


# The rest tells numba what all that means.

DOUBLE, LANE = ir.DoubleType(), ir.IntType(32)
ALIGNMENT = 8
_DOUBLES = ir.VectorType(DOUBLE, LANES)


class _Type(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(type(self).__name__)


class _Vector(_Type):
    layout = _DOUBLES

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Float | types.Integer) else None


class _Mask(_Type):
    layout = ir.VectorType(ir.IntType(1), LANES)


class _Vectors(_Type):
    """The address of the first, and if bounds are checked also their number."""

    layout = ir.LiteralStructType([_DOUBLES.as_pointer(), *[WHOLE] * BOUNDS_CHECKED])


for _type in _Vector, _Mask, _Vectors:
    register_model(_type)(lambda manager, each: models.PrimitiveModel(manager, each, each.layout))

_vector, _mask, vectors_type = _Vector(), _Mask(), _Vectors()


def _define(function: Callable[..., Any], signature: Any, emit: Callable[..., Any]) -> None:
    """`emit` takes a builder of instructions and the operands. If it indexes, the context comes first."""

    def signature_for(context: Any, *given: Any) -> Any:
        fits = len(given) == len(signature.args) and all(map(context.can_convert, given, signature.args))
        # Floats alone stay floats.
        has_vectors = [any(isinstance(each, _Type) for each in side) for side in (given, signature.args)]
        return signature if fits and has_vectors[0] == has_vectors[1] else None

    def lower(context: Any, builder: Any, _: Any, operands: Any) -> Any:
        return (
            emit(context, builder, *operands) if vectors_type in signature.args else emit(builder, *operands)
        )

    declare(function, signature_for)
    lower_builtin(function, *signature.args)(lower)


def holds_floats(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype == types.float64


def shuffle(builder: Any, left: Any, right: Any, picks: Iterable[int]) -> Any:
    """Some lanes of two vectors, numbered through."""
    lanes = list(picks)
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(LANE, len(lanes)), lanes))


def repeat(builder: Any, number: Any, count: int) -> Any:
    unset = ir.Constant(ir.VectorType(number.type, count), ir.Undefined)
    return shuffle(builder, builder.insert_element(unset, number, LANE(0)), unset, [0] * count)


def _vectors_at(builder: Any, address: Any, count: Any) -> Any:
    vectors = builder.insert_value(_Vectors.layout(None), builder.bitcast(address, _DOUBLES.as_pointer()), 0)
    return builder.insert_value(vectors, count, 1) if BOUNDS_CHECKED else vectors


def _count(builder: Any, vectors: Any) -> Any:
    return builder.extract_value(vectors, 1) if BOUNDS_CHECKED else WHOLE(0)


def _address(context: Any, builder: Any, vectors: Any, place: Any) -> Any:
    check_index(context, builder, place, _count(builder, vectors))
    return builder.gep(builder.extract_value(vectors, 0), [place])


def load(context: Any, builder: Any, vectors: Any, place: Any) -> Any:
    return builder.load(_address(context, builder, vectors, place), align=ALIGNMENT)


def store(context: Any, builder: Any, vectors: Any, place: Any, vector: Any) -> None:
    builder.store(vector, _address(context, builder, vectors, place), align=ALIGNMENT)


def _number(context: Any, builder: Any, vectors: Any, place_and_lane: Any) -> Any:
    place, lane = unpack(builder, place_and_lane)
    check_index(context, builder, lane, WHOLE(LANES))
    return builder.gep(
        builder.bitcast(_address(context, builder, vectors, place), DOUBLE.as_pointer()), [lane]
    )


def _load_number(context: Any, builder: Any, vectors: Any, place_and_lane: Any) -> Any:
    return builder.load(_number(context, builder, vectors, place_and_lane))


def _store_number(context: Any, builder: Any, vectors: Any, place_and_lane: Any, number: Any) -> None:
    builder.store(number, _number(context, builder, vectors, place_and_lane))


def _skip(context: Any, builder: Any, vectors: Any, span: Any) -> Any:
    """A slice may start beyond the end, as long as nothing is taken from it."""
    start = builder.extract_value(span, 0)
    check_index(context, builder, start, WHOLE(2**62))
    address = builder.gep(builder.extract_value(vectors, 0), [start])
    return _vectors_at(builder, address, builder.sub(_count(builder, vectors), start))


def _compare(symbol: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.fcmp_ordered(symbol, left, right)


def _sum(builder: Any, vector: Any) -> Any:
    return call(f"llvm.vector.reduce.fadd.v{LANES}f64", DOUBLE, builder, DOUBLE(0), vector)


def _cast(context: Any, builder: Any, source: Any, target: Any, number: Any) -> Any:
    return repeat(builder, context.cast(builder, number, source, types.float64), LANES)


def _vectors_in(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, operands[0])
    return _vectors_at(builder, array.data, builder.sdiv(array.nitems, WHOLE(LANES)))


def _scratch(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    if isinstance(count := signature.args[0], types.IntegerLiteral):
        address = on_stack(builder, ir.ArrayType(_DOUBLES, count.literal_value))
    else:
        address = allocate(context, builder, builder.mul(operands[0], WHOLE(LANES * ALIGNMENT)))
    return _vectors_at(builder, address, operands[0])


def _scratch_signature(context: Any, count: Any) -> Any:
    return vectors_type(count if isinstance(count, types.IntegerLiteral) else types.intp)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    # A product and a sum may be fused, which is faster and rounds less.
    _emit = partial(getattr(ir.IRBuilder, _instruction), flags=["contract"])
    for _operator in f"__{_name}__", f"__i{_name}__":
        _define(getattr(operator, _operator), _vector(_vector, _vector), _emit)
for _name in "and", "or":
    for _operator in f"__{_name}__", f"__i{_name}__":
        _define(getattr(operator, _operator), _mask(_mask, _mask), getattr(ir.IRBuilder, f"{_name}_"))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), _mask(_vector, _vector), partial(_compare, _symbol))

_define(operator.neg, _vector(_vector), ir.IRBuilder.fneg)
_define(operator.invert, _mask(_mask), ir.IRBuilder.not_)
_define(abs, _vector(_vector), partial(call, f"llvm.fabs.v{LANES}f64", _DOUBLES))
_define(math.sqrt, _vector(_vector), partial(call, f"llvm.sqrt.v{LANES}f64", _DOUBLES))
_define(math.copysign, _vector(_vector, _vector), partial(call, f"llvm.copysign.v{LANES}f64", _DOUBLES))
_define(where, _vector(_mask, _vector, _vector), ir.IRBuilder.select)
_define(where, types.float64(types.boolean, types.float64, types.float64), ir.IRBuilder.select)
_define(any_lane, types.boolean(_mask), partial(call, f"llvm.vector.reduce.or.v{LANES}i1", ir.IntType(1)))
_define(lane_sum, types.float64(_vector), _sum)
_define(operator.getitem, _vector(vectors_type, types.intp), load)
_define(operator.getitem, vectors_type(vectors_type, types.slice2_type), _skip)
_define(operator.setitem, types.none(vectors_type, types.intp, _vector), store)
_define(operator.getitem, types.float64(vectors_type, types.UniTuple(types.intp, 2)), _load_number)
_define(
    operator.setitem, types.none(vectors_type, types.UniTuple(types.intp, 2), types.float64), _store_number
)

lower_cast(types.Number, _Vector)(_cast)
declare(spread, lambda _, number: _vector(_vector))
lower_builtin(spread, _vector)(lambda context, builder, _, operands: operands[0])
declare(vectors_in, lambda _, memory: vectors_type(memory) if holds_floats(memory) else None)
lower_builtin(vectors_in, types.Array)(_vectors_in)
declare(scratch, _scratch_signature, constants=True)
lower_builtin(scratch, types.Integer)(_scratch)
