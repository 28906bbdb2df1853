"""One root finder, to full precision."""

from collections.abc import Callable

from scipy.optimize import brentq


def root(function: Callable[[float], float], low: float, high: float) -> float:
    """The root in a bracket that is known to hold one.

    Where two branches of a line meet, the root lies on an end of its bracket and rounding decides the sign there.
    That end is then the answer, so this must not be used to find out whether a root exists.
    """
    at_low, at_high = function(low), function(high)
    if (at_low > 0) == (at_high > 0):
        return low if abs(at_low) <= abs(at_high) else high
    return float(brentq(function, low, high, xtol=1e-300, rtol=1e-15, maxiter=3000))
