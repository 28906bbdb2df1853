"""numba's translation to LLVM code, in fewer instructions.

A tuple of arrays is a hundred numbers, which numba takes apart and puts together again at every use and every call.
LLVM removes all that, but writing and removing it took most of the time of a compilation.
"""

from collections import Counter
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import ir as numba_ir
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _Builder(ir.IRBuilder):  # type: ignore[misc]
    def extract_value(self, aggregate: Any, index: Any, name: str = "") -> Any:
        """A member that was inserted here is known already."""
        earlier = aggregate
        while isinstance(index, int) and isinstance(earlier, ir.InsertValue) and len(earlier.indices) == 1:
            if earlier.indices[0] == index:
                return earlier.value
            earlier = earlier.aggregate
        return super().extract_value(aggregate, index, name)


class _Lower(Lower):  # type: ignore[misc]
    """An argument that is never assigned to is *borrowed*: it needs no variable, and the caller keeps it alive."""

    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.builder, self.borrowed = _Builder(self.entry_block), dict[str, Any]()
        assignments = (step for block in self.blocks.values() for step in block.find_insts(numba_ir.Assign))
        self.assigned = Counter(step.target.name for step in assignments)

    def lower_inst(self, step: Any) -> None:
        if isinstance(step, numba_ir.Assign) and isinstance(step.value, numba_ir.Arg):
            name = step.target.name
            if self.assigned[name] == 1 and self.typeof(name) == self.typeof("arg." + step.value.name):
                self.borrowed[name] = self.fnargs[step.value.index]
                return
        super().lower_inst(step)

    def loadvar(self, name: str) -> Any:
        return self.borrowed[name] if name in self.borrowed else super().loadvar(name)

    def delvar(self, name: str) -> None:
        if name not in self.borrowed and self._is_counted(self.typeof(name)):
            super().delvar(name)

    def create_cpython_wrapper(self, release_gil: bool = False) -> None:
        """Python's arrays are borrowed too, unless one may be returned."""
        owns = self._is_counted(self.fndesc.restype) or not all(map(_is_plain, self.fndesc.argtypes))
        context = self.context.subtarget(enable_nrt=owns)
        context.create_cpython_wrapper(self.library, self.fndesc, self.env, self.call_helper, release_gil=release_gil)

    def _is_counted(self, kind: Any) -> bool:
        return bool(self.context.enable_nrt and self.context.data_model_manager[kind].contains_nrt_meminfo())


def _is_plain(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(map(_is_plain, kind))
    return isinstance(kind, types.Array | types.Number | types.Boolean)


@register_pass(mutates_CFG=True, analysis_only=False)
class LeanLowering(NativeLowering):  # type: ignore[misc]
    _name = "lean_lowering"
    lowering_class = _Lower
