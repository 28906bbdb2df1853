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
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from theory.runtime.checks import FloatArray

BYTES = 64
WIDTH = BYTES // 8  # of doubles
type Lanes = FloatArray
type Place = NDArray[Any]  # the entries of an array from some entry on; in compiled code a bare pointer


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


def transpose(array: FloatArray, row: int, out: FloatArray, out_row: int) -> None:
    """Eight rows from ``row`` on become the columns of eight rows of ``out``."""
    out[out_row : out_row + WIDTH] = array[row : row + WIDTH].T


def at(array: NDArray[Any], *index: int) -> Place:
    """A place in a C-contiguous array. Unlike a slice it costs next to nothing, to compile or to run."""
    return array.reshape(-1)[np.dot(index, array.strides) // array.itemsize :]


def width_of(place: Place) -> int:
    return BYTES // place.itemsize


def read(place: Place, start: int, stop: int) -> Lanes:
    """The lanes from ``start`` on. From ``stop`` on they are 0, and their memory is not touched."""
    values = place[start : min(stop, start + width_of(place))]
    return np.pad(values, (0, width_of(place) - values.size))


def read_as(place: Place, start: int, stop: int, like: Place) -> Lanes:
    """The same from singles, in the type of another place."""
    return read(place[start:stop].astype(like.dtype), 0, stop - start)


def write(place: Place, start: int, stop: int, value: Lanes) -> None:
    """The reverse, which also rounds doubles to singles."""
    place[start : min(stop, start + value.size)] = value[: stop - start]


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


def _shuffle(builder: Any, vector: Any, order: list[int], second: Any = None) -> Any:
    return builder.shuffle_vector(
        vector, second or vector, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    )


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
type_callable(transpose)(lambda _: lambda array, row, out, out_row: types.none if _is_table(array) else None)
type_callable(width_of)(lambda _: lambda place: types.intp)
type_callable(read)(lambda _: lambda place, start, stop: _LanesType(place.dtype))
type_callable(read_as)(lambda _: lambda place, start, stop, like: _LanesType(like.dtype))
type_callable(write)(lambda _: lambda place, start, stop, value: types.none)


@infer_global(at)
class _At(AbstractTemplate):  # `type_callable` takes only a fixed number of arguments
    def generic(self, arguments: Any, _: Any) -> Any:
        array = arguments[0]
        return types.CPointer(array.dtype)(array, *[types.intp] * array.ndim) if array.layout == "C" else None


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
    for_reading, keep_close, data = map(cgutils.int32_t, (0, 3, 1))
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, keep_close, data)
    return context.get_dummy_value()


@lower_builtin(total, _LanesType)
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector, half = arguments[0], signature.args[0].width // 2
    while half:
        low, high = list(range(half)), list(range(half, 2 * half))
        vector = builder.fadd(_shuffle(builder, vector, low), _shuffle(builder, vector, high))
        half //= 2
    return builder.extract_element(vector, ir.IntType(32)(0))


@lower_builtin(transpose, types.Array, types.Integer, types.Array, types.Integer)
def _transpose(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    source, out = (_address(context, builder, types.none(*signature.args[n:]), arguments[n:]) for n in (0, 2))
    rows = [builder.load(builder.gep(source, [cgutils.intp_t(n)]), align=8) for n in range(WIDTH)]
    for bit in 1, 2, 4:  # swap this bit of the row with that of the lane
        order = [n + (WIDTH - bit) * bool(n & bit) for n in range(WIDTH)]
        rows = [
            _shuffle(builder, rows[n & ~bit], [lane + (n & bit) for lane in order], rows[n | bit]) for n in range(WIDTH)
        ]
    for n, row in enumerate(rows):
        builder.store(row, builder.gep(out, [cgutils.intp_t(n)]), align=8)
    return context.get_dummy_value()


@lower_builtin(width_of, types.CPointer)
def _width_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return cgutils.intp_t(_LanesType(signature.args[0].dtype).width)


@lower_builtin(at, types.Array, types.VarArg(types.Integer))
def _at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return cgutils.get_item_pointer(context, builder, signature.args[0], array, arguments[1:])


def _masked(context: Any, builder: Any, signature: Any, arguments: Any, width: int) -> tuple[Any, Any, Any, str]:
    """For `read` and `write`: the address, which lanes count, their type in memory and LLVM's name for it."""
    dtype = signature.args[0].dtype
    whole, stored = (ir.VectorType(kind, width) for kind in (ir.IntType(dtype.bitwidth), context.get_value_type(dtype)))
    start, stop = (context.cast(builder, arguments[n], signature.args[n], types.intp) for n in (1, 2))
    left = builder.insert_element(
        whole(ir.Undefined), builder.trunc(builder.sub(stop, start), whole.element), cgutils.int32_t(0)
    )
    mask = builder.icmp_signed("<", whole(list(range(width))), _shuffle(builder, left, [0] * width))
    address = builder.bitcast(builder.gep(arguments[0], [start]), stored.as_pointer())
    return address, mask, stored, f"v{width}f{dtype.bitwidth}.p0"


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@lower_builtin(read, types.CPointer, types.Integer, types.Integer)
@lower_builtin(read_as, types.CPointer, types.Integer, types.Integer, types.CPointer)
def _read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, mask, stored, name = _masked(context, builder, signature, arguments, signature.return_type.width)
    value = _call(builder, f"llvm.masked.load.{name}", stored, address, cgutils.int32_t(4), mask, stored(None))
    return builder.fpext(value, context.get_value_type(signature.return_type))


@lower_builtin(write, types.CPointer, types.Integer, types.Integer, _LanesType)
def _write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, mask, stored, name = _masked(context, builder, signature, arguments, signature.args[3].width)
    value = builder.fptrunc(arguments[3], stored)
    with builder.if_else(builder.extract_element(mask, cgutils.int32_t(stored.count - 1))) as (whole, part):
        with whole:  # some processors are slow to store under a mask
            builder.store(value, address, align=4)
        with part:
            _call(builder, f"llvm.masked.store.{name}", ir.VoidType(), value, address, cgutils.int32_t(4), mask)
    return context.get_dummy_value()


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
