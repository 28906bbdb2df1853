"""Argument checks. Each returns the value in a plain type, or raises a ``ValueError`` that names the argument."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]


def numbers(
    name: str,
    value: Any,
    *,
    above: float | None = None,
    least: float | None = None,
    most: float | None = None,
    infinite: bool = False,
) -> FloatArray:
    """Real numbers of any shape within the given bounds; never NaN, and infinite only if allowed."""
    given = np.asarray(float(value) if isinstance(value, Real) and not isinstance(value, bool) else value)
    if given.dtype.kind not in "iuf":
        raise ValueError(f"{name} must be a real number, not {value!r}.")
    array = given.astype(float)
    good = ~np.isnan(array) if infinite else np.isfinite(array)
    wanted = []
    for bound, words, holds in (
        (above, "above", np.greater),
        (least, "at least", np.greater_equal),
        (most, "at most", np.less_equal),
    ):
        if bound is not None:
            good = good & holds(array, bound)
            wanted.append(f" {words} {bound:.12g}")
    if not good.all():
        kind = "a number" if infinite else "a finite number"
        raise ValueError(f"{name} must be {kind}{' and'.join(wanted)}, not {array[~good].flat[0]:.12g}.")
    return array


def number(name: str, value: Any, **bounds: Any) -> float:
    """One real number, with the bounds of `numbers`."""
    array = numbers(name, value, **bounds)
    if array.ndim:
        raise ValueError(f"{name} must be one number, not an array of shape {array.shape}.")
    return float(array)


def integer(name: str, value: Any, *, least: int, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be an integer {span}, not {value!r}.")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(options)}; not {value!r}.")
    return value
