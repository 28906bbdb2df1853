"""Where the ground state of the spiked model gains an overlap, as λ = 1/Δ₂ at given p and b = 1/Δₚ.

At T = 0, df/dm has the sign of 1 − χ (λ + b m^(p−2)), with the χ of q = m². In this model χ has at most one step, which
ends at q = 1, and any continuous breaking lies below it. So χ and m are explicit in the first point of contact, and the
well of f(m) is found along that point with no equation to solve.
"""

import math
from functools import cache

import numpy as np

from theory.equilibrium.noise import Noise
from theory.equilibrium.parisi import Problem, Shape, step
from theory.equilibrium.solver import optimum
from theory.model import SpikedMatrixTensor
from theory.runtime.roots import root

# A well that ties with m = 0 has its downhill side on at least one of these points, which are a factor of 2 apart.
CONTACTS = (1 / (1 + 2.0 ** np.arange(34, -14, -1))).tolist()
STRIDE = 0.25  # likewise in ln(1 − m²), where the state is replica symmetric
SMALL = 1e-3  # below this m², the difference of two free energies keeps too few digits, and their slope is integrated
ROUNDING = 1e-14
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(12)


class _Overlaps:
    """The ground states at each m ≥ 0, along a path t. It is the first point up to 1; then 1 − m² falls as e^(−t)."""

    def __init__(self, p: int, b: float, snr: float) -> None:
        self.p, self.b, self.snr = p, b, snr
        self.Q = Noise(SpikedMatrixTensor.from_snr(p, snr=snr, deltap=1 / b).Q_terms)

    def at(self, t: float) -> tuple[float, float]:
        """m² and χ."""
        if t >= 1:
            chi = self.Q.marginal(1.0) * math.exp((1 - t) / 2)
        elif (chi := math.exp(step(self.Q, t, 1.0)[0].log_chi)) ** 2 * self.Q(t, 2) > 1:
            chi = self.Q.marginal(t)
        return max(min(t, 1) - chi**2 * self.Q(min(t, 1.0), 1), 0.0), chi

    def force(self, t: float) -> float:
        square, chi = self.at(t)
        return 1 - chi * (self.snr + self.b * math.sqrt(square) ** (self.p - 2))

    def well(self, path: list[float]) -> tuple[int, float] | None:
        """The last point of the path at which f falls, and the minimum that follows it."""
        for n in reversed(range(len(path) - 1)):
            if self.force(path[n]) < -ROUNDING:
                return n, root(self.force, path[n], path[n + 1])
        return None

    def gain(self, t: float, equator: Shape | None) -> tuple[float, Shape | None]:
        """[f(0) − f(m)]/m², and the shape at m = 0, for which the last one is a guess."""
        square, chi = self.at(t)
        signal = self.snr / 2 + self.b * math.sqrt(square) ** (self.p - 2) / self.p
        if square < SMALL:  # the noise gives ∫ d(m²)/(2χ), by parts
            total = 0.0
            for x, weight in zip((t * (1 + _POINTS) / 2).tolist(), (t * _WEIGHTS / 2).tolist(), strict=True):
                there, response = self.at(x)
                total += weight * there * step(self.Q, x, 1.0)[0].by_low / response
            return signal - (1 / chi + total / square) / 2, equator
        zero = optimum(Problem(self.Q, 0.0), equator or Shape([0.0, 1.0], [False]))
        there = optimum(Problem(self.Q, 0.0, square, 1 - square), Shape([t, 1.0], [False]) if t < 1 else None)
        return signal - (there.free_energy - zero.free_energy) / square, zero.state.shape


def maximum_likelihood(p: int, b: float) -> float:
    """Where the least loss moves off m = 0, by a jump or else continuously at λχ = 1; NaN if it has at λ = 0.

    >>> round(maximum_likelihood(3, 1.0), 6), maximum_likelihood(4, 0.5)
    (1.061069, 1.0)
    """
    if b < ROUNDING:
        return 1.0
    # χ lies between 1/√Q′(1) and 1/√Q″(0).
    unstable = root(lambda snr: _Overlaps(p, b, snr).force(0.0), 1.0, 1 + math.sqrt(b))
    # The well lies at 1 − m² ≥ 1/Q′(1), and moves inwards as λ falls.
    last = 1 + max(math.log((unstable + b) ** 2 / (unstable + (p - 1) * b)), 0.0)
    path = CONTACTS + np.arange(1, last + 2 * STRIDE, STRIDE).tolist()
    equator = None

    @cache
    def lead(snr: float) -> float:
        """That of the well over m = 0. It rises about as λ/2."""
        nonlocal equator, path
        overlaps = _Overlaps(p, b, snr)
        if not (well := overlaps.well(path)):
            return -1.0
        if snr == unstable:
            path = path[: well[0] + 3]
        gain, equator = overlaps.gain(well[1], equator)
        return gain if abs(gain) > ROUNDING / 10 else 0.0

    high, stride = unstable, 2 * lead(unstable)
    if stride <= 0:
        return unstable
    while lead(low := max(high - stride, 0.0)) > 0:
        if not low:
            return math.nan
        high, stride = low, max(3 * lead(low), stride / 8)
    return root(lead, low, high)
