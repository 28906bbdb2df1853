"""Gauss rules that fill the lanes: for an integral, and for a sum over consecutive whole numbers."""

from typing import Any

import numpy as np
from numpy.polynomial import legendre, polynomial

from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import inlined
from theory.runtime.jit.lanes import WIDTH, Lanes, load

POINTS, WEIGHTS = 0, 1
LISTED = 64  # sums up to this length have their rule in a table; beyond it a series in 1/length² is exact to rounding
TERMS = 6


def _sum_rule(length: int) -> FloatArray:
    """Points and weights on [0, 1] for the middles of ``length`` equal parts, from the Gram polynomials."""
    k = np.arange(WIDTH)
    if length <= WIDTH:
        return np.array([(np.minimum(k, length - 1) + 0.5) / length, (k < length) / length])
    coupling = k[1:] * np.sqrt((1 - (k[1:] / length) ** 2) / (4 * k[1:] ** 2 - 1))
    points, vectors = np.linalg.eigh(np.diag(coupling, -1))
    return np.array([(points + 1) / 2, vectors[0] ** 2])


_points, _weights = legendre.leggauss(WIDTH)
GAUSS = np.array([(_points + 1) / 2, _weights / 2])
_LISTED = np.concatenate([_sum_rule(length) for length in range(1, LISTED + 1)])
_lengths = np.rint(LISTED / np.sin(np.pi / 2 * np.arange(1, TERMS + 1) / TERMS))
_SERIES: Any = polynomial.polyfit(
    (LISTED / _lengths) ** 2, [(_sum_rule(int(n)) - GAUSS).ravel() for n in _lengths], range(1, TERMS + 1)
).reshape(-1, WIDTH)


@inlined
def quadrature(grain: int, length: float) -> tuple[Lanes, Lanes]:
    """Points in [0, 1] and their weights. With a grain the rule is for the sum over 0, 1, …, length − 1."""
    points, weights = load(GAUSS, POINTS), load(GAUSS, WEIGHTS)
    if not grain:
        return points, weights * length
    if length <= LISTED:
        row = 2 * (int(length + 0.5) - 1)
        points, weights = load(_LISTED, row + POINTS), load(_LISTED, row + WEIGHTS)
    else:
        small = power = (LISTED / length) ** 2
        for term in range(1, TERMS + 1):
            points = points + load(_SERIES, 2 * term + POINTS) * power
            weights, power = weights + load(_SERIES, 2 * term + WEIGHTS) * power, power * small
    return points - 0.5 / length, weights * length


@inlined
def rule_end(grain: int, start: float, end: float) -> float:
    """Where a rule from ``start`` ends. A short sum may be rough, so it is cut in two that leave no term out."""
    return start + WIDTH if grain and WIDTH < end - start <= 2 * WIDTH else end
