"""The variables of a sweep's Dataset, from whatever its points returned, in types that netCDF holds."""

import reprlib
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theory.runtime.io.result import Result, Variable
from theory.runtime.jobs.values import as_array, is_missing, on_grid, parts_of, written

_BRIEF = reprlib.Repr(maxother=500, maxlist=20, maxdict=20)


def variables(grid: Mapping[str, Sequence[Any]], values: Sequence[Any], failures: NDArray[Any]) -> dict[str, Variable]:
    """A coordinate for each axis, a variable for each part of the values, and the failures."""
    found = {name: Variable((name,), _coordinate(axis)) for name, axis in grid.items()}
    taken = {*grid, failure := _unused("failure", grid)}
    names: dict[Any, str] = {}  # of the values' own dimensions, each given as what it is and its size
    first_shape = None
    for (name, own, apart, *_), arrays in _gathered(values).items():
        whole, first = on_grid(arrays, failures.shape), next(iter(arrays.values()))
        shape = whole.shape[len(grid) :]
        taken.add(title := _unused(name, taken))
        if own == (name,) and all(np.array_equal(x, first) for x in arrays.values()):  # a result's coordinate
            found[title] = Variable((names.setdefault((name, *shape), title),), _coordinate(first.tolist()))
            continue
        if shape and not own:  # plain arrays of one shape share their dimensions
            first_shape = first_shape or shape
            wanted, apart = {(shape, k): f"{title}_{k}" for k in range(len(shape))}, shape != first_shape
        else:
            wanted = {(x, size): f"{x}_index" if x == name else x for x, size in zip(own, shape, strict=True)}
        for dimension, wish in wanted.items():
            taken.add(names.setdefault(dimension, _unused(wish, taken)))
        for suffix, array in _real_parts(whole).items():
            taken.add(full := _unused(title + suffix, taken) if suffix else title)
            found[full] = Variable((*grid, *(names[x] for x in wanted)), array, apart)
    return found | {failure: Variable(tuple(grid), failures.astype(str))}


def _gathered(values: Sequence[Any]) -> dict[Any, dict[int, NDArray[Any]]]:
    """Each part's arrays, by point. A part that is text or has more dimensions at some points is gathered twice."""
    parts = defaultdict[Any, dict[int, NDArray[Any]]](dict)
    for n, value in enumerate(values):
        for name, part in _parts("", value):
            array = np.asarray(part.values)
            parts[name or "value", part.dimensions, part.apart, array.ndim, array.dtype.kind == "U"][n] = array
    return parts


def _real_parts(array: NDArray[Any]) -> dict[str, NDArray[Any]]:
    if array.dtype.kind != "c":
        return {"": array}
    return {"_real": array.real, "_imag": np.where(np.isnan(array), np.nan, array.imag)}


def _parts(name: str, value: Any) -> Iterator[tuple[str, Variable]]:
    """Dicts, tuples and results come apart. Numbers, arrays and lists of numbers stay whole, and the rest is text."""
    prefix = f"{name}." if name else ""
    if is_missing(value):
        return
    if isinstance(value, Result):
        own = value._variables()
        for part, (dimensions, array, apart) in sorted(own.items(), key=lambda x: x[1].dimensions != (x[0],)):
            yield prefix + part, Variable(tuple(prefix + x for x in dimensions), as_array(np.asarray(array)), apart)
        value = {k: x for k, x in parts_of(value).items() if k not in own and isinstance(x, Real | str)}
    elif not isinstance(value, tuple | Mapping):
        with suppress(ValueError, OverflowError):
            yield name, Variable((), as_array(value))
            return
        if not parts_of(value):
            yield name, Variable((), np.array(label(value, brief=True)))
    for part, item in parts_of(value).items():
        path = prefix + part if isinstance(part, str) else f"{name or 'value'}[{part}]"
        yield from _parts(path.replace("/", "_over_"), item)  # netCDF 4 takes a slash for a group


def _coordinate(axis: Sequence[Any]) -> NDArray[Any]:
    """Numbers where they are exact, with NaN for None, and otherwise text. netCDF 3 has no integer over 32 bits."""
    if all(isinstance(x, Integral) and abs(int(x)) < 2**31 for x in axis):
        return np.array(axis)
    if all(x is None or (isinstance(x, Real) and not (isinstance(x, Integral) and abs(int(x)) > 2**53)) for x in axis):
        return np.array(axis, float)
    counts = Counter(labels := [label(x) for x in axis])
    return np.array([x if counts[x] == 1 else f"{x} #{n}" for n, x in enumerate(labels)])


def label(value: Any, brief: bool = False) -> str:
    """A function goes by its name, and anything else by its text."""
    if callable(value) and hasattr(value, "__name__"):
        return str(value.__name__)
    return _BRIEF.repr(value) if brief else str(written(value))


def _unused(name: str, taken: Container[str]) -> str:
    return _unused(f"value.{name}", taken) if name in taken else name
