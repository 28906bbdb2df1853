"""Any function over a grid of parameters, with the workers, progress and store of the built-in jobs."""

import dataclasses
import math
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import product
from numbers import Integral, Number
from textwrap import shorten
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theory.results import kinds_in_sweeps
from theory.runtime import files
from theory.runtime.capacity import require_memory
from theory.runtime.errors import SolverError
from theory.runtime.fingerprints import fingerprint, identity
from theory.runtime.output import table, write_csv
from theory.runtime.snapshots import Snapshot
from theory.runtime.sweeps import Workers, checked_key, name_of

MAX_POINTS = 10**7
SHOWN = 12


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Sweep(files.Saved):
    """A value or a message for each point. They are listed with the last axis changing fastest."""

    function: str
    key: str | None
    grid: Mapping[str, tuple[Any, ...]]
    fixed: Mapping[str, Any]
    values: tuple[Any, ...]  # None at a point that failed
    messages: tuple[str, ...]  # empty at a point that did not

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.grid.values()))

    @property
    def failures(self) -> NDArray[Any]:
        """The messages, on the grid."""
        return np.array(self.messages, object).reshape(self.shape)

    def array(self, name: str | int | None = None, *within: str | int) -> NDArray[Any]:
        """The values on the grid, followed by their own axes; NaN or "" where a point failed, is None or is masked.

        ``name`` picks a key of a dict, a field of a result, or a position in a tuple, and further names go deeper.
        Exact and high-precision numbers are rounded to floats.
        """
        done = {n: self.values[n] for n, message in enumerate(self.messages) if not message}
        if not done:
            raise SolverError(f"Every point failed, the first with: {self.messages[0]}")
        for part in within if name is None else (name, *within):
            done = _picked(done, part)
        arrays = {n: _as_array(value) for n, value in done.items() if not _is_missing(value)}
        if len(shapes := {array.shape for array in arrays.values()} or {()}) > 1:
            raise ValueError("The values differ in shape, so they make no array; see .values.")
        kind, shape = _common_type(arrays.values()), shapes.pop()
        whole = np.full((len(self.values), *shape), "" if kind.kind == "U" else np.nan, kind)
        for n, array in arrays.items():
            whole[n] = array
        return whole.reshape(self.shape + shape)

    def _table(self, most: int | None = None) -> tuple[list[str], Iterable[list[Any]]]:
        cells = [
            {} if message else _cells("", value)
            for value, message in zip(self.values[:most], self.messages, strict=False)
        ]
        names = list(dict.fromkeys(name for row in cells for name in row))
        points = zip(
            product(*(map(_written, axis[:most]) for axis in self.grid.values())), cells, self.messages, strict=False
        )
        rows = ([*point, *(row.get(name, math.nan) for name in names), message] for point, row, message in points)
        labels = [f"value.{name}" if name in (*self.grid, "failure") else name for name in names]
        return [*self.grid, *labels, "failure"], rows

    def to_csv(self, path: files.PathLike) -> None:
        """A row for each point: its parameters, a column for each number in its value, and its message."""
        write_csv(path, *self._table())

    def save(self, path: files.PathLike) -> None:
        _check_storable((self.grid, self.fixed, self.values))
        super().save(path)

    def __repr__(self) -> str:
        header, rows = self._table(SHOWN)
        brief = [row if len(row) <= SHOWN else [*row[: SHOWN - 2], "…", row[-1]] for row in (header, *rows)]
        title = f"{self.function} at {len(self.values)} points, of which {sum(map(bool, self.messages))} failed"
        return f"{title}\n{table(brief[0], brief[1:])}" + "\n…" * (len(self.values) > SHOWN)


def sweep(
    function: Callable[..., Any],
    grid: Mapping[str, Any],
    *,
    n_jobs: int = 1,
    store: files.PathLike | None = None,
    key: str | None = None,
    progress: bool = False,
) -> Sweep:
    """``function(**point)`` for every combination of the grid's values. A list is an axis; anything else stays fixed.

    A point that raises an exception keeps its place and its message. Each gets its own copy of the arguments, in which
    arrays over 1 MB are read-only. With a ``store``, the function must return numbers, strings, arrays, results, or
    dicts, lists and tuples of them, and ``key`` names its version: change the key when you change a file or a module
    that the function uses.

    >>> sweep(lambda a, b: a / b, {"a": [1, 3], "b": [2, 0]}).array().tolist()
    [[0.5, nan], [1.5, nan]]
    """
    if not callable(function):
        raise ValueError(f"function must be a function, not {function!r}.")
    if not isinstance(grid, Mapping) or not all(isinstance(name, str) for name in grid):
        raise ValueError('grid must map keywords of the function to their values, as in {"snr": [1, 2]}.')
    lists = {name: values for name, values in grid.items() if _is_axis(values)}
    size = math.prod(len(values) for values in lists.values())
    if not lists or not 0 < size <= MAX_POINTS:
        raise ValueError(
            f"grid must have a list of values, and from 1 to {MAX_POINTS:.0e} points; it has {size * bool(lists)}."
        )
    require_memory(f"A sweep of {size} points", 1e3 * size, "take a coarser grid")
    axes = {name: tuple(x.item() if isinstance(x, np.generic) else x for x in values) for name, values in lists.items()}
    fixed, key = {name: value for name, value in grid.items() if name not in axes}, checked_key(key, store)
    name, workers = name_of(function), Workers(n_jobs=n_jobs, store=store, progress=progress)

    def kept(value: Any) -> Any:
        if type(value) in (int, float, complex, bool, str, type(None)):
            return value
        return Snapshot(value, None if store is None else fingerprint(value))

    shared = {name: kept(value) for name, value in fixed.items()}
    points = product(*(map(kept, axis) for axis in axes.values()))
    with identity(function, needed=store is not None) as digest:
        called = Snapshot(function, digest)
        tasks = [{"function": called, "point": shared | dict(zip(axes, x, strict=True)), "key": key} for x in points]
        outcomes = workers.map(partial(_evaluated, store is not None), tasks, label=name, kinds=kinds_in_sweeps())
    values, messages = zip(*((outcome.value, outcome.failure) for outcome in outcomes), strict=True)
    return Sweep(function=name, key=key, grid=axes, fixed=fixed, values=values, messages=messages)


def _is_axis(values: Any) -> bool:
    if isinstance(values, Iterable) and (isinstance(values, set | frozenset) or not hasattr(values, "__len__")):
        raise ValueError(
            f"grid must give its values in order, as a list or an array; not as a {type(values).__name__}."
        )
    return (
        isinstance(values, Iterable)
        and not isinstance(values, str | bytes | Mapping)
        and getattr(values, "ndim", 1) > 0
    )


def _evaluated(stored: bool, function: Snapshot, point: dict[str, Any], key: str | None) -> Any:
    """``key`` only tells stored values apart."""
    call, point = function.copy(), {name: x.copy() if isinstance(x, Snapshot) else x for name, x in point.items()}
    try:
        value = call(**point)
    except Exception as error:
        raise SolverError(f"{type(error).__name__}: {error}") from None
    value = value._asdict() if hasattr(value, "_asdict") else value
    if stored:
        _check_storable(value)
    return value


def _check_storable(value: Any) -> None:
    """A class that no ``load`` knows would be written, and then never open."""
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        if kinds_in_sweeps().get(type(value).__name__) != type(value).__module__:
            raise ValueError(f"A {type(value).__name__} cannot be stored in a sweep; return its numbers or arrays.")
        _check_storable(_parts(value))
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            _check_storable(item)


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, np.ma.MaskedArray) and not value.ndim and bool(value.mask))


def _picked(values: dict[int, Any], name: Any) -> dict[int, Any]:
    picked, by_position = {}, isinstance(name, Integral)
    for n, value in values.items():
        if _is_missing(value):
            continue
        try:
            if by_position and isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
                name, by_position = list(value)[name], False  # from a named tuple; the first fixes the field for all
            picked[n] = value[name] if by_position or isinstance(value, Mapping) else getattr(value, name)
        except (LookupError, AttributeError, TypeError):
            raise ValueError(
                f"name must pick a part of every value, and {_described(value)} has no {name!r}."
            ) from None
    return picked


def _as_array(value: Any) -> NDArray[Any]:
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcU":
        if isinstance(value, np.ma.MaskedArray):
            return np.where(np.ma.getmaskarray(value), "" if value.dtype.kind == "U" else np.nan, value.data)
        return np.asarray(value)
    value = value.tolist() if isinstance(value, np.ndarray) and value.dtype == object else value
    if isinstance(value, list | tuple):
        items = [_as_array(item) for item in value]
        if len({item.shape for item in items}) > 1:
            raise ValueError("The parts of a value differ in shape, so they make no array; pick one by its position.")
        return np.array(items, _common_type(items))
    if isinstance(value, str | float | complex | None):
        return np.array(math.nan if value is None else value)
    if isinstance(value, Number) or getattr(value, "is_number", False):  # the latter from SymPy
        number = complex(value)
        return np.array(number if number.imag else number.real)
    raise ValueError(f"An array takes numbers or text, not {_described(value)}; name a part, as in array('a', 'b').")


def _common_type(arrays: Iterable[NDArray[Any]]) -> np.dtype[Any]:
    kinds = {array.dtype for array in arrays}
    text = {kind for kind in kinds if kind.kind == "U"}
    if text and text != kinds:
        raise ValueError("The values mix text and numbers, so they make no array; see .values.")
    return np.result_type(*text) if text else np.result_type(*kinds, float)


def _described(value: Any) -> str:
    parts = ", ".join(map(repr, _parts(value)))
    return f"a {type(value).__name__}" + f" with the parts {shorten(parts, 300)}" * bool(parts)


def _written(parameter: Any) -> Any:
    """With all its digits, which NumPy's own text leaves out."""
    if isinstance(parameter, Number | str | None):
        return parameter
    with np.printoptions(floatmode="unique", threshold=sys.maxsize, linewidth=sys.maxsize):
        return str(parameter.tolist() if isinstance(parameter, np.ndarray) else parameter)


def _parts(value: Any) -> Mapping[Any, Any]:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return dict(enumerate(value))
    return value if isinstance(value, Mapping) else {}


def _cells(name: str, value: Any) -> dict[str, Any]:
    """The numbers and strings within a value, by their paths. Of a result, only those at its top."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, Number | str | None):
        return {name or "value": math.nan if value is None else value}
    cells: dict[str, Any] = {}
    for part, item in _parts(value).items():
        if isinstance(item, Number | str | np.generic) or not dataclasses.is_dataclass(value):
            cells |= _cells(
                f"{name or 'value'}[{part}]" if name or isinstance(value, list | tuple) else str(part), item
            )
    return cells
