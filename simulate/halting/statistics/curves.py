"""Laws to compare fluctuations with, each shifted and scaled to mean 0 and variance 1."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import erfc

from simulate.halting.statistics.result import HaltingTimes
from theory.runtime.checks import FloatArray


class Curve(NamedTuple):
    density: Callable[[FloatArray], FloatArray]
    distribution: Callable[[FloatArray], FloatArray]
    mean: float
    sd: float

    def pdf(self, z: FloatArray) -> FloatArray:
        return self.sd * self.density(self._raw(z))

    def cdf(self, z: FloatArray) -> FloatArray:
        return self.distribution(self._raw(z))

    def _raw(self, z: FloatArray) -> FloatArray:
        return np.maximum(self.mean + self.sd * z, -50)  # nothing lies below, and exp(−2x) must not overflow


CURVES = {
    "Bakhtin-Correll": Curve(  # the law of −ln|Z| for a standard normal Z
        lambda x: math.sqrt(2 / math.pi) * np.exp(-x - np.exp(-2 * x) / 2),
        lambda x: erfc(np.exp(-x) / math.sqrt(2)),
        (np.euler_gamma + math.log(2)) / 2,
        math.pi / math.sqrt(8),
    ),
    "Gumbel": Curve(
        lambda x: np.exp(-x - np.exp(-x)), lambda x: np.exp(-np.exp(-x)), np.euler_gamma, math.pi / math.sqrt(6)
    ),
    "normal": Curve(
        lambda x: np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi), lambda x: erfc(-x / math.sqrt(2)) / 2, 0, 1
    ),
}


def resolution(times: FloatArray) -> float:
    """The spacing of the lattice to which the times were rounded, or 0 if there is none."""
    values = np.unique(times[~np.isnan(times)])
    if values.size < 2:
        return 0.0
    if (values == np.rint(values)).all() and values[-1] < 2**53:
        return float(np.gcd.reduce(np.diff(values).astype(np.int64)))
    spacing = float(np.diff(values).min())
    places = (values - values[0]) / spacing
    return spacing if places[-1] < 1e6 and abs(places - np.rint(places)).max() < 1e-3 else 0.0


def distances(sample: HaltingTimes) -> dict[str, float]:
    """The Kolmogorov-Smirnov distance of the fluctuations from each curve.

    Rounded times are compared halfway between the values that they can take, so that rounding adds no distance.
    """
    if sample.times.ndim != 1 or not sample.sd > 0:
        raise ValueError("sample must have one tolerance, and times that differ.")
    values, counts = np.unique(sample.times[~np.isnan(sample.times)], return_counts=True)
    below, half = np.append(0, np.cumsum(counts)) / counts.sum(), resolution(values) / 2
    z = (np.append(values - half, values + half) - sample.mean) / sample.sd
    return {name: float(abs(curve.cdf(z) - np.append(below[:-1], below[1:])).max()) for name, curve in CURVES.items()}
