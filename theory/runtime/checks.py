"""Argument checks. Each returns the value in a plain type, or raises a ``ValueError`` that names the argument."""

import reprlib
from collections.abc import Collection
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]

LARGEST_COUNT = 2**53  # a float holds it exactly, and a 64-bit integer holds it with room to spare


def shown(value: Any) -> str:
    """A bad argument, briefly. Python refuses to write out an integer of thousands of digits."""
    return f"{Decimal(value):.3g}" if isinstance(value, int) and abs(value) > LARGEST_COUNT else reprlib.repr(value)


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
    try:
        given = np.asarray(value)
        if given.dtype.kind not in "iuf" and not (given.dtype == object and all(map(_is_real, given.flat))):
            raise ValueError
        array = given.astype(float)
    except ValueError:  # NumPy's is for rows of unequal lengths
        raise ValueError(f"{name} must be a real number, not {shown(value)}.") from None
    except OverflowError:
        raise ValueError(f"{name} must be within the range of a float, not {shown(value)}.") from None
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
        bad = float(array[~good].flat[0])
        text = repr(bad) if float(f"{bad:.12g}") in {least, most} - {bad} else f"{bad:.12g}"  # or it would look allowed
        raise ValueError(f"{name} must be {kind}{' and'.join(wanted)}, not {text}.")
    return array


def _is_real(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def number(name: str, value: Any, **bounds: Any) -> float:
    """One real number, with the bounds of `numbers`."""
    array = numbers(name, value, **bounds)
    if array.ndim:
        raise ValueError(f"{name} must be one number, not an array of shape {array.shape}.")
    return float(array)


def integer(name: str, value: Any, *, least: int, most: float = LARGEST_COUNT) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        unbounded = most >= LARGEST_COUNT and not (isinstance(value, Integral) and int(value) > most)
        span = f"of at least {least}" if unbounded else f"from {least} to {shown(most)}"
        raise ValueError(f"{name} must be an integer {span}, not {shown(value)}.")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {shown(value)}.")
    return bool(value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(options)}; not {shown(value)}.")
    return value
