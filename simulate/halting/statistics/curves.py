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
    """The Kolmogorov-Smirnov distance sup|Fₙ(z) − F(z)| of the fluctuations z from each of three standardised laws.

    Rounded times are compared halfway between the values that they can take, so that rounding adds no distance.

    Parameters
    ----------
    sample : HaltingTimes
        Of one tolerance. Unhalted runs are left out.

    Returns
    -------
    dict of str to float
        For "Bakhtin-Correll", which is the law of −ln|Z| for a normal Z, "Gumbel" and "normal".

    Raises
    ------
    ValueError
        If the sample has a list of tolerances, or its times do not differ.

    Examples
    --------
    >>> round(distances(HaltingTimes.measured([1, 3]))["normal"], 4)  # Φ(−2)
    0.0228
    """
    if not isinstance(sample, HaltingTimes) or sample.times.ndim != 1 or not sample.sd > 0:
        raise ValueError("sample must be HaltingTimes with one tolerance, and with times that differ.")
    values, counts = np.unique(sample.times[~np.isnan(sample.times)], return_counts=True)
    below, half = np.append(0, np.cumsum(counts)) / counts.sum(), resolution(values) / 2
    mean, sd, sides = sample.mean, sample.sd, ((-half, below[:-1]), (half, below[1:]))
    return {
        name: max(float(abs(curve.cdf((values + shift - mean) / sd) - share).max()) for shift, share in sides)
        for name, curve in CURVES.items()
    }
