"""Any function over a grid of parameters, with the workers, progress and store of the built-in jobs."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theory.runtime.errors import SolverError
from theory.runtime.io import files
from theory.runtime.io.kinds import KNOWN
from theory.runtime.io.result import Result
from theory.runtime.io.tables import table, write_csv
from theory.runtime.jobs.capacity import require_memory
from theory.runtime.jobs.fingerprints import fingerprint, identity
from theory.runtime.jobs.snapshots import Snapshot
from theory.runtime.jobs.values import as_array, cells_of, common_type, is_missing, parts_of, picked, written
from theory.runtime.jobs.workers import Workers, checked_key, name_of

MAX_POINTS = 10**7
SHOWN = 12


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Sweep(Result):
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
            done = picked(done, part)
        arrays = {n: as_array(value) for n, value in done.items() if not is_missing(value)}
        if len(shapes := {array.shape for array in arrays.values()} or {()}) > 1:
            raise ValueError("The values differ in shape, so they make no array; see .values.")
        kind, shape = common_type(arrays.values()), shapes.pop()
        whole = np.full((len(self.values), *shape), "" if kind.kind == "U" else np.nan, kind)
        for n, array in arrays.items():
            whole[n] = array
        return whole.reshape(self.shape + shape)

    def _table(self, most: int | None = None) -> tuple[list[str], Iterable[list[Any]]]:
        cells = [
            {} if message else cells_of("", value)
            for value, message in zip(self.values[:most], self.messages, strict=False)
        ]
        names = list(dict.fromkeys(name for row in cells for name in row))
        points = zip(
            product(*(map(written, axis[:most]) for axis in self.grid.values())), cells, self.messages, strict=False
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
    varied = {name: tuple(map(kept, axis)) for name, axis in axes.items()}
    with identity(function, needed=store is not None) as digest:
        tasks = _Tasks({"function": Snapshot(function, digest), "key": key}, shared, varied, size)
        outcomes = workers.map(partial(_evaluated, store is not None), tasks, label=name)
    values, messages = zip(*((outcome.value, outcome.failure) for outcome in outcomes), strict=True)
    return Sweep(function=name, key=key, grid=axes, fixed=fixed, values=values, messages=messages)


@dataclasses.dataclass
class _Tasks(Sequence[dict[str, Any]]):
    """Made on demand. In a list they would slow the garbage collector, and so every point of a large grid."""

    common: dict[str, Any]
    fixed: dict[str, Any]
    axes: dict[str, tuple[Any, ...]]
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, n: Any) -> Any:
        n, stride, point = range(self.size)[n], self.size, dict(self.fixed)
        for name, axis in self.axes.items():
            stride //= len(axis)
            point[name] = axis[n // stride % len(axis)]
        return self.common | {"point": point}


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
        if type(value).__name__ not in KNOWN or KNOWN[type(value).__name__]() is not type(value):
            raise ValueError(f"A {type(value).__name__} cannot be stored in a sweep; return its numbers or arrays.")
        _check_storable(parts_of(value))
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            _check_storable(item)
