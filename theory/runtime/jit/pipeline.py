"""numba's compiler, without the work that a kernel made of inlined steps does not need.

numba optimises every function, turns it into machine code, and does both again in each caller. Here a step stays LLVM
code, which is only tidied, and each kernel is optimised once, as a whole.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NativeLowering

from theory.runtime.jit.lowering import LeanLowering

# Passes that remove nine tenths of what numba emits, at a small part of the cost of the full optimisation.
_TIDY = "always_inliner", "global_dead_code_eliminate", "sroa", "simplify_cfg", "instruction_combine", "refprune"


def _unroll_only_fixed_loops(module: ir.Module) -> None:
    """Unrolling loops of unknown length trebles the code, and seldom gains anything; see `compiled.unrolled`."""
    rule = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.runtime.disable")])
    loop = module.add_metadata([rule])
    loop.operands = loop, rule  # LLVM asks that a loop's metadata start with itself
    for function in module.functions:
        earlier = set()
        for block in function.blocks:
            earlier.add(block)
            if isinstance(block.terminator, ir.Branch) and block.terminator.operands[0] in earlier:
                block.terminator.set_metadata("llvm.loop", loop)


class _Tidied(JITCodeLibrary):  # type: ignore[misc]
    def __init__(self, codegen: Any, function: Callable[..., Any]) -> None:
        super().__init__(codegen, function.__qualname__)
        self.unrolled = hasattr(function, "unrolled")

    def add_ir_module(self, module: ir.Module) -> None:
        if not self.unrolled:
            _unroll_only_fixed_loops(module)
        super().add_ir_module(module)

    def _optimize_functions(self, module: binding.ModuleRef) -> None:
        """`_optimize_final_module` does all."""

    def _optimize_final_module(self) -> None:
        passes = binding.create_new_module_pass_manager()
        for name in _TIDY:
            getattr(passes, f"add_{name}_pass")()
        passes.run(self._final_module, self._codegen._pass_builder())


class _StepCode(_Tidied):
    def _finalize_final_module(self) -> None:
        self._finalized = True  # and no machine code is made


class _KernelCode(_Tidied):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.name.startswith("_ZN7cpython"):  # the wrapper, which does little but call into Python
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
        super()._optimize_final_module()
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _Compiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [(LeanLowering if kind is NativeLowering else kind, name) for kind, name in pipeline.passes]
        pipeline.finalize()
        return [pipeline]


class KernelCompiler(_Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _KernelCode(self.state.targetctx.codegen(), function)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class StepCompiler(_Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx  # a copy, for this function alone
        context.get_executable = lambda *_: object()  # only the key by which callers find the code
        self.state.library = _StepCode(context.codegen(), function)
        return super().compile_extra(function)


class Step(CPUDispatcher):  # type: ignore[misc]
    """A function that only compiled code can call."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """numba would compile it once more for each constant argument."""
        return super().get_call_template([types.unliteral(kind) for kind in args], kws)

    def add_overload(self, compiled: Any) -> None:
        self.overloads[tuple(compiled.signature.args)] = compiled

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """From Python, it is the plain function."""
        return self.py_func(*args, **kwargs)
