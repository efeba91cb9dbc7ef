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
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model

from varimp.base.arrays import Floats
from varimp.jit.compiled import inline_step

LANES = 16
LANE_BITS = LANES.bit_length() - 1
"""The lanes' numbers can spell every subset of so many players."""

Vector = Any
Mask = Any
"""A truth value for each lane, with `&`, `|` and `~`."""
Vectors = Any
"""`vectors[place]` is a vector, `vectors[place, lane]` a float, and `vectors[start:]` the only slice.

They check no bounds and own no memory."""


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
    """A constant number of unset vectors that last until the function returns, and may live in registers."""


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
    layout = _DOUBLES.as_pointer()


for _type in _Vector, _Mask, _Vectors:
    register_model(_type)(lambda manager, each: models.PrimitiveModel(manager, each, each.layout))

_vector, _mask, vectors_type = _Vector(), _Mask(), _Vectors()


def declare(function: Callable[..., Any], signature_for: Callable[..., Any]) -> None:
    """`signature_for` takes the typing context and the arguments' types, and returns None for wrong ones."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
            return signature_for(self.context, *given)

    infer_global(function, types.Function(Template))


def _define(function: Callable[..., Any], signature: Any, emit: Callable[..., Any]) -> None:
    """`emit` takes a builder of instructions, and the operands."""

    def signature_for(context: Any, *given: Any) -> Any:
        fits = len(given) == len(signature.args) and all(map(context.can_convert, given, signature.args))
        # Floats alone stay floats.
        has_vectors = [any(isinstance(each, _Type) for each in side) for side in (given, signature.args)]
        return signature if fits and has_vectors[0] == has_vectors[1] else None

    declare(function, signature_for)
    lower_builtin(function, *signature.args)(lambda context, builder, _, operands: emit(builder, *operands))


def holds_floats(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype == types.float64


def call(name: str, result: Any, builder: Any, *operands: Any) -> Any:
    """One of LLVM's own functions."""
    prototype = ir.FunctionType(result, [each.type for each in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}"), operands)


def shuffle(builder: Any, left: Any, right: Any, picks: Iterable[int]) -> Any:
    """Some lanes of two vectors, numbered through."""
    lanes = list(picks)
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(LANE, len(lanes)), lanes))


def repeat(builder: Any, number: Any, count: int) -> Any:
    unset = ir.Constant(ir.VectorType(number.type, count), ir.Undefined)
    return shuffle(builder, builder.insert_element(unset, number, LANE(0)), unset, [0] * count)


def load(builder: Any, vectors: Any, place: Any) -> Any:
    return builder.load(builder.gep(vectors, [place]), align=ALIGNMENT)


def store(builder: Any, vectors: Any, place: Any, vector: Any) -> None:
    builder.store(vector, builder.gep(vectors, [place]), align=ALIGNMENT)


def _number(builder: Any, vectors: Any, place_and_lane: Any) -> Any:
    place, lane = cgutils.unpack_tuple(builder, place_and_lane)
    return builder.gep(builder.bitcast(builder.gep(vectors, [place]), DOUBLE.as_pointer()), [lane])


def _load_number(builder: Any, vectors: Any, place_and_lane: Any) -> Any:
    return builder.load(_number(builder, vectors, place_and_lane))


def _store_number(builder: Any, vectors: Any, place_and_lane: Any, number: Any) -> None:
    builder.store(number, _number(builder, vectors, place_and_lane))


def _skip(builder: Any, vectors: Any, span: Any) -> Any:
    return builder.gep(vectors, [builder.extract_value(span, 0)])


def _compare(symbol: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.fcmp_ordered(symbol, left, right)


def _sum(builder: Any, vector: Any) -> Any:
    return call(f"vector.reduce.fadd.v{LANES}f64", DOUBLE, builder, DOUBLE(0), vector)


def _cast(context: Any, builder: Any, source: Any, target: Any, number: Any) -> Any:
    return repeat(builder, context.cast(builder, number, source, types.float64), LANES)


def _vectors_in(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, operands[0])
    return builder.bitcast(array.data, _Vectors.layout)


def _scratch(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
    room = cgutils.alloca_once(builder, ir.ArrayType(_DOUBLES, signature.args[0].literal_value))
    return builder.bitcast(room, _Vectors.layout)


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
_define(abs, _vector(_vector), partial(call, f"fabs.v{LANES}f64", _DOUBLES))
_define(math.sqrt, _vector(_vector), partial(call, f"sqrt.v{LANES}f64", _DOUBLES))
_define(math.copysign, _vector(_vector, _vector), partial(call, f"copysign.v{LANES}f64", _DOUBLES))
_define(where, _vector(_mask, _vector, _vector), ir.IRBuilder.select)
_define(where, types.float64(types.boolean, types.float64, types.float64), ir.IRBuilder.select)
_define(any_lane, types.boolean(_mask), partial(call, f"vector.reduce.or.v{LANES}i1", ir.IntType(1)))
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
declare(scratch, lambda _, count: vectors_type(count) if isinstance(count, types.IntegerLiteral) else None)
lower_builtin(scratch, types.IntegerLiteral)(_scratch)
