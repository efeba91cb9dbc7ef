"""A numba compiler that unrolls only loops of constant length.

Kernels loop over a few predictors or a node's few rows. For some processors LLVM unrolls such loops eight
times over, nested ones too, and then setting a loop up takes longer than its work, and compiling does too.
"""

from typing import Any

from llvmlite import ir
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _MarkingLoops(Lower):  # type: ignore[misc]
    def post_lower(self) -> None:
        super().post_lower()
        hint = self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        seen = set()
        for block in self.function.blocks:
            seen.add(block)
            if block.terminator and seen.intersection(self._targets(block)):
                # A loop's description starts with itself, which keeps it apart from those of other loops.
                loop = ir.MDValue(self.module, [], name=str(len(self.module.metadata)))
                loop.operands = loop, hint
                block.terminator.set_metadata("llvm.loop", loop)

    @staticmethod
    def _targets(block: Any) -> list[Any]:
        return [each for each in block.terminator.operands if isinstance(each, ir.Block)]


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):  # type: ignore[misc]
    _name = "varimp_lowering"
    lowering_class = _MarkingLoops


class ShortLoopCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if each is NativeLowering else each, name) for each, name in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
