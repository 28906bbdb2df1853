"""One cache line of floats that compiled code treats as one number: eight doubles, or sixteen singles.

numba vectorises long loops only. Kernels whose natural unit is a short fixed group, such as the points of one
Gauss rule, use this type instead: ``+ - * /`` act on all lanes at once, and a scalar operand fills every lane. LLVM
lowers it to whatever vector instructions the processor has. The Python bodies below say what each operation means.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from theory.runtime.checks import FloatArray

BYTES = 64
WIDTH = BYTES // 8  # of doubles
type Lanes = FloatArray


def table(rows: int, dtype: DTypeLike = np.float64, width: int | None = None) -> NDArray[Any]:
    """Rows of zeroed lanes, aligned: lanes that straddle two cache lines take twice as long.

    ``width`` is for a narrow type that `load_as` widens.
    """
    size = BYTES if width is None else width * np.dtype(dtype).itemsize
    spare = np.zeros(rows * size + BYTES, np.uint8)
    skip = -spare.ctypes.data % BYTES
    return spare[skip : skip + rows * size].reshape(rows, size).view(dtype)


def load(array: FloatArray, row: int) -> Lanes:
    """Row ``row`` of a C-contiguous array whose rows are lanes."""
    return np.array(array[row])


def load_as(array: NDArray[Any], row: int, like: FloatArray) -> Lanes:
    """A row of as many entries as a row of ``like``, converted to its type. Narrow storage is quicker to read."""
    return np.array(array[row], like.dtype)


def store(array: FloatArray, row: int, value: Lanes | float) -> None:
    array[row] = value


def total(value: Lanes) -> float:
    return float(value.sum())


def prefetch(array: NDArray[Any], row: int, like: FloatArray) -> None:
    """Hint that `load_as` will soon read a row. It may lie beyond the array."""


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.width = dtype, 8 * BYTES // dtype.bitwidth
        super().__init__(name=f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.width))


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order))


def _filled(context: Any, builder: Any, value: Any, kind: Any, lanes: _LanesType) -> Any:
    if kind == lanes:
        return value
    empty, scalar = context.get_value_type(lanes)(ir.Undefined), context.cast(builder, value, kind, lanes.dtype)
    return _shuffle(builder, builder.insert_element(empty, scalar, ir.IntType(32)(0)), [0] * lanes.width)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, width: int | None = None) -> Any:
    array = signature.args[0]
    width, data = width or _LanesType(array.dtype).width, context.make_array(array)(context, builder, arguments[0]).data
    offset = builder.mul(context.cast(builder, arguments[1], signature.args[1], types.intp), cgutils.intp_t(width))
    return builder.bitcast(
        builder.gep(data, [offset]), ir.VectorType(context.get_value_type(array.dtype), width).as_pointer()
    )


def _is_table(array: Any, kinds: Any = types.Float) -> bool:
    return isinstance(array, types.Array) and isinstance(array.dtype, kinds) and (array.ndim, array.layout) == (2, "C")


def _common(*operands: Any) -> _LanesType | None:
    kinds = {kind for kind in operands if isinstance(kind, _LanesType)}
    return kinds.pop() if len(kinds) == 1 else None


type_callable(load)(lambda _: lambda array, row: _LanesType(array.dtype) if _is_table(array) else None)
type_callable(store)(lambda _: lambda array, row, value: types.none if _is_table(array) else None)
type_callable(load_as)(
    lambda _: (
        lambda array, row, like: _LanesType(like.dtype) if _is_table(array, types.Number) and _is_table(like) else None
    )
)
type_callable(prefetch)(lambda _: lambda array, row, like: types.none if _is_table(array, types.Number) else None)
type_callable(total)(lambda _: lambda value: value.dtype if _common(value) else None)


@lower_builtin(load, types.Array, types.Integer)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments), align=4)


@lower_builtin(load_as, types.Array, types.Integer, types.Array)
def _load_as(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    stored, lanes = signature.args[0].dtype, signature.return_type
    row = builder.load(_address(context, builder, signature, arguments, lanes.width), align=stored.bitwidth // 8)
    widen = builder.sitofp if isinstance(stored, types.Integer) else builder.fpext
    return row if stored == lanes.dtype else widen(row, context.get_value_type(lanes))


@lower_builtin(store, types.Array, types.Integer, types.Any)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    value = _filled(context, builder, arguments[2], signature.args[2], _LanesType(signature.args[0].dtype))
    builder.store(value, _address(context, builder, signature, arguments), align=4)
    return context.get_dummy_value()


@lower_builtin(prefetch, types.Array, types.Integer, types.Array)
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    width = _LanesType(signature.args[2].dtype).width
    address = builder.bitcast(_address(context, builder, signature, arguments, width), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    read, keep_close, data = map(cgutils.int32_t, (0, 3, 1))
    builder.call(
        cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, read, keep_close, data]
    )
    return context.get_dummy_value()


@lower_builtin(total, _LanesType)
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector, half = arguments[0], signature.args[0].width // 2
    while half:
        low, high = list(range(half)), list(range(half, 2 * half))
        vector = builder.fadd(_shuffle(builder, vector, low), _shuffle(builder, vector, high))
        half //= 2
    return builder.extract_element(vector, ir.IntType(32)(0))


def _define(function: Callable[..., Any], instruction: str) -> None:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        operands = (_filled(context, builder, value, kind, signature.return_type) for value, kind in pairs)
        return getattr(builder, instruction)(*operands, flags=("contract",))

    type_callable(function)(lambda _: lambda left, right: _common(left, right))
    for kinds in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(function, *kinds)(lower)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, "i" + _name), _instruction)
