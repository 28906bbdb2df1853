"""Any function over a grid of parameters, with the workers, progress and store of the built-in jobs."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theory.runtime.errors import SolverError
from theory.runtime.io import files
from theory.runtime.io.result import Result, Variable
from theory.runtime.io.tables import table, write_csv
from theory.runtime.jobs.capacity import require_memory
from theory.runtime.jobs.copies import Copies
from theory.runtime.jobs.datasets import label, variables
from theory.runtime.jobs.values import as_array, cells_of, is_missing, on_grid, picked, written
from theory.runtime.jobs.workers import Workers, checked_key, name_of

MAX_POINTS = 10**7
SHOWN = 12


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Sweep(Result):
    """A value or a message for each point of a grid, as `sweep` returns them.

    Attributes
    ----------
    function : str
        The function's name.
    key : str or None
        Its version.
    grid : mapping
        The values along each axis.
    fixed : mapping
        The other arguments.
    values : tuple
        What each point returned, or None if it failed, with the last axis changing fastest.
    messages : tuple of str
        Why each point failed, or "" if it did not.

    Examples
    --------
    >>> import theory
    >>> result = theory.sweep(lambda a, b: {"y": a * b}, {"a": [2, 3], "b": [10, 20]})
    >>> float(result.to_xarray()["y"].sel(a=3, b=20)), list(result.to_pandas())
    (60.0, ['a', 'b', 'y', 'failure'])
    """

    function: str
    key: str | None
    grid: Mapping[str, tuple[Any, ...]]
    fixed: Mapping[str, Any]
    values: tuple[Any, ...]
    messages: tuple[str, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths of the axes."""
        return tuple(map(len, self.grid.values()))

    @property
    def failures(self) -> NDArray[Any]:
        """The messages, on the grid."""
        return np.array(self.messages, object).reshape(self.shape)

    def array(self, name: str | int | None = None, *within: str | int) -> NDArray[Any]:
        """The values on the grid, followed by their own axes.

        Parameters
        ----------
        name, *within : str or int
            A key of a dict, a field of a result, or a position in a tuple. Further names go deeper.

        Returns
        -------
        ndarray
            Numbers are rounded to floats. It is NaN or "" where a point failed, is None or is masked.

        Raises
        ------
        ValueError
            If a value has no such part, or the parts differ in shape or mix text and numbers.
        SolverError
            If every point failed.
        """
        done = {n: self.values[n] for n, message in enumerate(self.messages) if not message}
        if not done:
            raise SolverError(f"Every point failed, the first with: {self.messages[0]}")
        for part in within if name is None else (name, *within):
            done = picked(done, part)
        arrays = {n: as_array(value) for n, value in done.items() if not is_missing(value)}
        if len({array.shape for array in arrays.values()}) > 1:
            raise ValueError("The values differ in shape, so they make no array; see .values.")
        return on_grid(arrays, self.shape)

    def _table(self, most: int | None = None) -> tuple[list[str], Iterable[list[Any]]]:
        cells = [{} if self.messages[n] else cells_of("", value) for n, value in enumerate(self.values[:most])]
        names = list(dict.fromkeys(name for row in cells for name in row))
        places = product(*(map(written, axis[:most]) for axis in self.grid.values()))
        points = zip(places, cells, self.messages, strict=False)
        rows = ([*point, *(row.get(name, math.nan) for name in names), message] for point, row, message in points)
        labels = [f"value.{name}" if name in (*self.grid, "failure") else name for name in names]
        return [*self.grid, *labels, "failure"], rows

    def to_csv(self, path: files.PathLike) -> None:
        """Write a row for each point: its parameters, a column for each number in its value, and its message.

        Parameters
        ----------
        path : str or path
            The file. One that exists is replaced.
        """
        write_csv(path, *self._table())

    def _variables(self) -> dict[str, Variable]:
        return variables(self.grid, self.values, self.failures)

    def _settings(self) -> dict[str, Any]:
        fixed = {f"fixed_{name}": x if np.isscalar(x) else label(x, brief=True) for name, x in self.fixed.items()}
        return {"function": self.function, "key": self.key} | fixed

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
    """``function(**point)`` for every combination of the grid's values.

    Parameters
    ----------
    function : callable
        A point that raises an exception keeps its place and its message. Each has its own copy of the arguments, and
        of a partial or a callable object, in which arrays over 1 MB are read-only.
    grid : mapping
        The function's keywords. A list, tuple, range or NumPy array is an axis; anything else stays fixed.
    n_jobs : int
        Worker processes; −1 is every core.
    store : str or path, optional
        A folder that keeps finished points, to resume from. The function must then return numbers, strings, arrays,
        results, or dicts, lists and tuples of them.
    key : str, optional
        The function's version, which a store needs. Change it with any file or installed package that it uses.
    progress : bool
        Report on stderr.

    Returns
    -------
    Sweep

    Raises
    ------
    ValueError
        If the grid has no axis or too many points, a value cannot be stored, or a point advances a generator or
        changes an array that other points get too.
    SolverError
        If a worker dies.

    Examples
    --------
    >>> sweep(lambda a, b: a / b, {"a": [1, 3], "b": [2, 0]}).array().tolist()
    [[0.5, nan], [1.5, nan]]
    """
    if not callable(function):
        raise ValueError(f"function must be a function, not {function!r}.")
    if not isinstance(grid, Mapping) or not all(isinstance(name, str) for name in grid):
        raise ValueError('grid must map keywords of the function to their values, as in {"snr": [1, 2]}.')
    lists = {name: values for name, values in grid.items() if _is_axis(values)}
    size = math.prod(len(values[: MAX_POINTS + 1]) for values in lists.values())
    if not lists or not 0 < size <= MAX_POINTS:
        raise ValueError(f"grid must have a list, tuple, range or array, and from 1 to {MAX_POINTS:.0e} points.")
    require_memory(f"A sweep of {size} points", 1e3 * size, "take a coarser grid")
    axes = {name: tuple(map(_item, values)) for name, values in lists.items()}
    fixed, key = {name: value for name, value in grid.items() if name not in axes}, checked_key(key, store)
    name, workers = name_of(function), Workers(n_jobs=n_jobs, store=store, progress=progress)
    taken = set[int]()

    def kept(what: str, value: Any, points: int) -> Any:
        immutable = type(value) in (int, float, complex, bool, str, type(None))
        return value if immutable else Copies(what, value, store is not None, taken if points == 1 else None)

    options = [[kept(f"grid[{name!r}]", x, size // len(axis)) for x in axis] for name, axis in axes.items()]
    shared = {name: kept(f"grid[{name!r}]", value, size) for name, value in fixed.items()}
    common = {"function": kept("function", function, size), "key": key}
    tasks = [common | {"point": dict(zip(axes, x, strict=True), **shared)} for x in product(*options)]
    outcomes = workers.map(_evaluated, tasks, label=name)
    values, messages = zip(*((outcome.value, outcome.failure) for outcome in outcomes), strict=True)
    return Sweep(function=name, key=key, grid=axes, fixed=fixed, values=values, messages=messages)


def _is_axis(values: Any) -> bool:
    if isinstance(values, set | frozenset | Iterator | MappingView):
        raise ValueError(f"grid must give an axis in order, as a list or an array; not as a {type(values).__name__}.")
    return type(values) in (tuple, range) or (isinstance(values, list | np.ndarray) and getattr(values, "ndim", 1) > 0)


def _item(x: Any) -> Any:
    return x.item() if isinstance(x, np.generic) and x.dtype.kind not in "mM" else x  # a time may give a bare integer


def _evaluated(function: Copies, point: dict[str, Any], key: str | None) -> Any:
    """``key`` only tells stored values apart."""
    copies = {name: x for name, x in point.items() if isinstance(x, Copies)}
    call, given = function.copy(memo := dict[int, Any]()), point | {name: x.copy(memo) for name, x in copies.items()}
    try:
        value = call(**given)
    except Exception as error:
        raise SolverError(f"{type(error).__name__}: {error}") from None
    finally:
        for part in function, *copies.values():
            part.check()
    return value._asdict() if isinstance(value, tuple) and hasattr(value, "_asdict") else value
