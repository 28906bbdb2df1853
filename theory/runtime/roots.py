"""Roots of functions of one variable, to full precision."""

from collections.abc import Callable
from typing import Any

import numpy as np
lazy from scipy.optimize import brentq, minimize_scalar

from theory.runtime.checks import FloatArray

# From 0 to 1, and finer towards both ends.
UNIT_GRID = np.concatenate([[0], 1 / (1 + np.exp(-np.sinh(np.linspace(-3.6, 3.6, 501)))), [1]])


def root(function: Callable[[float], float], low: float, high: float) -> float:
    """The root in a bracket that is known to hold one.

    Where two branches of a line meet, the root lies on an end of its bracket and rounding decides the sign there.
    That end is then the answer, so this must not be used to find out whether a root exists.
    """
    at_low, at_high = function(low), function(high)
    if (at_low > 0) == (at_high > 0):
        return float(low if abs(at_low) <= abs(at_high) else high)
    return float(brentq(function, low, high, xtol=1e-300, rtol=1e-15, maxiter=3000))


def with_extrema(function: Callable[[Any], Any], grid: FloatArray) -> FloatArray:
    """The grid, and the local extrema that it reveals. The function must take arrays."""
    values, extrema = function(grid), []
    rise = np.diff(values)
    turns = (rise[:-1] * rise[1:] < 0) & (abs(rise[:-1] - rise[1:]) > 1e-13 * (1 + abs(values[1:-1])))
    for n in np.flatnonzero(turns):
        ends, sign = (grid[n], grid[n + 2]), np.sign(rise[n + 1])
        options = {"xatol": 1e-7 * (ends[1] - ends[0])}
        extrema.append(minimize_scalar(lambda x, sign=sign: sign * function(x), bounds=ends, options=options).x)
    return np.union1d(grid, extrema)


def rising_roots(function: Callable[[Any], Any], grid: FloatArray) -> list[float]:
    """Every point at which the function turns positive, even if it does so only between two points of the grid."""
    grid = with_extrema(function, grid)
    positive = function(grid) > 0
    return [root(function, grid[n], grid[n + 1]) for n in np.flatnonzero(~positive[:-1] & positive[1:])]
