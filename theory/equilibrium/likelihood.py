"""Where the ground state of the spiked model gains an overlap, as λ = 1/Δ₂ at given p and b = 1/Δₚ.

At T = 0, df/dm has the sign of 1 − χ (λ + b m^(p−2)), with the χ of q = m². Where the tensor is weak, the breaking at
m = 0 is continuous from q = 0, so χ = 1/√λ and the line is λ = 1. Elsewhere near the line no overlap has more than one
step. Then χ and m are explicit in the step's first point, and the well of f(m) is sought along that point.
"""

import math
from functools import cache

import numpy as np
lazy from scipy.optimize import brentq

from theory.equilibrium.noise import Noise
from theory.equilibrium.parisi import Parisi, Problem, step, thermodynamics
from theory.model import SpikedMatrixTensor
from theory.runtime.roots import root

# A well that ties with m = 0 has its downhill side on at least one of these points, which are a factor of 2 apart.
CONTACTS = (1 / (1 + 2.0 ** np.arange(34, -14, -1))).tolist()
STRIDE = 0.25  # likewise in ln(1 − m²), where the state is replica symmetric
SMALL = 1e-3  # below this m², the difference of two free energies keeps too few digits, and their slope is integrated
ROUNDING = 1e-14
PLACE = 1e-8  # the relative error of a well's place; that of its depth is the square
TIE = 3e-13  # a lead this small is 0, so λ is good to about 1e-12
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(8)


class Overlaps:
    """The ground states at each m ≥ 0, along a path t. It is the first point up to 1; then 1 − m² falls as e^(−t)."""

    def __init__(self, p: int, b: float, snr: float) -> None:
        self.p, self.b, self.snr = p, b, snr
        self.Q = Noise(SpikedMatrixTensor.from_snr(p, snr=snr, deltap=1 / b).Q_terms)

    def path(self) -> list[float]:
        """It ends beyond every well, since those have 1 − m² ≥ 1/Q′(1)."""
        last = 1 + max(math.log(self.Q(1.0, 1) ** 2 / self.Q(1.0, 2)), 0.0)
        return [*CONTACTS, *np.arange(1, last + 2 * STRIDE, STRIDE).tolist()]

    def at(self, t: float) -> tuple[float, Parisi]:
        """m², and the state there."""
        if t >= 1:
            state = Parisi([1.0], [], [self.Q.marginal(1.0) * math.exp((1 - t) / 2)])
        else:
            state = Parisi([t, 1.0], [False], [math.exp(end.log_chi) for end in step(self.Q, t, 1.0)])
        return max(state.q[0] - state.chi[0] ** 2 * self.Q(state.q[0], 1), 0.0), state

    def force(self, t: float) -> float:
        square, state = self.at(t)
        return 1 - state.chi[0] * (self.snr + self.b * math.sqrt(square) ** (self.p - 2))

    def well(self, path: list[float]) -> float | None:
        """The last minimum of f on the path."""
        for low, high in zip(path[-2::-1], path[:0:-1], strict=True):
            if self.force(low) < -ROUNDING:
                return float(brentq(self.force, low, high, xtol=PLACE * (high - low))) if self.force(high) > 0 else high
        return None

    def gain(self, t: float) -> float:
        """[f(0) − f(m)]/m²."""
        square, state = self.at(t)
        signal = self.snr / 2 + self.b * math.sqrt(square) ** (self.p - 2) / self.p
        if square > SMALL:
            there = thermodynamics(Problem(self.Q, 0.0, square, 1 - square), state)[0]
            return signal - (there - thermodynamics(Problem(self.Q, 0.0), self.at(0.0)[1])[0]) / square
        total = 0.0  # the noise gives ∫ d(m²)/(2χ), by parts
        for x, weight in zip((t * (1 + _POINTS) / 2).tolist(), (t * _WEIGHTS / 2).tolist(), strict=True):
            start = step(self.Q, x, 1.0)[0]
            total += weight * self.at(x)[0] * start.by_low * math.exp(-start.log_chi)
        return signal - (1 / state.chi[0] + total / square) / 2


def instability(p: int, b: float) -> float:
    """Where m = 0 stops being a local minimum of the ground state: λχ = 1."""
    if b < ROUNDING or Overlaps(p, b, 1.0).force(0.0) <= 0:  # one step would be unstable, with χ² Q″(0) > 1
        return 1.0
    return root(lambda snr: Overlaps(p, b, snr).force(0.0), 1.0, 1 + math.sqrt(b))  # χ ≥ 1/√Q′(1)


def maximum_likelihood(p: int, b: float) -> float:
    """Where the least loss moves off m = 0, by a jump or else continuously; NaN if it has done so at λ = 0.

    >>> round(maximum_likelihood(3, 1.0), 6), maximum_likelihood(4, 0.5)
    (1.061069, 1.0)
    """
    if (high := instability(p, b)) == 1:
        return 1.0
    path = Overlaps(p, b, high).path()

    @cache
    def lead(snr: float) -> float:
        """That of the well over m = 0. It rises about as λ/2."""
        overlaps = Overlaps(p, b, snr)
        if (t := overlaps.well(path)) is None:
            return -1.0
        if (gain := overlaps.gain(t)) > TIE:  # every later λ is lower, and has its well further in
            del path[sum(x < t for x in path) + 1 :]
        return gain if abs(gain) > TIE else 0.0

    if (stride := 2.5 * lead(high)) <= 0:
        return high
    while lead(low := max(high - stride, 0.0)) > 0:
        if not low:
            return math.nan
        high, stride = low, max(3 * lead(low), stride / 8)
    return root(lead, low, high)
