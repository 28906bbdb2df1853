"""The annealed Kac-Rice exponent, for arrays or at any precision. `theory.symbolic.kac_rice` derives it.

At a stationary point the Hessian is √v₂ (GOE + t − θuuᵀ), with v_n the n-th derivative of Q at 1, t = μ/√v₂, and u
the tangent direction towards the signal. Outside the bulk, write |t| = y + 1/y with y ≥ 1. A minimum needs t ≥ 2, and
pays to hold the outlier up if θ > y.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Arithmetic(NamedTuple):
    """The functions that the formulas need."""

    log: Callable[[Any], Any]
    sqrt: Callable[[Any], Any]
    maximum: Callable[[Any, Any], Any] = max
    where: Callable[[Any, Any, Any], Any] = lambda condition, yes, no: yes if condition else no


FLOATS = Arithmetic(math.log, math.sqrt)
ARRAYS = Arithmetic(np.log, np.sqrt, np.maximum, np.where)


class Latitude(NamedTuple):
    """The law of the gradient and the Hessian at overlap m. Before anything is asked of it, t is normal."""

    gradient: Any  # the exponent of the area, times the density of a zero gradient, times the scale of the determinant
    theta: Any
    mean: Any  # of t
    variance: Any  # of t, times N


def latitude(m: Any, v1: Any, v2: Any, dP: Any, d2P: Any, math: Arithmetic) -> Latitude:
    """dP and d2P are P′(m) and P″(m)."""
    gradient = math.log((1 - m * m) * v2 / v1) / 2 - (1 - m * m) * dP * dP / (2 * v1)
    return Latitude(gradient, (1 - m * m) * d2P / math.sqrt(v2), m * dP / math.sqrt(v2), 1 + v1 / v2)


def _log_determinant(y: Any, math: Arithmetic) -> Any:
    """½ + ∫ρ(x) ln|t + x| dx over the semicircle, at |t| = y + 1/y."""
    return 0.5 + 0.5 / y**2 + math.log(y)


def outlier_cost(theta: Any, y: Any, math: Arithmetic) -> Any:
    """−ln Prob[no eigenvalue is negative]/N, at t = y + 1/y."""
    held = math.maximum(theta, y)
    return (held - y) * (held - y - 2 / y) / 4 + math.log(held / y) / 2


def _larger_root(A: Any, B: Any, variance: Any, math: Arithmetic) -> Any:
    """Of A y² − B y + 1 − variance, or 1 if that is complex or smaller."""
    discriminant = B * B - 4 * A * (1 - variance)
    return math.where(discriminant < 0, 1, math.maximum(1, (B + math.sqrt(abs(discriminant))) / (2 * A)))


def _surprise(at: Latitude, t: Any, math: Arithmetic) -> Any:
    """The Gaussian cost of t. Without variance it is 0 or infinite, up to rounding."""
    if at.variance:
        return (t - at.mean) ** 2 / (2 * at.variance)
    return math.where(abs(t - at.mean) < 1e-12 * abs(t) + 1e-300, 0.0, np.inf)


def minima(at: Latitude, math: Arithmetic) -> tuple[Any, Any]:
    """The exponent of the number of minima, and the y of most of them. The maximum over t is explicit."""
    free = _larger_root(1, at.mean, at.variance, math)
    y = math.maximum(free, _larger_root(1 + at.variance / 2, at.mean + at.variance * at.theta / 2, at.variance, math))
    return at.gradient + _log_determinant(y, math) - outlier_cost(at.theta, y, math) - _surprise(at, y + 1 / y, math), y


def stationary_points(at: Latitude, math: Arithmetic) -> Any:
    """The exponent of the number of stationary points of any index."""
    at = at._replace(mean=abs(at.mean))
    y = _larger_root(1, at.mean, at.variance, math)
    t = math.where(y > 1, y + 1 / y, at.mean / max(1 - at.variance / 2, 1e-16))
    return at.gradient + math.where(y > 1, _log_determinant(y, math), t * t / 4) - _surprise(at, t, math)
