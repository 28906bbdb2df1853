"""The variables of a sweep's Dataset, from whatever its points returned, in types that netCDF holds."""

import re
import reprlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theory.runtime.io.result import Result, Variable
from theory.runtime.jobs.values import as_array, is_missing, on_grid, parts_of, plain, written

_BRIEF = reprlib.Repr(maxother=500, maxlist=20, maxdict=20)


def variables(grid: Mapping[str, Sequence[Any]], values: Sequence[Any], failures: NDArray[Any]) -> dict[str, Variable]:
    """A coordinate for each axis, a variable for each part of the values, and the failures."""
    taken = set[str]()
    axes, failure = tuple(_claimed(name, taken) for name in grid), _claimed("failure", taken)
    found = {name: Variable((name,), _coordinate(axis)) for name, axis in zip(axes, grid.values(), strict=True)}
    names: dict[Any, str] = {}  # of the values' own dimensions, each given as what it is and its size
    in_table = None  # the first shape of array or the first result; the dimensions of another would multiply the rows
    for (name, own, apart, *_), arrays in _gathered(values).items():
        whole, first = on_grid(arrays, failures.shape), next(iter(arrays.values()))
        shape, title = whole.shape[len(grid) :], _claimed(name, taken)
        if own == (name,) and all(np.array_equal(x, first) for x in arrays.values()):  # a result's coordinate
            found[title] = Variable((names.setdefault((name, *shape), title),), _coordinate(first.tolist()))
            continue
        if own:
            wanted = {(x, size): f"{x}_index" if x == name else x for x, size in zip(own, shape, strict=True)}
        else:  # plain arrays of one shape share their dimensions
            wanted = {(shape, k): f"{title}_{k}" for k in range(len(shape))}
        if shape and not apart:
            source = (own[0].rpartition(".")[0],) if own else shape
            in_table = in_table or source
            apart = source != in_table
        names |= {dimension: _claimed(wish, taken) for dimension, wish in wanted.items() if dimension not in names}
        inner = [names[x] for x in wanted]
        filled = {(*axes, x): _filled(arrays, k, failures.shape) for k, x in enumerate(inner)}
        for suffix, array in _real_parts(whole).items():
            found[_claimed(title + suffix, taken) if suffix else title] = Variable(
                (*axes, *inner), array, apart, filled
            )
    return found | {failure: Variable(axes, failures.astype(str))}


def _filled(arrays: Mapping[int, NDArray[Any]], axis: int, grid: tuple[int, ...]) -> NDArray[np.bool_]:
    """How far each point's array reaches along an axis. A point without one keeps a row, for its message."""
    lengths = np.ones(grid, int)
    lengths.flat[list(arrays)] = [max(x.shape[axis], 1) for x in arrays.values()]
    return np.arange(max(x.shape[axis] for x in arrays.values())) < lengths[..., None]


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
    prefix, value = f"{name}." if name else "", plain(value)
    if is_missing(value):
        return
    if isinstance(value, Result):
        own = value._variables()
        in_table = {
            dimension for k, x in own.items() if not x.apart and x.dimensions != (k,) for dimension in x.dimensions
        }
        for part, (dimensions, array, apart, _) in sorted(own.items(), key=lambda x: x[1].dimensions != (x[0],)):
            inner = tuple(prefix + x for x in dimensions)
            yield prefix + part, Variable(inner, as_array(np.asarray(array)), apart or not in_table >= set(dimensions))
        value = {k: x for k, x in parts_of(value).items() if k not in own and isinstance(x, Real | str)}
    elif not isinstance(value, tuple | Mapping):
        with suppress(ValueError, OverflowError):
            yield name, Variable((), as_array(value))
            return
        if not parts_of(value):
            yield name, Variable((), np.array(label(value, brief=True)))
    for part, item in parts_of(value).items():
        path = prefix + part if isinstance(part, str) else f"{name or 'value'}[{part}]"
        yield from _parts(path, item)


def _coordinate(axis: Sequence[Any]) -> NDArray[Any]:
    """Numbers where they are exact, with NaN for None, and otherwise text. netCDF 3 has no integer over 32 bits."""
    if any(all(isinstance(x, kind) for x in axis) for kind in (np.datetime64, np.timedelta64)):
        return np.array(axis)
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


def _claimed(wish: str, taken: set[str]) -> str:
    """A new name. netCDF takes a slash for a group, and refuses a sign in front, a control code and a final space."""
    name = re.sub(r"[\x00-\x1f\x7f]| $", "_", wish.replace("/", "_over_"))
    while name in taken or not re.match(r"\w", name):
        name = f"value.{name}"
    taken.add(name)
    return name
