"""The annealed Kac-Rice exponent of the number of minima.

At a stationary point the Hessian is √v₂ (GOE + t − θuuᵀ), with v₁ = Q′(1), v₂ = Q″(1), t = μ/√v₂, and u the tangent
direction towards the signal. A minimum needs t = y + 1/y with y ≥ 1, and pays to hold the outlier up if θ > y.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple


class Arithmetic(NamedTuple):
    """The functions that a formula needs, for floats or for numbers of any precision."""

    number: Callable[[Any], Any]
    log: Callable[[Any], Any]
    sqrt: Callable[[Any], Any]


FLOATS = Arithmetic(float, math.log, math.sqrt)


def minima_exponent(m: Any, v1: Any, v2: Any, dP: Any, d2P: Any, math: Arithmetic) -> Any:
    """Σ(m) = ln E[number of minima at overlap m]/N, given P′(m) and P″(m)."""
    theta, t0, k = (1 - m * m) * d2P / math.sqrt(v2), m * dP / math.sqrt(v2), v2 / (v1 + v2)

    def larger_root(A: Any, B: Any) -> Any:
        return (B + math.sqrt(B * B + 4 * A * (1 - k))) / (2 * A)

    # The maximum over t, without the cost of the outlier and with it.
    y = max(1, larger_root(k, k * t0), larger_root(k + 0.5, k * t0 + theta / 2))
    held = max(theta, y)
    gradient = math.log((1 - m * m) * v2 / v1) / 2 - (1 - m * m) * dP * dP / (2 * v1)
    determinant = 0.5 + 0.5 / y**2 + math.log(y)
    outlier = (held - y) * (held - y - 2 / y) / 4 + math.log(held / y) / 2
    return gradient + determinant - outlier - k * (y + 1 / y - t0) ** 2 / 2
