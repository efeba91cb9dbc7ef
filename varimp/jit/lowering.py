"""Below numba's public interface: the means to emit instructions, and two additions to its compiler.

- Only loops of constant length are unrolled. Kernels loop over a few predictors or a node's few rows. For
  some processors LLVM unrolls such loops eight times over, nested ones too, and then setting a loop up takes
  longer than its work, and compiling does too.
- A function frees its working memory when it returns. numba's own arrays would count references in hot loops.

numba has no option for either, so they extend private classes of its compiler.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.core.typing.templates import AbstractTemplate, infer_global

BOUNDS_CHECKED = bool(numba.config.BOUNDSCHECK)
"""With NUMBA_BOUNDSCHECK=1, numba checks the indices of arrays, and this package those of all else."""

CACHE_LINE = 64
WHOLE = ir.IntType(64)

_BYTES = ir.IntType(8).as_pointer()
_OWNED = "working_memory"  # the name of a variable that holds what its function must free

counting, on_stack, unpack = cgutils.for_range_slice, cgutils.alloca_once, cgutils.unpack_tuple


def declare(function: Callable[..., Any], signature_for: Callable[..., Any], constants: bool = False) -> None:
    """`signature_for` takes the typing context and the arguments' types, and returns None for wrong ones.

    With `constants`, those types hold the values of constant arguments. numba's public `overload` and
    `intrinsic` would compile a function for every operator and every mix of types.
    """

    class Template(AbstractTemplate):  # type: ignore[misc]
        key, prefer_literal = function, constants

        def generic(self, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
            return signature_for(self.context, *given)

    infer_global(function, types.Function(Template))


def call(name: str, result: Any, builder: Any, *operands: Any) -> Any:
    """A function of LLVM or of Python's C interface."""
    prototype = ir.FunctionType(result, [each.type for each in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), operands)


def check_index(context: Any, builder: Any, index: Any, count: Any) -> None:
    """Raise IndexError unless 0 ≤ index < count, if bounds are checked."""
    if BOUNDS_CHECKED:
        cgutils.do_boundscheck(context, builder, index, count)


def allocate(context: Any, builder: Any, size: Any) -> Any:
    """So many unset bytes, from the start of a cache line. They last until the function returns."""
    owned = on_stack(builder, _BYTES, name=_OWNED)
    _free(builder, owned)  # those of a loop's last turn
    memory = call("PyMem_RawMalloc", _BYTES, builder, builder.add(size, WHOLE(CACHE_LINE)))
    builder.store(memory, owned)
    with builder.if_then(cgutils.is_null(builder, memory), likely=False):
        context.call_conv.return_user_exc(builder, MemoryError, ("a kernel's working memory does not fit",))
    gap = builder.and_(builder.neg(builder.ptrtoint(memory, WHOLE)), WHOLE(CACHE_LINE - 1))
    return builder.gep(memory, [gap])


def _free(builder: Any, owned: Any) -> None:
    call("PyMem_RawFree", ir.VoidType(), builder, builder.load(owned))


def _free_on_return(function: Any) -> None:
    variables = [each for each in function.entry_basic_block.instructions if each.name.startswith(_OWNED)]
    for block in function.blocks:
        if variables and isinstance(block.terminator, ir.Ret):
            builder = ir.IRBuilder(block)
            builder.position_before(block.terminator)
            for owned in variables:
                _free(builder, owned)


def _keep_loops_rolled(function: Any) -> None:
    module, seen = function.module, set()
    hint = module.add_metadata(["llvm.loop.unroll.runtime.disable"])
    for block in function.blocks:
        seen.add(block)
        if block.terminator and any(
            isinstance(target, ir.Block) and target in seen for target in block.terminator.operands
        ):
            # A loop's description starts with itself, which keeps it apart from those of other loops.
            loop = ir.MDValue(module, [], name=str(len(module.metadata)))
            loop.operands = loop, hint
            block.terminator.set_metadata("llvm.loop", loop)


class _Lower(Lower):  # type: ignore[misc]
    def post_lower(self) -> None:
        super().post_lower()
        _free_on_return(self.function)
        _keep_loops_rolled(self.function)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):  # type: ignore[misc]
    _name = "varimp_lowering"
    lowering_class = _Lower


class KernelCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if each is NativeLowering else each, name) for each, name in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
