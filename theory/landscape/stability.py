"""Where the threshold states of the spiked model let the overlap grow, as λ = 1/Δ₂ at given p and b = 1/Δₚ.

A small overlap grows exponentially if λχ > 1, where χ = (1 − q)/T is the response of the relaxation onto the plateau
q. The boundary is λ = T in the paramagnet. In the glass it is the curve

    λ(λ − 1) = (p − 1) b (1 − T/λ)^(p−2),                                                    (★)

but only where q = 1 − T/λ really is the plateau.
"""

import math
from functools import lru_cache
from itertools import pairwise

from theory.landscape.plateau import plateau_gap, potential
from theory.model import SpikedMatrixTensor
from theory.runtime.roots import root


def gradient_flow(p: int, b: float) -> float:
    """(★) at T = 0, where the threshold states' Hessian gets an outlier towards the signal.

    >>> gradient_flow(3, 1.0)
    2.0
    """
    return 0.5 + math.sqrt(0.25 + (p - 1) * b)


def _model(p: int, b: float, snr: float) -> SpikedMatrixTensor:
    return SpikedMatrixTensor(p, delta2=1 / snr, deltap=1 / b)


def _marginal_points(p: int, b: float, temperature: float) -> list[float]:
    """The roots of (★) at which q = 1 − T/λ is the plateau, in rising order."""
    low, high = math.nextafter(max(1.0, temperature), math.inf), gradient_flow(p, b) * (1 + 1e-12)
    if high <= low or not b:
        return []

    def balance(snr: float) -> float:
        return math.log(snr * (snr - 1) / ((p - 1) * b)) - (p - 2) * math.log((snr - temperature) / snr)

    def is_plateau(snr: float) -> bool:
        model = _model(p, b, snr)
        lowest = potential(model, temperature, plateau_gap(model, temperature))
        rounding = 1e-14 * (temperature * snr + snr + p * b)  # q^(p−1) has p times that of q
        return potential(model, temperature, temperature / snr) <= lowest + rounding

    # The balance is monotonic between the folds of (★), which solve 2λ² − (1 + pT)λ + (p − 1)T = 0.
    middle = (1 + p * temperature) / 4
    spread = math.sqrt(max(middle**2 - (p - 1) * temperature / 2, 0))
    edges = [low, *(fold for fold in (middle - spread, middle + spread) if low < fold < high), high]
    roots = [root(balance, *ends) for ends in pairwise(edges) if (balance(ends[0]) > 0) != (balance(ends[1]) > 0)]
    return [snr for snr in roots if is_plateau(snr)]


def langevin(p: int, b: float, temperature: float) -> float:
    """The least λ above which the overlap always grows exponentially.

    As λ rises the plateau can only jump upwards, which can stop the growth but never start it. So the growth starts
    for good on the highest valid root of (★), or else at the edge of the range of (★).

    >>> round(langevin(3, 2.0, 1.0), 12)  # √(2b)
    2.0
    """
    if not temperature:
        return gradient_flow(p, b)
    return max(_marginal_points(p, b, temperature), default=max(1.0, temperature))


@lru_cache(maxsize=1024)  # its two ends are asked for as separate lines
def reentrant_window(p: int, b: float, temperature: float) -> tuple[float, float]:
    """The ends of a window of growth below `langevin`; NaN if there is none.

    It opens at the edge of the range of (★) or, for T < 1, on its lowest root. It closes on (★), or where two
    plateaus tie.
    """
    points = _marginal_points(p, b, temperature) if temperature else []
    if not points:
        return math.nan, math.nan

    def margin(snr: float) -> float:
        return snr * plateau_gap(_model(p, b, snr), temperature) - temperature

    bottom = points[0] if temperature < 1 and len(points) > 1 else max(1.0, temperature)
    low, high = bottom * (1 + 1e-9), points[-1] * (1 - 1e-9)
    return (bottom, root(margin, low, high)) if low < high and margin(low) > 0 > margin(high) else (math.nan, math.nan)
