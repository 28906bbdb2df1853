"""Any function over a grid of parameters, with the workers, progress and store of the built-in jobs."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import product
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theory.results import KINDS
from theory.runtime import files
from theory.runtime.capacity import require_memory
from theory.runtime.errors import SolverError
from theory.runtime.output import table, write_csv
from theory.runtime.sweeps import Workers, checked_key, identity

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

    def array(self, name: str | int | None = None) -> NDArray[Any]:
        """The values on the grid, followed by their own axes; NaN or "" where a point failed.

        ``name`` picks a key of a dict, a field of a result, or a position in a tuple.
        """
        done = [n for n, message in enumerate(self.messages) if not message]
        if not done:
            raise SolverError(f"Every point failed, the first with: {self.messages[0]}")
        try:
            found = np.array([_picked(self.values[n], name) for n in done])
        except ValueError:
            raise ValueError("The values differ in shape, so they make no array; see .values.") from None
        except (LookupError, AttributeError, TypeError):
            found = np.empty(0, object)
        if found.dtype.kind not in "biufcU":
            parts = ", ".join(map(str, _parts(self.values[done[0]])))
            raise ValueError(f"name must pick a number or an array that every value has ({parts}), not {name!r}.")
        text = found.dtype.kind == "U"
        kind = found.dtype if text else np.result_type(found, float)
        whole = np.full((len(self.values), *found.shape[1:]), "" if text else np.nan, kind)
        whole[done] = found
        return whole.reshape(self.shape + found.shape[1:])

    def _table(self, most: int | None = None) -> tuple[list[str], Iterable[list[Any]]]:
        cells = [
            {} if message else _cells("", value)
            for value, message in zip(self.values[:most], self.messages, strict=False)
        ]
        names = list(dict.fromkeys(name for row in cells for name in row))
        points = zip(product(*self.grid.values()), cells, self.messages, strict=False)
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

    A point that raises an exception keeps its place and its message. With a ``store``, the function must return
    numbers, strings, arrays, or dicts and tuples of them, and ``key`` names its version: change the key when you change
    the function or anything that it reads.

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
    tasks = [{"point": fixed | dict(zip(axes, point, strict=True)), "key": key} for point in product(*axes.values())]
    name, workers = identity(function), Workers(n_jobs=n_jobs, store=store, progress=progress)
    outcomes = workers.map(partial(_evaluated, function, store is not None), tasks, label=name, kinds=KINDS)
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


def _evaluated(function: Callable[..., Any], stored: bool, point: dict[str, Any], key: str | None) -> Any:
    """``key`` only tells stored values apart."""
    try:
        value = function(**point)
    except Exception as error:
        raise SolverError(f"{type(error).__name__}: {error}") from None
    value = value._asdict() if hasattr(value, "_asdict") else value
    if stored:
        _check_storable(value)
    return value


def _check_storable(value: Any) -> None:
    """A class that `theory.load` does not know would be written, and then never open."""
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        if KINDS.get(type(value).__name__) != type(value).__module__:
            raise ValueError(f"A {type(value).__name__} cannot be stored in a sweep; return its numbers or arrays.")
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            _check_storable(item)


def _picked(value: Any, name: str | int | None) -> Any:
    if name is None:
        return value
    return value[name] if isinstance(value, Mapping) or isinstance(name, int) else getattr(value, name)


def _parts(value: Any) -> Mapping[Any, Any]:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    if isinstance(value, np.ndarray | list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, Mapping) else {}


def _cells(name: str, value: Any) -> dict[str, Any]:
    """The numbers and strings within a value, by their paths. Of a result, only those at its top."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, Number | str | None):
        return {name or "value": value}
    cells: dict[str, Any] = {}
    for part, item in _parts(value).items():
        if isinstance(item, Number | str | np.generic) or not dataclasses.is_dataclass(value):
            cells |= _cells(
                f"{name or 'value'}[{part}]" if name or isinstance(value, list | tuple) else str(part), item
            )
    return cells
