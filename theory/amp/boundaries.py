"""Phase boundaries of inference in the spiked model, as λ = 1/Δ₂ at given p and b = 1/Δₚ.

State evolution has the fixed points m = 0 and λ = g(m) = 1/(1 − m) − b m^(p−2), where the free entropy
Φ = ½[Q(m) + m + ln(1 − m)] is stationary. The searches run in u = −ln(1 − m), which keeps digits at both ends.
"""

import math
from typing import Any

import numpy as np

from theory.runtime.roots import root

_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(96)


def ml_amp(p: int, b: float) -> float:
    """Where maximum-likelihood AMP leaves m = 0: linearising m ← Q′(m)/√(Q′(m)² + Q′(1)) gives λ² = λ + b.

    >>> ml_amp(3, 2.0)
    2.0
    """
    return 0.5 + math.sqrt(0.25 + b)


def critical_point(p: int) -> tuple[float, float]:
    """(Δₚ, λ) at which the spinodals meet. At larger Δₚ the only transition is the continuous one at λ = 1.

    >>> critical_point(3)
    (1.0, 1.0)
    """
    return 4 * (p - 2) * (p - 3) ** (p - 3) / (p - 1) ** (p - 1), (p - 1) ** 2 / (4 * (p - 2))


def _excess(p: int, b: float, u: Any) -> Any:
    """g − 1."""
    return np.expm1(u) - b * (-np.expm1(-u)) ** (p - 2)


def turning_points(p: int, b: float) -> tuple[float, float] | None:
    """u at the local maximum of g and at its local minimum, where Δₚ = (p − 2) m^(p−3) (1 − m)²."""
    if b * critical_point(p)[0] < 1 - 1e-15:
        return None
    level, middle = math.log((p - 2) * b), math.log((p - 1) / 2)
    if p == 3:
        return 0.0, max(level / 2, 0.0)

    def balance(u: float) -> float:
        return level + (p - 3) * math.log(-math.expm1(-u)) - 2 * u

    return root(balance, math.exp(-level / (p - 3)) / 2, middle), root(balance, middle, level / 2 + 1)


def algorithmic_spinodal(p: int, b: float) -> float:
    """Where the fixed point of low overlap vanishes, so that AMP jumps to the high one."""
    turns = turning_points(p, b)
    return float(1 + _excess(p, b, turns[0])) if turns else math.nan


def dynamic_spinodal(p: int, b: float) -> float:
    """Where the fixed point of high overlap appears; NaN if it is there already at λ = 0.

    >>> round(dynamic_spinodal(3, 2.25), 12)  # 2√b − b
    0.75
    """
    turns = turning_points(p, b)
    snr = float(1 + _excess(p, b, turns[1])) if turns else math.nan
    return max(snr, 0.0) if snr > -1e-14 else math.nan


def rivals(p: int, b: float, excess: float) -> tuple[float, float]:
    """u at the stable fixed points of low and of high overlap, at λ = 1 + excess between the spinodals."""
    peak, trough = turning_points(p, b) or (math.nan, math.nan)

    def gap(u: float) -> float:
        return float(_excess(p, b, u) - excess)

    return root(gap, 0.0, peak) if excess > 0 else 0.0, root(gap, trough, math.log(2 + b + excess))


def information_theoretic(p: int, b: float) -> float:
    """Where the fixed point of high overlap becomes the optimal one; NaN if it is so already at λ = 0.

    Φ′ = m (λ − g)/2, so two fixed points tie when λ is the mean of g between them, weighted by m.
    """
    turns = turning_points(p, b)
    if not turns:
        return 1.0

    def lead(excess: float) -> float:
        low, high = rivals(p, b, excess)
        u = low + (high - low) * (_POINTS + 1) / 2
        weight = _WEIGHTS * -np.expm1(-u) * np.exp(-u)
        return float(excess - weight @ _excess(p, b, u) / weight.sum()) if high > low else 0.0

    least, most = _excess(p, b, turns[1]), _excess(p, b, turns[0])
    if least < -1 and lead(-1.0) > 0:
        return math.nan
    return 1 + root(lead, max(least, -1.0), most)
