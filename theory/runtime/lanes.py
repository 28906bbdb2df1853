"""Eight doubles that compiled code treats as one number.

numba vectorises long loops only. Kernels whose natural unit is a short fixed group, such as the points of one
Gauss rule, use this type instead: ``+ - * /`` act on all lanes at once, and a float operand fills every lane. LLVM
lowers it to whatever vector instructions the processor has. The Python bodies below say what each operation means.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from theory.runtime.checks import FloatArray

WIDTH = 8
Lanes: TypeAlias = FloatArray


def load(array: FloatArray, row: int) -> Lanes:
    """Row ``row`` of a C-contiguous array of shape (n, WIDTH)."""
    return np.array(array[row])


def store(array: FloatArray, row: int, value: Lanes | float) -> None:
    array[row] = value


def total(value: Lanes) -> float:
    return float(value.sum())


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_FLAGS = ("contract",)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, _VECTOR)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order))


def _filled(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    scalar = context.cast(builder, value, kind, types.float64)
    return _shuffle(builder, builder.insert_element(_VECTOR(ir.Undefined), scalar, ir.IntType(32)(0)), [0] * WIDTH)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [builder.mul(row, cgutils.intp_t(WIDTH))]), _VECTOR.as_pointer())


def _is_table(array: Any) -> bool:
    return isinstance(array, types.Array) and (array.dtype, array.ndim, array.layout) == (types.float64, 2, "C")


type_callable(load)(lambda _: lambda array, row: _LANES if _is_table(array) else None)
type_callable(store)(lambda _: lambda array, row, value: types.none if _is_table(array) else None)
type_callable(total)(lambda _: lambda value: types.float64 if value == _LANES else None)


@lower_builtin(load, types.Array, types.Integer)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments), align=8)


@lower_builtin(store, types.Array, types.Integer, types.Any)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    value = _filled(context, builder, arguments[2], signature.args[2])
    builder.store(value, _address(context, builder, signature, arguments), align=8)
    return context.get_dummy_value()


@lower_builtin(total, _LanesType)
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector, half = arguments[0], WIDTH // 2
    while half:
        low, high = list(range(half)), list(range(half, 2 * half))
        vector = builder.fadd(_shuffle(builder, vector, low), _shuffle(builder, vector, high))
        half //= 2
    return builder.extract_element(vector, ir.IntType(32)(0))


def _define(function: Callable[..., Any], instruction: str) -> None:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = (_filled(context, builder, *pair) for pair in zip(arguments, signature.args, strict=True))
        return getattr(builder, instruction)(*operands, flags=_FLAGS)

    type_callable(function)(lambda _: lambda left, right: _LANES if _LANES in (left, right) else None)
    for kinds in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(function, *kinds)(lower)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, "i" + _name), _instruction)
