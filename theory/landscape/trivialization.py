"""Where spurious minima stop being exponentially many, as λ = 1/Δ₂ at given p and b = 1/Δₚ.

These are annealed counts, so each line is an upper bound on the true one.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

lazy import mpmath
lazy from scipy.optimize import minimize_scalar

from theory.landscape.kac_rice import FLOATS, Arithmetic, latitude, minima
from theory.landscape.stability import gradient_flow
from theory.runtime.roots import root


def _spiked_complexity(p: int, b: Any, snr: Any, m: Any, math: Arithmetic) -> Any:
    """Σ(m) of the minima, for floats or at any precision."""
    dP, d2P = snr * m + b * m ** (p - 1), snr + (p - 1) * b * m ** (p - 2)
    return minima(latitude(m, snr + b, snr + (p - 1) * b, dP, d2P, math), math)[0]


def _complexity(p: int, b: float) -> Callable[[float, float], float]:
    """Σ(λ, m) of the minima."""
    if p * b > 0.01:
        return lambda snr, m: float(_spiked_complexity(p, b, snr, m, FLOATS))
    context = mpmath.MPContext()  # terms of order 1 cancel down to b³
    context.dps = 70
    many_digits = Arithmetic(context.log, context.sqrt)
    return lambda snr, m: float(_spiked_complexity(p, context.mpf(b), context.mpf(snr), context.mpf(m), many_digits))


def _first_zero(function: Callable[[float], float], low: float) -> float:
    """Of a function that is positive at ``low``. Short strides keep to the band that is being followed."""
    if low < 1 + 1e-14:
        return low
    while function(high := 1 + 1.25 * (low - 1)) > 0:
        low = high
    return root(function, low, high)


def stable_overlap(p: int, b: float, snr: float) -> float:
    """m_c = √(1 − v₁/v₂). Spurious minima lie within ±m_c."""
    return math.sqrt((p - 2) * b / (snr + (p - 1) * b))


def equator(p: int, b: float) -> float:
    """Σ(m = 0) = 0."""
    complexity = _complexity(p, b)
    return _first_zero(lambda snr: complexity(snr, 0.0), gradient_flow(p, b))


@lru_cache(maxsize=4096)  # `complete` asks for the same values
def band(p: int, b: float) -> float:
    """The local maximum of Σ(m) next to the equator is 0. For p = 3 it lies at m < 0; otherwise it is the equator."""
    complexity = _complexity(p, b)
    return equator(p, b) if p > 3 else _first_zero(lambda snr: complexity(snr, band_peak(p, b, snr)), equator(p, b))


def band_peak(p: int, b: float, snr: float) -> float:
    """For p = 3, the first maximum of Σ(m) below the equator. It comes before the zero of Q″(m); others may follow."""
    complexity, stride = _complexity(p, b), min(stable_overlap(p, b, snr), snr / (2 * b)) / 12
    n = next((n for n in range(12) if complexity(snr, -(n + 1) * stride) < complexity(snr, -n * stride)), 11)
    bounds = -(n + 1) * stride, -(n - 1) * stride
    return float(minimize_scalar(lambda m: -complexity(snr, m), bounds=bounds, options={"xatol": 1e-7 * stride}).x)


def mirror(p: int, b: float) -> float:
    """For odd p, where the minimum on the wrong side of the equator turns stable: λ − b m_c^(p−2) = √v₂."""

    def excess(snr: float) -> float:
        return snr - b * stable_overlap(p, b, snr) ** (p - 2) - math.sqrt(snr + (p - 1) * b)

    return root(excess, 1.0, 2 * (b + gradient_flow(p, b)))


def complete(p: int, b: float) -> float:
    """Σ < 0 on all of (−m_c, m_c). For odd p a faint band near −m_c lasts until the mirror minimum is stable."""
    return max(band(p, b), mirror(p, b)) if p % 2 else band(p, b)
