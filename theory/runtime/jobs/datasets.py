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
    parts = defaultdict[Any, dict[int, Any]](dict)  # a part that is text at some points only makes two variables
    for n, value in enumerate(values):
        for name, (dimensions, array, apart) in _parts("", value):
            parts[name or "value", dimensions, apart, np.ndim(array), np.asarray(array).dtype.kind == "U"][n] = array
    found = {name: Variable((name,), _coordinate(axis)) for name, axis in grid.items()}
    taken = {*grid, failure := _unused("failure", grid)}
    renamed: dict[Any, str] = {}  # the values' own dimensions; plain arrays of one shape share theirs
    plain: list[tuple[int, ...]] = []
    for (name, own, apart, ndim, _), arrays in parts.items():
        whole = on_grid(arrays, failures.shape)
        shape, first = whole.shape[len(grid) :], next(iter(arrays.values()))
        is_coordinate = own == (name,) and all(np.array_equal(x, first) for x in arrays.values())
        taken.add(title := _unused(name, taken))
        if ndim and not own:
            plain.append(shape)
            own, apart = tuple((shape, k) for k in range(ndim)), shape != plain[0]
        for k, (dimension, size) in enumerate(zip(own, shape, strict=True)):
            wanted = f"{title}_{k}" if isinstance(dimension, tuple) else dimension + "_index" * (dimension == name)
            taken.add(renamed.setdefault((dimension, size), title if is_coordinate else _unused(wanted, taken)))
        dimensions = tuple(renamed[pair] for pair in zip(own, shape, strict=True))
        if is_coordinate:
            found[title] = Variable(dimensions, _coordinate(first.tolist()))
        elif whole.dtype.kind == "c":
            for suffix, half in ("real", whole.real), ("imag", np.where(np.isnan(whole), np.nan, whole.imag)):
                found[_unused(f"{title}_{suffix}", found)] = Variable((*grid, *dimensions), half, apart)
        else:
            found[title] = Variable((*grid, *dimensions), whole, apart)
    return found | {failure: Variable(tuple(grid), failures.astype(str))}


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
