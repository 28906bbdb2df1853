"""Arrays and table cells from whatever a user's function returns."""

import dataclasses
import math
import sys
from collections.abc import Iterable, Mapping
from numbers import Integral, Number
from textwrap import shorten
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, np.ma.MaskedArray) and not value.ndim and bool(value.mask))


def plain(value: Any) -> Any:
    """A Series as a dict of its index, unless that repeats; a DataFrame or a DataArray as its array."""
    if not hasattr(value, "to_numpy"):
        return value
    return value.to_dict() if value.ndim == 1 and hasattr(value, "iloc") and value.index.is_unique else value.to_numpy()


def picked(values: dict[int, Any], name: Any) -> dict[int, Any]:
    found, by_position = {}, isinstance(name, Integral)
    for n, value in ((n, x) for n, x in values.items() if not is_missing(x)):
        try:
            if by_position and isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
                name, by_position = list(value)[name], False  # from a named tuple; the first fixes the field for all
            found[n] = value[name] if by_position or isinstance(value, Mapping) else getattr(value, name)
        except LookupError, AttributeError, TypeError:
            raise ValueError(f"name must pick a part of each value, and {_shown(value)} has no {name!r}.") from None
    return found


def as_array(value: Any) -> NDArray[Any]:
    if isinstance(value := plain(value), np.ndarray | np.generic) and value.dtype.kind in "biufcU":
        if isinstance(value, np.ma.MaskedArray):
            return np.where(np.ma.getmaskarray(value), "" if value.dtype.kind == "U" else np.nan, value.data)
        return np.asarray(value)
    value = value.tolist() if isinstance(value, np.ndarray) and value.dtype == object else value
    if isinstance(value, list | tuple):
        items = [as_array(item) for item in value]
        if len({item.shape for item in items}) > 1:
            raise ValueError("The parts of a value differ in shape, so they make no array; pick one by its position.")
        return np.array(items, common_type(items))
    if isinstance(value, str | float | complex | None):
        return np.array(math.nan if value is None else value)
    if isinstance(value, Number) or getattr(value, "is_number", False):  # the latter from SymPy
        return np.array(number if (number := complex(value)).imag else number.real)
    raise ValueError(f"An array takes numbers or text, not {_shown(value)}; name a part, as in array('a', 'b').")


def common_type(arrays: Iterable[NDArray[Any]]) -> np.dtype[Any]:
    kinds = {array.dtype for array in arrays}
    if len({kind.kind == "U" for kind in kinds}) > 1:
        raise ValueError("The values mix text and numbers, so they make no array; see .values.")
    return np.result_type(*kinds) if any(kind.kind == "U" for kind in kinds) else np.result_type(*kinds, float)


def on_grid(arrays: Mapping[int, NDArray[Any]], grid: tuple[int, ...]) -> NDArray[Any]:
    """The arrays at their points, and NaN or "" elsewhere and beyond the end of a short one."""
    kind, shape = common_type(arrays.values()), tuple(map(max, zip(*{x.shape for x in arrays.values()}, strict=True)))
    whole = np.full((math.prod(grid), *shape), "" if kind.kind == "U" else np.nan, kind)
    for n, array in arrays.items():
        whole[n, ...][tuple(map(slice, array.shape))] = array
    return whole.reshape(grid + shape)


def _shown(value: Any) -> str:
    parts = ", ".join(map(repr, parts_of(value)))
    return f"a {type(value).__name__}" + f" with the parts {shorten(parts, 300)}" * bool(parts)


def written(parameter: Any) -> Any:
    """With all its digits, which NumPy's own text leaves out."""
    if isinstance(parameter, Number | str | None):
        return parameter
    with np.printoptions(floatmode="unique", threshold=sys.maxsize, linewidth=sys.maxsize):
        return str(parameter.tolist() if isinstance(parameter, np.ndarray) else parameter)


def parts_of(value: Any) -> Mapping[Any, Any]:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return dict(enumerate(value))
    return value if isinstance(value, Mapping) else {}


def cells_of(name: str, value: Any) -> dict[str, Any]:
    """The numbers and strings within a value, by their paths. Of a result, only those at its top."""
    value = value.tolist() if isinstance(value := plain(value), np.ndarray | np.generic) else value
    if isinstance(value, Number | str | None):
        return {name or "value": math.nan if value is None else value}
    cells: dict[str, Any] = {}
    for part, item in parts_of(value).items():
        if isinstance(item, Number | str | np.generic) or not dataclasses.is_dataclass(value):
            indexed = name or isinstance(value, list | tuple)
            cells |= cells_of(f"{name or 'value'}[{part}]" if indexed else str(part), item)
    return cells
